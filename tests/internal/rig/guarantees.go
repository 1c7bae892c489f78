package rig

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// audit replays the recorded changes of one test, and checks them and the journal against the guarantees. The
// numbers are those of docs/guarantees.md.
type audit struct {
	// These inputs are the journal, and copies of the history's fields.
	changes                 []change
	journal                 Journal
	podsDeletedByTest       map[types.UID]bool
	podsEvictedUngated      map[types.UID]bool
	generationsEditedByTest map[int64]bool
	unitsAllowedToSkip      map[string]bool
	hasRacingEvictions      bool
	// These list the application's teardown hooks and restart hooks that write to the journal.
	teardownHooks, restartHooks []string

	// These are the objects as they were at the current point of the replay.
	statefulSet  *appsv1.StatefulSet
	units        map[string]*state.Unit
	pods         map[types.UID]*corev1.Pod
	applications map[string]*state.Application
	// admitted maps each pod that the init container rightly admitted to the unit that it runs as.
	admitted map[types.UID]types.UID
	// ranWhileAlive holds each pod that its unit ran in while it was alive.
	ranWhileAlive map[types.UID]bool
	// excusedRestarts holds each pod whose pre-restart need not be followed by a post-restart.
	excusedRestarts map[types.UID]bool
	// deletedPods holds each pod that is gone from the API.
	deletedPods map[types.UID]bool
	// postTeardownSucceeded holds each dead unit for which another has reported that post-teardown succeeded.
	postTeardownSucceeded map[types.UID]bool
	violations            []string
}

// run returns a message for each violation.
func (a *audit) run() []string {
	a.units = map[string]*state.Unit{}
	a.pods = map[types.UID]*corev1.Pod{}
	a.applications = map[string]*state.Application{}
	a.excusedRestarts = map[types.UID]bool{}
	a.deletedPods = map[types.UID]bool{}
	a.postTeardownSucceeded = map[types.UID]bool{}
	a.admitted = map[types.UID]types.UID{}
	a.ranWhileAlive = map[types.UID]bool{}
	for i, c := range a.changes {
		switch object := c.object.(type) {
		case *appsv1.StatefulSet:
			a.checkStatefulSetChange(object)
		case *corev1.Pod:
			a.checkPodChange(object, c.deleted, a.changes[i:])
		case *state.Unit:
			a.checkUnitChange(object, c)
		case *state.Application:
			a.applications[object.Name] = object
			if c.deleted {
				delete(a.applications, object.Name)
			}
		}
	}
	a.checkJournal()
	a.checkRestartsInJournal()
	return a.violations
}

// require records a violation of the guarantee unless the condition is true. It records each message only
// once.
func (a *audit) require(guarantee int, condition bool, format string, args ...any) {
	violation := fmt.Sprintf("guarantee %d: ", guarantee) + fmt.Sprintf(format, args...)
	if !condition && !slices.Contains(a.violations, violation) {
		a.violations = append(a.violations, violation)
	}
}

// checkStatefulSetChange checks that the replicas are lowered only past units that are dead, or to 0 once the
// other units are stopped for a suspension. While pods are held, any replicas are allowed, and checkPodChange
// alone checks the guarantee.
func (a *audit) checkStatefulSetChange(set *appsv1.StatefulSet) {
	previous := a.statefulSet
	if previous != nil && previous.Name != set.Name {
		return
	}
	a.statefulSet = set
	lowered := previous != nil && previous.UID == set.UID && *set.Spec.Replicas < *previous.Spec.Replicas
	if !lowered || a.generationsEditedByTest[set.Generation] || a.isHolding() {
		return
	}
	for _, unit := range a.units {
		suspended := *set.Spec.Replicas == 0 && isStopped(unit)
		a.require(1, !a.isBeyondReplicas(unit) || unit.Spec.Life == state.Dead || suspended,
			"replicas were lowered to %d while %s was %s", *set.Spec.Replicas, unit.Name, unit.Spec.Life)
	}
}

// isHolding reports whether directScaling: Hold is in effect.
func (a *audit) isHolding() bool {
	app := a.applications[a.statefulSet.Name]
	return app != nil && app.Status.Holding
}

// isBeyondReplicas reports whether the StatefulSet, as it is now, has no place for the unit's pod.
func (a *audit) isBeyondReplicas(unit *state.Unit) bool {
	end := *a.statefulSet.Spec.Replicas
	if ordinals := a.statefulSet.Spec.Ordinals; ordinals != nil {
		end += ordinals.Start
	}
	return int32(unit.Spec.Ordinal) >= end
}

// isStopped reports whether the unit is to lose its pod and stay alive.
func isStopped(unit *state.Unit) bool { return unit.Spec.Stopped && unit.Spec.Life == state.Alive }

// mayBeRestarted reports whether winddown or Kubernetes may delete the pod, to restart the unit or to give it another
// template. While pods are held, a rollout must leave alone the pod of a unit that is leaving.
func (a *audit) mayBeRestarted(pod *corev1.Pod, unit *state.Unit, future []change) bool {
	if turn := unit.Spec.Restart; unit.Spec.ReplacePod == pod.UID || turn != nil && turn.Pod == pod.UID {
		return true
	}
	leaving := a.isBeyondReplicas(unit) || unit.Spec.Life == state.Dying
	if a.isHolding() && leaving {
		return false
	}
	return a.isReplacedByRollout(pod, future)
}

