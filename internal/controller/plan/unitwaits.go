package plan

import (
	"fmt"
	"time"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// describeWait returns the text of the unit's wait, or "" if the unit is simply serving.
func (s *Snapshot) describeWait(u *state.Unit) string { return s.waitOf(u).text }

// waitOf returns what the unit is waiting for. The wait does not exist if the unit is simply serving.
func (s *Snapshot) waitOf(u *state.Unit) wait { return s.findWait(u).forUnit(u.UnitName()) }

// findWait looks for a problem with the unit's pod or its removal first, and then at what its agent is doing.
func (s *Snapshot) findWait(u *state.Unit) wait {
	o := u.Spec.Ordinal
	pod := s.Pods[o]
	needsAgent := newWait(state.WaitRollout, "pod %s must restart once, to get the agent", u.Name).withDetails("add-agent")
	switch {
	case isDead(u) && s.awaitsCaller(u):
		return newWait(state.WaitPodDeletion, "it is dead, and pod %s is left for the next attempt to evict it", u.Name).withDetails(state.ReasonEviction)
	case isDead(u) && !s.podGone(o):
		w := newWait(state.WaitPodDeletion, "it is dead, and pod %s has not been deleted yet", u.Name).withDetails(state.Dead)
		if pod.DeletionTimestamp != nil {
			return terminationWait(w, pod)
		}
		return w
	case isDead(u) && heldByOtherFinalizer(u):
		return newWait(state.WaitFinalizer, "it is dead, and its Unit is held by the finalizers %q", u.Finalizers).
			withDetails(u.Finalizers).
			stallsAfter(time.Minute, state.HeldByFinalizerReason, "remove them, if the cleanup that they wait for is done")
	case s.awaitsPostTeardown(u):
		return s.postTeardownWait(u)
	case isDead(u) && len(u.Spec.Teardown.DeleteClaims) > 0:
		return s.claimsWait(u)
	case u.Finished():
		return activityWait(u)
	case pod == nil:
		return s.missingPodWait(o)
	case pod.DeletionTimestamp != nil:
		return terminationWait(newWait(state.WaitPodDeletion, "pod %s is being replaced", u.Name), pod)
	case layout.IsGated(&pod.Spec):
		return s.rolloutWait(o, newWait(state.WaitRollout, "pod %s has never run, and must be replaced by one with the agent", u.Name).withDetails("gated"))
	case u.Spec.Stopped && !layout.HasInitContainer(&pod.Spec) && !s.podProblem(pod).Exists():
		return newWait(state.WaitPodNotReady, "pod %s is not ready", u.Name)
	case s.awaitsAgent(o) && s.awaitsAgent(o+1) && !u.Spec.Stopped:
		// A rollout starts at the highest ordinal, so only the wait for the highest such pod has a timeout.
		return needsAgent
	case !layout.HasInitContainer(&pod.Spec) && !u.Spec.Stopped:
		return s.rolloutWait(o, needsAgent)
	case s.podProblem(pod).Exists():
		return s.podProblemWait(pod)
	case !u.RunsIn(pod.UID):
		return startWait(pod)
	case u.WaitReason() == state.WaitRestartPrepared:
		return s.preparedWait(u)
	case s.restartsForHooks(u) && s.mustLeave(u) && s.isOutdated(pod) && u.Spec.Restart == nil:
		return s.rolloutWait(o, newWait(state.WaitRollout, "pod %s was created from an old template", u.Name).withDetails("update-hooks"))
	default:
		return s.agentWait(u)
	}
}

// awaitsAgent reports whether an alive unit has a pod from before its adoption.
func (s *Snapshot) awaitsAgent(o state.Ordinal) bool {
	unit, pod := s.Units[o], s.Pods[o]
	return unit != nil && isAlive(unit) && pod != nil && !layout.HasInitContainer(&pod.Spec)
}

// claimsWait returns the wait for a dead unit's volume claims to be deleted.
func (s *Snapshot) claimsWait(u *state.Unit) wait {
	w := newWait(state.WaitClaimDeletion, "it is dead, and its volume claims have not been deleted yet")
	for _, claim := range s.claimsOf(u.Spec.Ordinal, u.StorageNames()...) {
		if claim.DeletionTimestamp != nil {
			return w.stallsAfter(2*time.Minute, state.HeldByFinalizerReason,
				`%s is held by the finalizers %q: "kubectl describe pvc %[1]s" shows what still uses it`, claim.Name, claim.Finalizers)
		}
	}
	return w
}

// activityWait returns the wait that the Unit itself records.
func activityWait(u *state.Unit) wait {
	w := newWait(u.WaitReason(), "%s", u.Activity())
	switch hook := u.CurrentHook(); w.reason {
	case state.WaitHookRunning:
		return w.withDetails(hook.Name, hook.Attempt)
	case state.WaitHookRetry:
		return w.withDetails(hook.Name, hook.Attempt, hook.Error, hook.LastOutput)
	case state.WaitPebble:
		return w.withDetails(u.Status.AwaitedPebble)
	case state.WaitRelatedUnit:
		return w.withDetails(u.Status.AwaitedUnit)
	case state.WaitHookMissing:
		return w.withDetails(u.Status.MissingHook)
	case state.WaitBadHooks:
		return w.withDetails(u.Status.Problem)
	default:
		return w
	}
}

// agentWait returns the wait of a unit whose pod has been admitted.
func (s *Snapshot) agentWait(u *state.Unit) wait {
	pod, hook := s.Pods[u.Spec.Ordinal], u.CurrentHook()
	w := activityWait(u)
	logs := fmt.Sprintf(`"kubectl logs %s -c %s"`, u.Name, podstatus.HookContainer(pod))
	forceAdvice := ""
	if !s.isSurvivor(u) {
		forceAdvice = fmt.Sprintf(`; "winddown remove-unit %s --force" removes it without finishing its hooks`, u.UnitName())
	}
	switch {
	case !podstatus.IsAgentRunning(pod):
		// The pod's other init containers may take any time, so there is no timeout.
	case isAlive(u) && u.Status.Stage.Serves() && !podstatus.AgentReady(pod):
		if !w.exists() || hook == nil {
			w = newWait(state.WaitPodNotReady, "pod %s is not ready", u.Name)
		}
		return w.stallsAfter(45*time.Second, state.PodStuckReason, "the kubelet's probe does not reach the agent: see %s; %s", logs, s.portAdvice())
	case u.Status.AwaitedPebble != "" && u.Status.Action == nil:
		return w.stallsAfter(2*time.Minute, state.PodStuckReason, `see "kubectl logs %s -c %s"%s`, u.Name, u.Status.AwaitedPebble, forceAdvice)
	case isRunningCommand(u):
		return waitForCommand(w, u, logs)
	case u.PendingResolution() == nil && hasFailed(hook):
		// A later attempt may succeed, so this never becomes Stalled. The advice is added after a few failures
		// instead.
		if hook.Failures >= 3 {
			w.text += fmt.Sprintf(` ("winddown debug-log %s" has its output; fix the cause or the hook, or skip it with "winddown resolved %[1]s --no-retry")`, u.UnitName())
		}
		return w
	case u.PendingResolution() == nil && (hook != nil || u.Busy()):
		w.timeout, w.progress = 10*time.Minute, u.ResourceVersion
		remedy := "delete the pod to run it again"
		if hook != nil && hook.Name == state.PreRestart {
			remedy = fmt.Sprintf(`"winddown resolved %s --no-retry" skips it, and lets the pod go unprepared`, u.UnitName())
		}
		w.advice = fmt.Sprintf(`nothing has been recorded for 10 minutes: %s shows whether the agent is cut off or the hook has hung; if it has hung, %s%s`, logs, remedy, forceAdvice)
		return w
	case s.agentHasWork(u):
		timeout := time.Minute
		if isDying(u) {
			timeout += u.Spec.Teardown.DrainDelay.Duration
		}
		w.progress = u.ResourceVersion
		return w.stallsAfter(timeout, state.AgentSilentReason, "its agent is making no progress, so it may be cut off from the API server or from the kubelet's probe, "+
			"or its node may be lost: see %s%s", logs, forceAdvice)
	}
	isQuiet := !w.exists() || w.reason == state.WaitRestart || w.reason == state.WaitRestartTurn
	if isQuiet && !podstatus.IsReady(pod) {
		return newWait(state.WaitPodNotReady, "pod %s is not ready", u.Name)
	}
	if !w.exists() && s.awaitsConfig(u) {
		return newWait(state.WaitConfig, "it has not run config-changed for the new config").
			stallsAfter(time.Minute, state.AgentSilentReason, "its agent is making no progress: see %s", logs)
	}
	return w
}

// awaitsConfig reports whether an alive unit has a config-changed hook, and has not run it for its current config.
func (s *Snapshot) awaitsConfig(u *state.Unit) bool {
	seen := u.Status.Seen.Config
	// Of hooks in an image, the controller knows only what the unit has run.
	_, hasHook := s.Hooks.files[string(state.ConfigChanged)]
	hasHook = hasHook && u.Spec.Hooks == s.Hooks.Source || u.Spec.Hooks.Path != "" && seen != ""
	return hasHook && isAlive(u) && !u.Spec.Released && seen != u.Spec.Config.Version()
}

// agentHasWork reports whether an agent that is not running a hook should be doing something.
func (s *Snapshot) agentHasWork(u *state.Unit) bool {
	if u.Spec.Released || u.Status.Problem != "" {
		return false
	}
	if isDying(u) {
		return !u.Spec.Teardown.Handover
	}
	unanswered := u.Spec.Check != nil && !u.PassedCheck() || u.Spec.PostTeardown != nil && u.Status.HasPostTeardown
	phase, _ := u.RestartPhase()
	hasRestartHookDue := phase == state.RestartPreparing || phase == state.RestartRecovering && s.owesPostRestart(u)
	return unanswered || hasRestartHookDue || !u.OnPinnedHooks() || u.Status.Stage != state.StageIdle || u.PendingResolution() != nil
}
