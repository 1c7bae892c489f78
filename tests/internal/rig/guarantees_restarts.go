package rig

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// This file checks guarantees 11 to 14, which are about evictions, rollouts and restarts. The objects give the exact
// order of events. The journal shows that what they say about a hook is true.

// wasEvicted reports whether the pod was deleted through the eviction API.
func wasEvicted(pod *corev1.Pod) bool {
	return podstatus.Condition(pod, corev1.DisruptionTarget).Reason == "EvictionByEvictionAPI"
}

// containerStatus returns the status of the pod's container, or the zero value.
func containerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == name {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

// runsSteadily reports whether the container is running, and is not in a crash loop.
func runsSteadily(pod *corev1.Pod, name string) bool {
	container := containerStatus(pod, name)
	return container.State.Running != nil && container.RestartCount <= 1
}

// checkPodTaken checks the deletion of a pod by an eviction, by a rollout or by winddown. It is given the first
// version of the pod that shows the deletion, and what was in the journal by then.
func (a *audit) checkPodTaken(pod *corev1.Pod, unit *state.Unit, journal Journal) {
	how := "deleted"
	if wasEvicted(pod) {
		how = "evicted"
	}
	// Nobody is asked about "kubectl delete pod", or about an eviction while the controller is down.
	wasNotAsked := a.podsDeletedByTest[pod.UID] && !wasEvicted(pod) || a.podsEvictedUngated[pod.UID]
	if wasNotAsked || !unit.RunsIn(pod.UID) || unit.Spec.Released {
		return
	}
	journal = journal.Where(func(e Entry) bool { return e.PodUID == pod.UID })
	switch {
	case unit.Spec.Life == state.Alive:
		mustPrepare := a.mustPrepare(pod, unit, journal)
		a.require(12, !mustPrepare || a.isPrepared(unit, journal), "pod %s was %s before its pre-restart had succeeded", pod.Name, how)
	case a.hasRacingEvictions && mayHaveBeenAllowedWhileAlive(pod, unit):
	case !unit.Forced() && unit.Spec.ReplacePod != pod.UID && runsSteadily(pod, layout.AgentContainer):
		hook := a.runningTeardownHook(unit)
		a.require(11, hook == "", "pod %s was %s while its %s hook was running", pod.Name, how, hook)
	}
}

// mayHaveBeenAllowedWhileAlive reports whether the pod was evicted within a second of its unit becoming dying, and no attempt
// had been made to wait. The API server deletes a pod a moment after the webhook has answered.
func mayHaveBeenAllowedWhileAlive(pod *corev1.Pod, unit *state.Unit) bool {
	evictedAt := podstatus.Condition(pod, corev1.DisruptionTarget).LastTransitionTime
	return wasEvicted(pod) && unit.Spec.Eviction == nil && evictedAt.Sub(unit.Spec.Teardown.Since.Time) < time.Second
}

// runningTeardownHook returns the teardown hook that is making an attempt in the unit's pod, or "". It is called when
// that pod is deleted, so the hook has either recorded that it is running, or goes on to be signalled.
func (a *audit) runningTeardownHook(unit *state.Unit) string {
	if unit.Finished() {
		return ""
	}
	if run := unit.Status.Hook; unit.Status.Stage == state.StageTeardown && run != nil && run.Error == "" {
		return string(run.Name)
	}
	entries := a.journal.Where(func(e Entry) bool {
		return e.PodUID == unit.Status.Pod && slices.Contains(a.teardownHooks, e.Hook) && e.Reason != "restart" && e.Event != Noted
	})
	if len(entries) == 0 || a.unitsAllowedToSkip[unit.Name] {
		return ""
	}
	if last := entries[len(entries)-1]; last.Event == Began || last.Event == Signalled {
		return last.Hook
	}
	return ""
}

// mustPrepare reports whether the alive unit's restarts are gated, and its pod is running. journal is the pod's own.
func (a *audit) mustPrepare(pod *corev1.Pod, unit *state.Unit, journal Journal) bool {
	app := a.applications[unit.Spec.Application]
	if app == nil || app.DeletionTimestamp != nil && !app.BeingRemoved() || unit.Spec.Stopped || !unit.IsGated(app.Spec.Restarts) {
		return false
	}
	// A new template may replace a pod that has not come back from a restart, because it may be the fix.
	hasNotComeBack := unit.Spec.Restart != nil && unit.Spec.Restart.Pod != pod.UID && !passesProbes(pod)
	if turn := unit.Spec.Restart; turn != nil && turn.WithoutHooks && !runsSteadily(pod, layout.AgentContainer) {
		return false // No hook can run in the pod, and it has waited for its turn.
	}
	hasStarted := passesProbes(pod) || len(journal.Of("start", Succeeded)) > 0
	return hasStarted && runsSteadily(pod, app.Spec.Hooks.Container) && (!hasNotComeBack || wasEvicted(pod))
}

// passesProbes is true of a ready pod even once it is being deleted.
func passesProbes(pod *corev1.Pod) bool {
	return podstatus.Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// isPrepared reports whether pre-restart has succeeded in the unit's pod, or was skipped, and post-restart has not undone
// that. journal is the pod's own.
func (a *audit) isPrepared(unit *state.Unit, journal Journal) bool {
	progress := unit.Status.Restart
	if progress == nil || progress.Phase != state.RestartPrepared || !unit.RunsIn(progress.Pod) {
		return false
	}
	if !a.writesJournal(unit, state.PreRestart) || wasSkipped(unit, state.PreRestart) {
		return true
	}
	ends := journal.Where(func(e Entry) bool { return (e.Hook == PreRestart || e.Hook == PostRestart) && e.Event != Noted })
	return len(ends) > 0 && ends[len(ends)-1].Hook == PreRestart && ends[len(ends)-1].Event == Succeeded
}

// writesJournal reports whether the unit has the restart hook now, and its runs show in the journal.
func (a *audit) writesJournal(unit *state.Unit, hook state.Hook) bool {
	hasHook := slices.Contains(unit.Status.RestartHooks, hook) || a.restartsSpec(unit).Gate == state.GateAlways
	return hasHook && slices.Contains(a.restartHooks, string(hook))
}

func (a *audit) restartsSpec(unit *state.Unit) state.RestartsSpec {
	if app := a.applications[unit.Spec.Application]; app != nil {
		return app.Spec.Restarts
	}
	return state.RestartsSpec{}
}

// wasSkipped reports whether the unit's last record of the hook is that an operator skipped it.
func wasSkipped(unit *state.Unit, hook state.Hook) bool {
	for _, attempt := range slices.Backward(unit.Status.History.Attempts) {
		if attempt.Hook == hook {
			return attempt.Outcome == state.Skipped
		}
	}
	return false
}

// isInRestart reports whether other work must wait for the unit's post-restart.
func (a *audit) isInRestart(unit *state.Unit) bool {
	return unit.Status.Restart != nil && a.canFinishRestart(unit)
}

// canFinishRestart reports whether post-restart is still expected of the unit, if it has begun pre-restart.
func (a *audit) canFinishRestart(unit *state.Unit) bool {
	stays := unit.Spec.Life == state.Alive && !unit.Spec.Released
	return stays && unit.KnowsRestartHooks() && a.restartsSpec(unit).Gate != state.GateNever
}

// checkRestartOrder checks that no restart begins during another or during a teardown, and that no teardown or refresh
// begins during a restart. A forced unit waits for nothing, and nothing waits for its hooks.
func (a *audit) checkRestartOrder(previous, unit *state.Unit) {
	beginsRestart := previous.Status.Restart == nil && a.isInRestart(unit) && unit.Status.Restart.Phase != state.RestartRecovering
	beginsTeardown := previous.Spec.Life == state.Alive && unit.Spec.Life == state.Dying && !unit.Forced()
	hasFinishedSetup := previous.Status.Hooks != nil && previous.Status.Stage != state.StageSetup
	beginsRefresh := unit.Spec.Life == state.Alive && hasFinishedSetup && previous.Spec.Hooks != unit.Spec.Hooks

	for _, other := range a.units {
		if other == unit {
			other = previous
		}
		if other.Spec.Application != unit.Spec.Application {
			continue
		}
		phase, _ := other.RestartPhase()
		takesFix := other == previous && phase == state.RestartRecovering
		isRestarting, isLeaving := a.isInRestart(other), other.Spec.Life == state.Dying && !other.Forced()
		a.require(13, !beginsRestart || !isRestarting, "the restart of %s began during that of %s", unit.Name, other.Name)
		a.require(13, !beginsRestart || !isLeaving, "the restart of %s began during the teardown of %s", unit.Name, other.Name)
		a.require(13, !beginsTeardown || !isRestarting, "the teardown of %s began during the restart of %s", unit.Name, other.Name)
		a.require(13, !beginsRefresh || !isRestarting || takesFix, "the refresh of %s began during the restart of %s", unit.Name, other.Name)
	}
}

// noteExcusedRestart records that the journal need not show a post-restart for the restart that the unit was in. That is so
// if the unit leaves, an operator skips the hook or opens the gate, or there is no such hook.
func (a *audit) noteExcusedRestart(previous, unit *state.Unit, deleted bool) {
	progress := previous.Status.Restart
	if progress == nil {
		return
	}
	isSkipped := unit.Status.Restart == nil && wasSkipped(unit, state.PostRestart)
	if deleted || isSkipped || !a.canFinishRestart(unit) || !a.writesJournal(unit, state.PostRestart) {
		a.excusedRestarts[progress.Pod] = true
	}
}

// checkRestartsInJournal checks that each pre-restart is followed by a successful post-restart, before any other unit's
// pre-restart. A test may end in mid-restart, if the Unit still says so.
func (a *audit) checkRestartsInJournal() {
	for _, unit := range a.units {
		a.noteExcusedRestart(unit, unit, false)
	}
	open := map[string]bool{}
	for _, e := range a.journal {
		switch {
		case e.Hook == PostRestart && e.Event == Succeeded:
			delete(open, e.Pod)
		case e.Hook == PreRestart && e.Event == Began && a.pods[e.PodUID] != nil:
			for other := range open {
				a.require(13, other == e.Pod, "pre-restart began in %s before post-restart had succeeded in %s", e.Pod, other)
			}
			open[e.Pod] = true
			if a.excusedRestarts[e.PodUID] {
				delete(open, e.Pod)
			}
		}
	}
	for name := range open {
		unit := a.units[name]
		isPending := unit != nil && (unit.Status.Restart != nil || unit.Spec.Restart != nil)
		a.require(14, isPending, "the restart of %s ended with no successful post-restart", name)
	}
}
