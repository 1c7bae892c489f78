package plan

import (
	"cmp"
	"slices"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// Under scaleToZero: Suspend, a scale of 0 stops the pods and keeps the units alive. Each Unit is marked
// stopped before its pod is deleted, and keeps that mark until it has a ready pod again.

// isSuspended reports whether the Application asks for a suspension.
func (s *Snapshot) isSuspended() bool { return s.App != nil && s.App.SuspendsAt(s.scale()) }

// mayStopPods reports whether a suspension has marked every unit stopped. A release leaves such pods stopped.
func (s *Snapshot) mayStopPods() bool {
	isRunning := func(u *state.Unit) bool { return !u.Spec.Stopped }
	return (s.isSuspended() || s.App == nil) && s.countUnits(isRunning) == 0
}

// needsPod returns a test for the units that must have a pod: those that have run, and have not been torn down,
// released or stopped.
func (s *Snapshot) needsPod() func(*state.Unit) bool {
	mayStop := s.mayStopPods()
	return func(u *state.Unit) bool { return !mayStop && u.Started() && !u.Finished() && !u.Spec.Released }
}

// stoppedUnits returns the alive units that were stopped after they had run, and have not come back.
func (s *Snapshot) stoppedUnits() []*state.Unit {
	return s.unitsWhere(func(u *state.Unit) bool { return isAlive(u) && u.Spec.Stopped && u.Started() })
}

// suspendUnits marks the units stopped, and then stops their pods. It waits for the teardowns that have
// begun, because their hooks need the other units.
func suspendUnits(s *Snapshot) []Action {
	if !s.isSuspended() || s.countUnits(notAlive) > 0 {
		return nil
	}
	if s.joinerThatBlocksReturn() != nil {
		return nil
	}
	if !s.mayStopPods() {
		return actionsFor(s.unitsWhere(func(u *state.Unit) bool { return !u.Spec.Stopped }), func(u *state.Unit) Action {
			return editUnit(u, "mark it stopped", func(u *state.Unit) { u.Spec.Stopped = true })
		})
	}
	if hasMemberWithoutUnit := s.replicasFor(s.needsPod()) > 0; hasMemberWithoutUnit || !s.isSpecObserved() {
		return nil
	}
	if s.replicas() > 0 {
		return s.lowerReplicas(0)
	}
	return deleteHeldPods(s)
}

// joinerThatBlocksReturn returns a unit that must finish joining before a suspension, or nil. On its return it would
// wait for the members above it, and an OrderedReady StatefulSet creates their pods only once it is ready.
func (s *Snapshot) joinerThatBlocksReturn() *state.Unit {
	members := s.unitsWhere(func(u *state.Unit) bool { return !isInSetup(u) && !u.Spec.Stopped })
	if !s.isOrdered() || !s.App.Spec.Hooks.InstallsFirst() || len(members) == 0 {
		return nil
	}
	return cmp.Or(s.unitsWhere(func(u *state.Unit) bool {
		return u.Spec.Joins && isInSetup(u) && !u.Spec.Stopped && u.Spec.Ordinal < members[0].Spec.Ordinal
	})...)
}

// deleteHeldPods deletes the pods that the StatefulSet controller may not, in the order that it would. It also
// deletes an unready pod under OrderedReady, because that controller keeps such a pod while a lower one is unready too.
func deleteHeldPods(s *Snapshot) (actions []Action) {
	for _, o := range slices.Backward(s.podOrdinals()) {
		if pod := s.Pods[o]; (layout.IsHeld(pod) || s.isOrdered() && !podstatus.IsReady(pod)) && pod.DeletionTimestamp == nil {
			actions = append(actions, DeletePod{pod})
		}
		if s.isOrdered() {
			break
		}
	}
	return actions
}

// markUnitsReturned clears the mark of each stopped unit that has a ready pod again, or has never had one.
func markUnitsReturned(s *Snapshot) []Action {
	if s.isSuspended() || !s.isSpecObserved() {
		return nil
	}
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool {
		o := u.Spec.Ordinal
		keepsPod := s.isWithinReplicas(o) || s.isHolding()
		return u.Spec.Stopped && isAlive(u) && (keepsPod && podstatus.IsReady(s.Pods[o]) || !u.Started())
	}), func(u *state.Unit) Action {
		return editUnit(u, "record that it has come back", func(u *state.Unit) { u.Spec.Stopped = false })
	})
}

