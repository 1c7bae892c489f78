package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/recipe"
	"winddown.dev/winddown/state"
)

// teardownsDeferredReason returns why no teardown may begin yet, or "". It does not apply to forced units.
func (s *Snapshot) teardownsDeferredReason() string {
	restarting := cmp.Or(s.unitInRestart(), s.chosenUnit())
	switch at, isDelayed := s.teardownNotBefore(); {
	case s.isSuspended():
		return "the application is suspended"
	case len(s.stoppedUnits()) > 0:
		return "not every stopped unit has come back"
	case restarting != nil:
		return restarting.UnitName() + " is restarting"
	case s.unitsAboveMinScale() <= 0:
		return fmt.Sprintf("spec.teardown.minScale is %d, and no more units than that have started", s.minScale())
	case isDelayed:
		return fmt.Sprintf("the StatefulSet's replicas went to 1, as they also do when a manifest stops naming them: "+
			"if you did not mean that, set them again before %s", at.UTC().Format(time.TimeOnly+" MST"))
	default:
		return ""
	}
}

// restartsForHooks reports whether the unit must be on the latest pod template before its teardown, because
// its hooks are part of the pod. Under Hold the teardown comes first, unless mustRestart is true. So it does for a
// unit that is being replaced, whose next pod could not start on a node that is being drained.
func (s *Snapshot) restartsForHooks(u *state.Unit) bool {
	return u.Spec.Hooks.Path != "" && !s.isHolding() && !s.isReplacedOnEviction(u)
}

// teardownBlockedReason returns why the unit cannot be marked dying yet, or "" if it can. The text completes
// "waiting to tear down db/2, which …".
func (s *Snapshot) teardownBlockedReason(u *state.Unit) string {
	if _, waits := s.groupRequestDeadline(u); waits {
		return "is to be removed with other units, whose requests have not arrived yet"
	}
	if why := s.hooksNotReadyReason(u); why != "" {
		return why
	}
	if s.missingHookReason(u) != "" {
		return "lacks a teardown hook"
	}
	if other := s.unitAwaitedByReplacement(u); other != nil {
		return fmt.Sprintf("is replaced only while %s is ready", other.UnitName())
	}
	if peer := s.peerAwaitingJoin(u); peer != nil {
		return fmt.Sprintf("%s has not joined yet", peer.UnitName())
	}
	if u.NeedsCheck() && (u.Spec.Check.IsRefresh() || !u.PassedCheck()) {
		return "has not passed pre-teardown"
	}
	return ""
}

// groupRequestDeadline reports whether the unit was named together with units whose own requests have not
// been stored yet, and returns when to stop waiting for those. The wait is short, because the client that was
// sending them may have failed.
func (s *Snapshot) groupRequestDeadline(u *state.Unit) (at time.Time, waits bool) {
	const timeout = 5 * time.Second
	request := u.Spec.Destroy
	if request == nil || s.Now.Sub(request.At.Time).Abs() >= timeout {
		return time.Time{}, false
	}
	return request.At.Add(timeout), slices.ContainsFunc(request.With.List(), func(o state.Ordinal) bool {
		other := s.Units[o]
		return other != nil && s.isSurvivor(other)
	})
}

// hasAgent reports whether the unit has been admitted, and does not have a pod from before its adoption.
func (s *Snapshot) hasAgent(u *state.Unit) bool {
	pod := s.Pods[u.Spec.Ordinal]
	return u.Status.Admitted && (pod == nil || layout.HasInitContainer(&pod.Spec))
}

// hasLoadedCurrentHooks reports whether the unit is pinned to the current hooks, and has finished changing to them.
func (s *Snapshot) hasLoadedCurrentHooks(u *state.Unit) bool {
	return u.Spec.Hooks == s.Hooks.Source && u.OnPinnedHooks() && u.Status.Stage != state.StageRefresh
}

// hooksNotReadyReason returns why the unit could not run its teardown hooks now, or "" if it could.
func (s *Snapshot) hooksNotReadyReason(u *state.Unit) string {
	switch pod := s.Pods[u.Spec.Ordinal]; {
	case !s.hasAgent(u):
		// A dying unit's pod is unready, which would block the rollout that adds the agent.
		return "has no agent yet"
	case !s.hasLoadedCurrentHooks(u):
		// A teardown hook that was just added would be skipped.
		return "has not loaded the current hooks"
	case u.Spec.Hooks.Path != "" && (!s.isSpecObserved() || pod == nil || !u.RunsIn(pod.UID) || s.restartsForHooks(u) && s.isOutdated(pod)):
		// Hooks at a path are part of the pod, so only a rollout updates them.
		return "has not restarted with the current hooks"
	case s.mustRestart(u), pod != nil && u.Spec.ReplacePod == pod.UID:
		return "must first restart from the new pod template"
	case u.Status.Problem != "":
		return "cannot use its hooks"
	case pod != nil && u.RunsIn(pod.UID) && u.Status.Stage.Serves() && !podstatus.AgentReady(pod):
		// The agent may have passed a probe that the kubelet has not published yet. The pod would then turn ready
		// after its teardown had begun.
		return "the kubelet has not reported ready yet"
	default:
		return ""
	}
}

// missingHookReason returns why the unit would leave without running a hook that it is meant to run, or "".
// The result is valid only if its agent has loaded the current hooks.
func (s *Snapshot) missingHookReason(u *state.Unit) string {
	if misspelt := cmp.Or(s.Hooks.misspelt, u.Status.Misspelt); misspelt != "" {
		return misspelt
	}
	if recipe.LacksRequiredHook(&s.App.Spec, u) {
		return `there is no "remove" or storage-detaching hook: add one, or set spec.teardown.requireHook to false`
	}
	return ""
}
