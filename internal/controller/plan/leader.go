package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// leaderTimeout is how long a leader can be without a working pod before it is replaced.
const leaderTimeout = time.Minute

// ensureLeader keeps exactly one unit the leader, and lets a dying leader's teardown begin once it has handed
// over.
//
// A new term is first recorded in the Application's status, and then in the chosen Unit. The next term is not
// assigned until that Unit records that its term has ended. Each step is a compare-and-swap, so even two
// active controllers cannot make two leaders.
func ensureLeader(s *Snapshot) []Action {
	if s.App != nil {
		if step := s.nextLeaderStep(); step != nil {
			return []Action{step}
		}
	}
	// A dying leader's teardown may begin once it is no longer the leader, or if no unit could take over.
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool {
		return isDying(u) && u.Spec.Teardown.Handover && (!u.Leads() || !s.hasSurvivor() || s.App == nil)
	}), func(u *state.Unit) Action {
		return editUnit(u, "let its teardown begin", func(u *state.Unit) { u.Spec.Teardown.Handover = false })
	})
}

// nextLeaderStep returns the next write of a change of leader, or nil. In order, the steps are to save the
// old leader's shared data, end its term, name the next leader in the Application, and give that Unit the
// term.
func (s *Snapshot) nextLeaderStep() Action {
	named, successor := s.App.Status.Leadership, s.chooseNextLeader()
	for _, leader := range s.unitsWhere((*state.Unit).Leads) {
		switch shared := leader.Status.Shared; {
		case shared.Version > s.App.Status.Shared.Version:
			return s.editStatus("save the leader's shared data", func(status *state.ApplicationStatus) { status.Shared = shared })
		case successor != nil && s.shouldHandOver(leader, successor) && !s.mayBeRunningHook(leader):
			// This write conflicts if the agent has since started a hook, or has shared more data.
			return editUnit(leader, "end its leadership", func(u *state.Unit) { u.Spec.Deposed = true })
		default:
			return nil
		}
	}
	// A unit that has become dying since it was named is passed over. A delayed write that gives it the term conflicts.
	if unit := s.Units[named.Ordinal]; unit != nil && isAlive(unit) && unit.Peer() == named.Peer && unit.Spec.LeaderTerm < named.Term {
		if s.mayLackRelationWithData(unit) {
			return nil
		}
		return editUnit(unit, "make it the leader", func(u *state.Unit) { u.Spec.LeaderTerm, u.Spec.Deposed = named.Term, false })
	}
	if successor == nil {
		return nil
	}
	return s.editStatus("name "+successor.UnitName()+" as the next leader", func(status *state.ApplicationStatus) {
		status.Leadership = state.Leadership{Peer: successor.Peer(), Term: max(named.Term, successor.Spec.LeaderTerm) + 1}
	})
}

// hasSurvivor reports whether any unit stays, and has not been released.
func (s *Snapshot) hasSurvivor() bool {
	return s.countUnits(func(u *state.Unit) bool { return s.isSurvivor(u) && !u.Spec.Released }) > 0
}

// chooseNextLeader returns the best candidate other than the current leader, or nil. It prefers a survivor,
// then a unit that is serving, and then the lowest ordinal, which a scale-down reaches last.
func (s *Snapshot) chooseNextLeader() *state.Unit {
	candidates := s.unitsWhere(func(u *state.Unit) bool { return isAlive(u) && !u.Leads() && !u.Spec.Released })
	if len(candidates) == 0 {
		return nil
	}
	rank := func(u *state.Unit) (penalty int) {
		if !s.isSurvivor(u) {
			penalty += 2
		}
		if !s.isServing(u) {
			penalty++
		}
		return penalty
	}
	return slices.MinFunc(candidates, func(a, b *state.Unit) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Spec.Ordinal, b.Spec.Ordinal))
	})
}

func (s *Snapshot) isServing(u *state.Unit) bool {
	pod := s.Pods[u.Spec.Ordinal]
	return podstatus.IsReady(pod) && u.RunsIn(pod.UID)
}

// shouldHandOver reports whether the leader should be replaced by the successor, because it is leaving or has
// been absent for too long.
func (s *Snapshot) shouldHandOver(leader, successor *state.Unit) bool {
	if notAlive(leader) {
		return leader.Finished() || leader.Spec.Teardown.Handover && s.isSurvivor(successor)
	}
	at, absent := s.leaderTimeoutAt(leader)
	// A leader that stays does not hand over to a unit that is leaving, because it would only be chosen again.
	return absent && !s.Now.Before(at) && s.isServing(successor) && (s.isSurvivor(successor) || !s.isSurvivor(leader))
}

// leaderTimeoutAt reports whether the unit is a leader whose pod is missing, terminating or not admitted, and
// returns when it may be replaced for that.
func (s *Snapshot) leaderTimeoutAt(leader *state.Unit) (at time.Time, absent bool) {
	switch pod := s.Pods[leader.Spec.Ordinal]; {
	case !leader.Leads():
		return time.Time{}, false
	case pod == nil:
		if s.App == nil || s.App.Status.Leadership.NoPodSince == nil {
			return time.Time{}, false
		}
		return s.App.Status.Leadership.NoPodSince.Add(leaderTimeout), true
	case pod.DeletionTimestamp != nil:
		return pod.DeletionTimestamp.Add(leaderTimeout), true
	default:
		// A pod from before the adoption has no agent to be admitted, so it does not count as absent.
		return pod.CreationTimestamp.Add(leaderTimeout), !leader.RunsIn(pod.UID) && layout.HasInitContainer(&pod.Spec)
	}
}

// leaderWithoutPodSince returns the value for status.leadership.noPodSince.
func (s *Snapshot) leaderWithoutPodSince() *metav1.Time {
	for _, leader := range s.unitsWhere((*state.Unit).Leads) {
		if s.Pods[leader.Spec.Ordinal] == nil && !s.isSuspended() {
			return cmp.Or(s.App.Status.Leadership.NoPodSince, new(metav1.NewTime(s.Now)))
		}
	}
	return nil
}

// updateStatusTimeoutAt reports whether the unit is dying, and its agent has yet to say that its last update-status has
// ended. It returns when to stop waiting for that. By then, an agent that works has recorded a run that is still going.
func updateStatusTimeoutAt(u *state.Unit) (at time.Time, waits bool) {
	if !isDying(u) || !u.Status.RunsUpdateStatus {
		return time.Time{}, false
	}
	return u.Spec.Teardown.Since.Add(leaderTimeout), true
}

// mayBeRunningHook reports whether the unit may be running a hook, which would rely on the unit still being
// the leader.
func (s *Snapshot) mayBeRunningHook(u *state.Unit) bool {
	pod := s.Pods[u.Spec.Ordinal]
	timeout, waits := updateStatusTimeoutAt(u)
	mayRunUpdateStatus := waits && s.Now.Before(timeout)
	return (mayRunUpdateStatus || u.Busy()) && pod != nil && u.RunsIn(pod.UID)
}
