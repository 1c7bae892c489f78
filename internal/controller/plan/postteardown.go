package plan

import (
	"cmp"
	"fmt"
	"slices"

	"winddown.dev/winddown/state"
)

// Once a dead unit's pod has been deleted, one alive unit runs post-teardown for it. The dead Unit stays until that
// has succeeded, so the next batch and the next unit at its ordinal wait too.
//
// The chosen unit is first recorded in the dead Unit, together with its generation, and only then gets the request.
// No other is chosen while it still has that generation. Each step is a compare-and-swap, so even two active
// controllers cannot ask two units, or ask one after the next unit at that ordinal has started.

// failuresBeforeMove is how often post-teardown fails on the first unit before another one is asked. Each later
// unit gets one more attempt, so the delay between attempts still grows.
const failuresBeforeMove = 5

// runPostTeardown takes the next step of post-teardown. It runs for one dead unit at a time.
func runPostTeardown(s *Snapshot) []Action {
	skipped := s.unitsWhere(func(u *state.Unit) bool { return postTeardownSkipOf(u) != nil })
	if len(skipped) > 0 {
		return actionsFor(skipped, func(u *state.Unit) Action { return recordPostTeardown(u, state.Skipped, postTeardownSkipOf(u).By) })
	}
	if asked := s.unitsWhere(func(u *state.Unit) bool { return u.Spec.PostTeardown != nil }); len(asked) > 0 {
		return s.followPostTeardown(asked[0])
	}
	for _, dead := range s.unitsWhere(isDead) {
		if s.chosenForPostTeardown(dead) != nil {
			return s.requestPostTeardown(dead)
		}
	}
	removable := s.removableFilter()
	for _, dead := range s.unitsWhere(s.needsPostTeardown) {
		if !removable(dead) || !s.podGone(dead.Spec.Ordinal) || !s.isSpecObserved() {
			continue
		}
		if actions := s.chooseForPostTeardown(dead); len(actions) > 0 {
			return actions
		}
	}
	return nil
}

// needsPostTeardown reports whether the unit is dead, and post-teardown must still run for it.
func (s *Snapshot) needsPostTeardown(u *state.Unit) bool {
	if !isDead(u) || !u.Started() || heldByOtherFinalizer(u) || u.Spec.Teardown.PostTeardown != nil && !u.AwaitsPostTeardown() {
		return false
	}
	nothingStays := s.App == nil || s.isBeingRemoved() || s.Set == nil && s.IsDeleted()
	return !nothingStays && s.countUnits(func(other *state.Unit) bool { return s.mayHavePostTeardown(other, u) }) > 0
}

// mayHavePostTeardown reports whether the alive unit has a post-teardown hook, or is expected to load one.
func (s *Snapshot) mayHavePostTeardown(u, dead *state.Unit) bool {
	if !isAlive(u) || !u.Started() || u.Spec.Released || u.HasOldAgent() {
		return false
	}
	_, isInCurrentHooks := s.Hooks.files[string(state.PostTeardown)]
	// No unit gets new hooks during a release.
	getsCurrentHooks := isInCurrentHooks && !s.IsDeleted()
	hasNotLoadedHooks := u.Status.Hooks == nil
	return u.Status.HasPostTeardown || getsCurrentHooks || hasNotLoadedHooks && dead.Status.HasPostTeardown
}

// canRunPostTeardown reports whether the unit's agent could run post-teardown now.
func (s *Snapshot) canRunPostTeardown(u *state.Unit) bool {
	hasHook := u.Status.HasPostTeardown && u.KnowsRestartHooks() && u.Status.Problem == ""
	return isAlive(u) && !u.Spec.Released && hasHook && u.Status.Stage.Serves() && s.isResponding(u)
}

// isResponding reports whether the unit has a pod whose agent is known to be running.
func (s *Snapshot) isResponding(u *state.Unit) bool {
	pod := s.Pods[u.Spec.Ordinal]
	return pod != nil && u.RunsIn(pod.UID) && isAgentResponding(u, pod)
}

// postTeardownCandidates returns the units that could run post-teardown now, lowest ordinal first. A unit that is to
// leave later is among them only if no survivor is.
func (s *Snapshot) postTeardownCandidates() []*state.Unit {
	units := s.unitsWhere(s.canRunPostTeardown)
	if slices.ContainsFunc(units, s.isSurvivor) {
		units = slices.DeleteFunc(units, s.mustLeave)
	}
	slices.Reverse(units)
	return units
}

// chooseForPostTeardown records in the dead unit which unit is to run post-teardown. After a move, that is the next
// candidate above the last one. With no candidate, it records only that the hook is due.
func (s *Snapshot) chooseForPostTeardown(dead *state.Unit) []Action {
	last, candidates := dead.Spec.Teardown.PostTeardown, s.postTeardownCandidates()
	if last != nil && len(candidates) == 0 || s.isPostTeardownRunning() {
		return nil
	}
	record := &state.PostTeardownRecord{}
	if len(candidates) > 0 {
		chosen := candidates[0]
		if last != nil && last.Unit.UID != "" {
			next := slices.IndexFunc(candidates, func(u *state.Unit) bool { return u.Spec.Ordinal > last.Unit.Ordinal })
			chosen, record.Moves = candidates[max(next, 0)], last.Moves+1
		}
		record.Unit, record.Generation = chosen.Peer(), chosen.Generation
	}
	return []Action{editUnit(dead, "choose where its post-teardown runs", func(u *state.Unit) { u.Spec.Teardown.PostTeardown = record })}
}

