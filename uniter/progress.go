package uniter

import (
	"slices"

	"winddown.dev/winddown/state"
)

// The functions in this file change a status. pre-teardown has a place of its own
// there, because it comes and goes beside whatever stage the unit is in.

// lastRun returns the unfinished run of the hook, or nil.
func lastRun(status *state.UnitStatus, hook state.Hook) *state.HookRun {
	run := status.Hook
	if hook == state.PreTeardown && status.Check != nil {
		run = status.Check.Hook
	}
	if run == nil || run.Name != hook {
		return nil
	}
	return run
}

func setRun(status *state.UnitStatus, run state.HookRun) {
	if run.Name != state.PreTeardown {
		status.Hook = &run
	} else if status.Check != nil {
		status.Check.Hook = &run
	}
}

// finish notes that a hook never needs to run again in this stage.
func finish(status *state.UnitStatus, hook state.Hook) {
	if hook != state.PreTeardown {
		if status.Hook = nil; !slices.Contains(status.Finished, hook) {
			status.Finished = append(status.Finished, hook)
		}
	} else if status.Check != nil {
		status.Check.Hook, status.Check.Passed = nil, true
	}
}

// resolveHook retries or skips the hook that an operator saw, unless the unit
// has moved on since.
func resolveHook(status state.UnitStatus, resolution *state.Resolution) state.UnitStatus {
	status.Resolved = resolution.ID
	run, attempt := lastRun(&status, resolution.Hook), resolution.Attempt()
	switch {
	case run == nil || status.Stage != resolution.Stage:
		attempt.Error = "the unit had already moved on"
	case !resolution.Skip:
		run.RetryAt = nil
	default:
		if finish(&status, resolution.Hook); status.Stage == state.StageTeardown {
			status.Skipped = append(status.Skipped, resolution.Hook)
		}
	}
	status.History.Record(attempt)
	return status
}

// openCheck forgets the answer to an earlier check.
func openCheck(status state.UnitStatus, check *state.Check) state.UnitStatus {
	if status.Check = nil; check != nil {
		status.Check = &state.CheckStatus{ID: check.ID}
	}
	return status
}

func checkID(check *state.Check) int64 {
	if check == nil {
		return 0
	}
	return check.ID
}

func answerID(answer *state.CheckStatus) int64 {
	if answer == nil {
		return 0
	}
	return answer.ID
}

// preempts reports whether a newer version of the Unit has no more use for a
// running hook: an operator has skipped it, or its check has been withdrawn.
func preempts(newer *state.Unit, call invocation) bool {
	if newer == nil || newer.UID != call.unit.UID || newer.Generation <= call.unit.Generation {
		return false
	}
	resolution := newer.PendingResolution()
	skipped := resolution != nil && resolution.ID != call.unit.Status.Resolved &&
		resolution.Skip && resolution.Hook == call.hook && resolution.Stage == call.unit.Status.Stage
	return skipped || call.hook == state.PreTeardown && checkID(newer.Spec.Check) != checkID(call.unit.Spec.Check)
}