// checkPodChange checks that a pod is deleted only for a valid reason, and does not become ready during its
// teardown. future is the changes from this one on.
func (a *audit) checkPodChange(pod *corev1.Pod, deleted bool, future []change) {
	previous, unit := a.pods[pod.UID], a.units[pod.Name]
	a.pods[pod.UID], a.deletedPods[pod.UID] = pod, deleted
	if previous == nil || unit == nil {
		return
	}
	deletionBegan := (deleted || pod.DeletionTimestamp != nil) && previous.DeletionTimestamp == nil
	if deletionBegan {
		neverRan := podstatus.BeforeAdmission(pod) && !a.hasRunAnything(pod.UID)
		needsNoPod := unit.Spec.Life == state.Dead || isStopped(unit)
		mayBeDeleted := needsNoPod || a.podsDeletedByTest[pod.UID] || wasEvicted(pod) || neverRan || a.mayBeRestarted(pod, unit, future)
		a.require(1, mayBeDeleted, "pod %s was deleted while its unit was %s", pod.Name, unit.Spec.Life)
		a.checkPodTaken(pod, unit, a.journal[:future[0].journalLength])
	}
	a.checkReadiness(previous, pod, unit)
}

// isReplacedByRollout reports whether the pod was created from an old template. It looks ahead in the changes,
// because the StatefulSet's status names the new revision only after its controller has deleted the pod.
func (a *audit) isReplacedByRollout(pod *corev1.Pod, future []change) bool {
	for _, c := range append([]change{{object: a.statefulSet}}, future...) {
		if set, ok := c.object.(*appsv1.StatefulSet); ok && set.Status.ObservedGeneration >= a.statefulSet.Generation {
			return set.Status.UpdateRevision != pod.Labels[appsv1.StatefulSetRevisionLabel]
		}
	}
	return false
}

// hasRunAnything reports whether the pod has run a hook or the workload.
func (a *audit) hasRunAnything(pod types.UID) bool {
	return slices.ContainsFunc(a.journal, func(e Entry) bool { return e.PodUID == pod })
}

// checkUnitChange checks that a unit's life only moves forward, and that there is at most one leader. It also
// records which pods the unit admits.
func (a *audit) checkUnitChange(unit *state.Unit, c change) {
	previous := a.units[unit.Name]
	a.units[unit.Name] = unit
	if unit.Spec.Life == state.Alive {
		a.ranWhileAlive[unit.Status.Pod] = true
	}
	if c.deleted {
		delete(a.units, unit.Name)
		a.require(3, unit.Spec.Life == state.Dead || unit.Spec.Released, "%s was removed while %s", unit.Name, unit.Spec.Life)
	}
	for _, other := range a.units {
		if !c.deleted && unit.Leads() && other.Leads() && other != unit {
			a.violations = append(a.violations, fmt.Sprintf("%s and %s were both the leader", unit.Name, other.Name))
		}
	}
	if previous == nil {
		restored := unit.AwaitsRestore() && unit.Spec.Saved != nil || unit.Spec.Restore != nil
		a.require(3, unit.Spec.Life == state.Alive || restored, "%s was already %s when it was created", unit.Name, unit.Spec.Life)
		return
	}
	order := []state.Life{state.Alive, state.Dying, state.Dead}
	a.require(3, previous.UID == unit.UID && slices.Index(order, previous.Spec.Life) <= slices.Index(order, unit.Spec.Life),
		"%s went from %s to %s", unit.Name, previous.Spec.Life, unit.Spec.Life)
	if !c.deleted {
		a.checkRestartOrder(previous, unit)
	}
	a.noteExcusedRestart(previous, unit, c.deleted)
	a.checkPostTeardown(previous, unit, c.deleted)

	if pod := unit.Status.Pod; pod != previous.Status.Pod && !previous.Finished() {
		a.admitted[pod] = unit.UID
	}
	if unit.Spec.Life == state.Dead && previous.Spec.Life != state.Dead {
		a.checkHooksSucceeded(unit, c.journalLength)
	}
}

// checkHooksSucceeded checks that every teardown hook of a unit had succeeded by the time that it became dead,
// when the journal had journalLength entries. It exempts a unit that never started, and one that the test
// forced or made skip a hook.
func (a *audit) checkHooksSucceeded(unit *state.Unit, journalLength int) {
	isOfThisUnit := func(e Entry) bool { return a.admitted[e.PodUID] == unit.UID }
	neverStarted := !unit.Spec.Adopted && !slices.ContainsFunc(a.journal, isOfThisUnit)
	if a.unitsAllowedToSkip[unit.Name] || neverStarted {
		return
	}
	beforeDeath := a.journal[:journalLength].Where(func(e Entry) bool { return isOfThisUnit(e) && e.Reason != "restart" })
	for _, hook := range a.teardownHooks {
		a.require(1, len(beforeDeath.Of(hook, Succeeded)) > 0, "%s was dead before %s had succeeded", unit.Name, hook)
	}
}

// checkJournal checks that only admitted pods got past the init container or ran anything, and that the
// readiness probe was failing when each teardown hook began.
func (a *audit) checkJournal() {
	for _, pod := range a.pods {
		a.require(5, !layout.HasInitContainer(&pod.Spec) || podstatus.BeforeAdmission(pod) || a.admitted[pod.UID] != "",
			"pod %s got past the init container, though no living unit admitted it", pod.Name)
	}
	for _, entry := range a.journal {
		if pod := a.pods[entry.PodUID]; pod != nil && layout.HasInitContainer(&pod.Spec) {
			a.require(5, a.admitted[entry.PodUID] != "", "pod %s ran %s, though no living unit admitted it", entry.Pod, entry.Hook)
		}
		if entry.Event == Began && slices.Contains(a.teardownHooks, entry.Hook) && entry.Reason != "restart" {
			a.require(4, entry.Text == "503", "the probe of %s answered %q when %s began", entry.Pod, entry.Text, entry.Hook)
		}
	}
}