// chosenForPostTeardown returns the unit that the dead one has chosen, if it has not been given the request yet.
func (s *Snapshot) chosenForPostTeardown(dead *state.Unit) *state.Unit {
	record := dead.Spec.Teardown.PostTeardown
	if record == nil {
		return nil
	}
	if unit := s.unitOf(record.Unit); unit != nil && unit.Generation == record.Generation && isAlive(unit) {
		return unit
	}
	return nil
}

// unitOf returns the unit with this ordinal and UID, or nil.
func (s *Snapshot) unitOf(peer state.Peer) *state.Unit {
	if unit := s.Units[peer.Ordinal]; unit != nil && unit.Peer() == peer {
		return unit
	}
	return nil
}

// requestPostTeardown gives the request to the chosen unit. If the hook is no longer needed, the unit still gets a
// write, so that another controller's request cannot arrive later.
func (s *Snapshot) requestPostTeardown(dead *state.Unit) []Action {
	chosen := s.chosenForPostTeardown(dead)
	request := &state.PostTeardownRequest{
		ID:       chosen.Generation + 1,
		Departed: dead.Peer(),
		Reason:   dead.Spec.Teardown.Reason,
		Forced:   dead.Forced() || len(dead.Status.Skipped) > 0,
		State:    dead.Status.State,
	}
	return []Action{editUnit(chosen, "ask it to run post-teardown for "+dead.UnitName(), func(u *state.Unit) { u.Spec.PostTeardown = request })}
}

// followPostTeardown records the outcome of the unit's post-teardown in the dead unit. It withdraws a request that is
// no longer needed, or that should move to another unit.
func (s *Snapshot) followPostTeardown(u *state.Unit) []Action {
	dead, progress := s.unitOf(u.Spec.PostTeardown.Departed), u.PostTeardownProgress()
	switch {
	case dead != nil && dead.AwaitsPostTeardown() && progress != nil && progress.Outcome != "":
		var by string
		if progress.Outcome == state.Skipped && u.Spec.Resolution != nil {
			by = u.Spec.Resolution.By
		}
		return []Action{recordPostTeardown(dead, progress.Outcome, by)}
	case dead == nil, !dead.AwaitsPostTeardown(), !s.needsPostTeardown(dead), s.shouldMovePostTeardown(u, dead):
		return []Action{editUnit(u, "withdraw its post-teardown", func(u *state.Unit) { u.Spec.PostTeardown = nil })}
	default:
		return nil
	}
}

// shouldMovePostTeardown reports whether another unit should be asked, because this one cannot run the hook or keeps
// failing it.
func (s *Snapshot) shouldMovePostTeardown(u, dead *state.Unit) bool {
	hasOther := slices.ContainsFunc(s.postTeardownCandidates(), func(other *state.Unit) bool { return other != u })
	if !hasOther || !s.canRunPostTeardown(u) {
		return hasOther
	}
	progress := u.PostTeardownProgress()
	awaitsRetry := progress != nil && progress.Hook != nil && progress.Hook.Error != "" && u.PendingResolution() == nil
	return awaitsRetry && progress.Hook.Failures >= failuresBeforeMove+dead.Spec.Teardown.PostTeardown.Moves
}

// isPostTeardownRunning reports whether an agent that responds has not yet ended an attempt at post-teardown.
func (s *Snapshot) isPostTeardownRunning() bool {
	return s.countUnits(func(u *state.Unit) bool {
		progress := u.Status.PostTeardown
		return progress != nil && progress.Hook != nil && progress.Hook.Error == "" && u.Busy() && s.isResponding(u)
	}) > 0
}

// awaitsPostTeardown reports whether the dead unit must stay, because its post-teardown is due, or may still run.
func (s *Snapshot) awaitsPostTeardown(dead *state.Unit) bool {
	if !isDead(dead) || dead.Spec.Teardown.PostTeardown == nil {
		return s.needsPostTeardown(dead)
	}
	return s.needsPostTeardown(dead) || s.unitAskedFor(dead) != nil || s.chosenForPostTeardown(dead) != nil || s.isPostTeardownRunning()
}

// unitAskedFor returns the unit that has the request to run post-teardown for the dead one, or nil.
func (s *Snapshot) unitAskedFor(dead *state.Unit) *state.Unit {
	return cmp.Or(s.unitsWhere(func(u *state.Unit) bool {
		return u.Spec.PostTeardown != nil && u.Spec.PostTeardown.Departed == dead.Peer()
	})...)
}

// postTeardownSkipOf returns an operator's request to skip the dead unit's post-teardown, or nil.
func postTeardownSkipOf(dead *state.Unit) *state.Resolution {
	if r := dead.PendingResolution(); r != nil && dead.AwaitsPostTeardown() && r.Hook == state.PostTeardown && r.Skip {
		return r
	}
	return nil
}

func recordPostTeardown(dead *state.Unit, outcome state.Outcome, by string) Action {
	skip := postTeardownSkipOf(dead)
	return editUnit(dead, fmt.Sprintf("record its post-teardown as %s", outcome), func(u *state.Unit) {
		u.Spec.Teardown.PostTeardown.Outcome, u.Spec.Teardown.PostTeardown.By = outcome, by
		if skip != nil {
			u.Spec.Resolution = nil // A dead unit has no agent to act on it.
		}
	})
}
