package plan

import (
	"cmp"
	"slices"

	"winddown.dev/winddown/state"
)

// waitsForPeers reports whether spec.teardown.waitForPeers applies.
func (s *Snapshot) waitsForPeers() bool {
	return s.App != nil && s.Set != nil && s.App.Spec.Teardown.WaitForPeers
}

// canRunRelationHooks reports whether u can run hooks before the leaving unit is removed. It cannot if it
// needs a new pod, and an OrderedReady StatefulSet will not create one above the leaving unit's unready pod, or above
// a pod that will never have a unit.
func (s *Snapshot) canRunRelationHooks(u, leaving *state.Unit) bool {
	o := u.Spec.Ordinal
	isAboveLeaving := notAlive(leaving) && o > leaving.Spec.Ordinal
	cannotGetPod := s.isOrdered() && s.Pods[o] == nil && (isAboveLeaving || s.isAbovePermanentGap(o))
	return isAlive(u) && u != leaving && !u.Spec.Released && !cannotGetPod
}

// peerAwaitingJoin returns a survivor that has not run relation-joined for the leaving unit, or nil. If the
// teardown began now, that survivor would never run relation-departed. Units that are still in their setup
// are not waited for.
func (s *Snapshot) peerAwaitingJoin(leaving *state.Unit) *state.Unit {
	isSetUp := func(u *state.Unit) bool { return u.Started() && u.Status.Stage != state.StageSetup }
	hasPeerHook := slices.ContainsFunc(leaving.Status.DepartureHooks, func(hook state.Hook) bool {
		endpoint, ok := hook.Relation()
		return ok && !slices.Contains(leaving.Spec.Endpoints, endpoint)
	})
	if !s.waitsForPeers() || !hasPeerHook || !isSetUp(leaving) || cannotJoin(leaving) {
		return nil
	}
	for _, unit := range s.unitsWhere(s.isSurvivor) {
		if s.canRunRelationHooks(unit, leaving) && isSetUp(unit) && !unit.Knows(leaving.Peer()) {
			return unit
		}
	}
	return nil
}

// peerAwaitingDeparted returns an alive unit that must still run relation-departed for the dead unit, or nil.
func (s *Snapshot) peerAwaitingDeparted(leaving *state.Unit) *state.Unit {
	peers := s.unitsWhere(func(u *state.Unit) bool { return s.owesDeparted(u, leaving) })
	if len(peers) == 0 {
		return nil
	}
	return s.unitToReport(peers)
}

func (s *Snapshot) owesDeparted(u, leaving *state.Unit) bool {
	return s.waitsForPeers() && !leaving.Forced() && s.canRunRelationHooks(u, leaving) && u.Knows(leaving.Peer())
}

// isAwaitedByDeadPeer reports whether a dead unit stays until this one has run relation-departed for it.
func (s *Snapshot) isAwaitedByDeadPeer(u *state.Unit) bool {
	return slices.ContainsFunc(s.unitsWhere(isDead), func(dead *state.Unit) bool { return s.owesDeparted(u, dead) })
}

// cannotJoin reports whether a failing hook keeps the unit from entering any peer relation, so that no peer can
// join it.
func cannotJoin(u *state.Unit) bool {
	for _, relation := range u.Status.Relations {
		if relation.Created && relation.Application == "" {
			return false
		}
	}
	return hasFailed(cmp.Or(u.Status.Reaction, u.Status.Hook))
}
