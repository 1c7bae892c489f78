package plan

import (
	"slices"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// restartLeavingPods moves a unit that is leaving to a pod from the latest template, if its teardown cannot
// go on in the pod that it has. The choice is stored before the pod is deleted. Pods that run are restarted
// one at a time, because they are still members of their cluster.
func restartLeavingPods(s *Snapshot) (actions []Action) {
	if s.App == nil || !s.isSpecObserved() || !s.TemplateHasInitContainer() {
		return nil
	}
	restarting := s.unitsWhere(s.awaitsNewPod)
	for _, unit := range restarting {
		awaitsPreRestart := s.isChosenForNewTemplate(unit) && !s.mayRestartNow(unit)
		if s.isCurrentPod(unit, unit.Spec.ReplacePod) && !awaitsPreRestart && !s.keepsPodForTeardown(unit) {
			actions = append(actions, DeletePod{s.Pods[unit.Spec.Ordinal]})
		}
	}
	if len(actions) > 0 {
		return actions
	}
	candidates := s.unitsWhere(isDying)
	if s.isHolding() && s.hasLeavingUnits() && s.teardownsDeferredReason() == "" {
		batch, _ := s.nextBatch()
		candidates = append(candidates, batch...)
	}
	if s.isHolding() && !s.isSuspended() {
		candidates = append(candidates, s.unitsWhere(s.cannotComeBack)...)
	}
	for _, unit := range candidates {
		if !s.mustRestart(unit) {
			continue
		}
		pod := s.Pods[unit.Spec.Ordinal]
		waitsForAnother := slices.ContainsFunc(restarting, func(other *state.Unit) bool { return other != unit })
		if !waitsForAnother || s.podProblem(pod).Exists() {
			return []Action{editUnit(unit, "restart it from the latest pod template", func(u *state.Unit) {
				u.Spec.PodRevision, u.Spec.ReplacePod = s.Set.Status.UpdateRevision, pod.UID
			})}
		}
	}
	return nil
}

// keepsPodForTeardown reports whether a unit that was chosen to restart must now go on with its teardown in the pod that it
// has. It may have been forced since, or refreshDying may no longer ask for the restart.
func (s *Snapshot) keepsPodForTeardown(u *state.Unit) bool {
	return isDying(u) && layout.HasInitContainer(&s.Pods[u.Spec.Ordinal].Spec) && s.App.Spec.Hooks.RefreshDying != state.RefreshOnFailure
}

// cannotComeBack reports whether every teardown waits for a leaving unit whose pod cannot run. They may wait for it to come
// back from a restart, a refresh or a suspension, or to run relation-departed.
func (s *Snapshot) cannotComeBack(u *state.Unit) bool {
	if !s.mustLeave(u) || !s.isPodBroken(u) {
		return false
	}
	return u.Spec.Stopped || u == s.unitInRestart() || u == s.unitBeingRefreshed() || s.isAwaitedByDeadPeer(u)
}

// awaitsNewPod reports whether restartLeavingPods has chosen the unit, and it is not back yet.
func (s *Snapshot) awaitsNewPod(u *state.Unit) bool {
	if u.Spec.ReplacePod == "" || s.isSurvivor(u) || u.Finished() || u.Spec.Released {
		return false
	}
	pod := s.Pods[u.Spec.Ordinal]
	return pod == nil || pod.UID == u.Spec.ReplacePod || !u.RunsIn(pod.UID) || isAlive(u) && !podstatus.IsReady(pod)
}

// mustRestart reports whether a unit that is leaving has no way to finish in its outdated pod. It is
// restarted at most once for each revision.
func (s *Snapshot) mustRestart(u *state.Unit) bool {
	pod := s.Pods[u.Spec.Ordinal]
	hasRestarted := u.Spec.ReplacePod != "" && u.Spec.PodRevision == s.Set.Status.UpdateRevision
	if pod == nil || pod.DeletionTimestamp != nil || !s.isOutdated(pod) || hasRestarted || u.Finished() || u.Spec.Released {
		return false
	}
	hasNoAgent := !layout.HasInitContainer(&pod.Spec)
	cannotRun := s.podProblem(pod).Exists()
	hooksAreInPod := u.Spec.Hooks.Path != ""
	takesFixes := s.App.Spec.Hooks.RefreshDying == state.RefreshOnFailure
	if isDying(u) {
		// Under Hold, the new template may no longer list the unit as a member, so it is used only for the hooks in it.
		mayBeFix := hooksAreInPod || !s.isHolding() && s.awaitsRollout(u.Spec.Ordinal)
		return s.isHolding() && hasNoAgent || takesFixes && (cannotRun || mayBeFix && isTeardownFailing(u))
	}
	// Without Hold, the StatefulSet's own rollout replaces the pod of an alive unit.
	if !s.isHolding() {
		return false
	}
	isLoaded := s.hasLoadedCurrentHooks(u)
	isBlocked := hooksAreInPod && (u.Status.Problem != "" || isLoaded && s.missingHookReason(u) != "")
	lacksHook := isLoaded && !u.CanHandOver()
	// The sidecar changes with the image or the mounts that hooks may come from.
	mayGainHook := hooksAreInPod && lacksHook && !podtemplate.HasSameSidecar(pod, &s.Set.Spec.Template)
	return hasNoAgent || cannotRun || isBlocked || mayGainHook || takesFixes && s.failsInOldImage(u)
}

// failsInOldImage reports whether a hook of the unit is failing, and the latest template has its hooks in another image.
func (s *Snapshot) failsInOldImage(u *state.Unit) bool {
	pod := s.Pods[u.Spec.Ordinal]
	return u.Spec.Hooks.Path != "" && hasFailed(u.CurrentHook()) && pod != nil && podtemplate.HasOtherAgentImage(pod, &s.Set.Spec.Template)
}

// newerImageAdvice says how to give a newer image to an alive unit whose pre-teardown fails, or returns "". That
// is not done by default, because the hook may only be saying that this is not the time.
func (s *Snapshot) newerImageAdvice(u *state.Unit) string {
	if !s.isHolding() || !s.failsInOldImage(u) || s.App.Spec.Hooks.RefreshDying == state.RefreshOnFailure {
		return ""
	}
	return "the pod template has a newer image: to restart it with those hooks, set spec.hooks.refreshDying to OnFailure"
}