// suspensionCondition returns the condition of a suspended application in which no unit is dying or dead.
func (s *Snapshot) suspensionCondition() condition {
	if joiner := s.joinerThatBlocksReturn(); joiner != nil {
		return reconcilingFor(state.SuspendingReason, s.waitForUnits(joiner, 1)).withAdvice("the pods stop once it has joined, or they could not start again")
	}
	if w := s.suspensionWait(); w.exists() {
		return reconcilingFor(state.SuspendingReason, w)
	}
	if named := s.unitsWhere(s.mustLeave); len(named) > 0 {
		return stalled(state.SuspendedReason, "%s cannot run its teardown hooks while the application is suspended: raise the scale, or force its removal",
			listNames(unitNames(named)))
	}
	return ready(state.SuspendedReason, "suspended: the pods have stopped, and %d units are still alive", len(s.Units))
}

// suspensionWait returns the wait for the highest pod to stop, if any pod is left.
func (s *Snapshot) suspensionWait() wait {
	pods := s.podOrdinals()
	if len(pods) == 0 {
		return wait{}
	}
	o := pods[len(pods)-1]
	w := newWait(state.WaitPodDeletion, "suspending: waiting for pod %s to stop", s.Pods[o].Name).forUnit(o.UnitName(s.Key.Name))
	if s.Pods[o].DeletionTimestamp != nil {
		return terminationWait(w, s.Pods[o])
	}
	return w
}

// makeParallel is the way out for pods that cannot become ready one at a time.
const makeParallel = `delete the StatefulSet with "--cascade=orphan", and create it again with podManagementPolicy: Parallel`

// suspensionWarning warns of a database that may be unable to come back from a suspension. A probe that only
// connects needs no quorum.
func (s *Snapshot) suspensionWarning() string {
	if s.Set == nil || !s.isOrdered() || s.App.Spec.Hooks.Recipe == "" || s.App.Spec.ScaleToZero != state.SuspendAtZero || len(s.Units) < 2 {
		return ""
	}
	workload, err := podtemplate.WorkloadContainer(&s.Set.Spec.Template.Spec, s.App.Spec.Hooks.Container)
	if err != nil || workload.ReadinessProbe == nil || workload.ReadinessProbe.TCPSocket != nil {
		return ""
	}
	return "after a suspension the pods start one at a time, so the first never turns ready if its probe needs a quorum: in that case, " + makeParallel
}

// returnCondition returns the condition while stopped units are coming back.
func (s *Snapshot) returnCondition(stopped []*state.Unit) condition {
	// The lowest goes first, because an OrderedReady StatefulSet starts no other until that is ready.
	w := s.waitForUnits(stopped[len(stopped)-1], len(stopped))
	if !s.TemplateHasInitContainer() {
		return reconcilingFor(state.StartingReason, w).withAdvice("the StatefulSet's replicas were dropped, and no pod is restarted until every member is back")
	}
	if lowest := s.Pods[stopped[len(stopped)-1].Spec.Ordinal]; len(stopped) > 1 && s.isOrdered() && lowest != nil && w.reason == state.WaitPodNotReady {
		return reconcilingFor(state.StartingReason, w).withAdvice("an OrderedReady StatefulSet starts no other pod before that, so if it needs a quorum to be ready, " + makeParallel)
	}
	if s.hasLeavingUnits() {
		return reconcilingFor(state.StartingReason, w).withAdvice("no teardown begins until every unit is back")
	}
	return reconcilingFor(state.StartingReason, w)
}
