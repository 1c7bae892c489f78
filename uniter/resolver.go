package uniter

import (
	"math/rand/v2"
	"slices"
	"time"

	"winddown.dev/winddown/state"
)

// A step is one of the types below.
type step interface{ isStep() }

type (
	// record stores a new status.
	record struct{ status state.UnitStatus }
	// run runs a hook.
	run struct{ hook state.Hook }
	// await does nothing until something changes, or until the time if it is set.
	await struct{ until time.Time }
)

func (record) isStep() {}
func (run) isStep()    {}
func (await) isStep()  {}

// situation is all that the next step depends on.
type situation struct {
	unit  *state.Unit
	hooks hookSet
	// refusedAt is when the kubelet was first told that the unit is dying.
	refusedAt time.Time
	now       time.Time
}

// recheckHooks is how often hooks that cannot be run are looked at again.
const recheckHooks = 5 * time.Second

// resolve returns the unit's next step. It does no I/O.
func resolve(s situation) step {
	status := *s.unit.Status.DeepCopy()
	dying := s.unit.Spec.Life != state.Alive

	switch {
	case status.Pod == "":
		// The pod passed the gate under a Unit that has been lost.
		status.Admitted, status.Pod = true, s.unit.Spec.AdoptedPod
		status.Enter(state.StageIdle)
		return record{status}
	case !s.hooks.reportedBy(s.unit):
		status.DepartureHooks = s.hooks.departureHooks(s.unit)
		return record{switchHooks(status, s.hooks)}
	case s.unit.PendingResolution() != nil:
		return record{resolveHook(status, s.unit.PendingResolution())}
	case checkID(s.unit.Spec.Check) != answerID(status.Check):
		return record{openCheck(status, s.unit.Spec.Check)}
	case s.hooks.missing, dying && s.hooks.problem != "":
		// A hook that is absent counts as done, which is safe only if the
		// folder is as its author meant it. Until it has drained, a dying unit
		// can still be given a better one.
		return await{s.now.Add(recheckHooks)}
	case dying && status.Stage != state.StageTeardown:
		return drain(s, status)
	case status.Check != nil && !status.Check.Passed && !s.hooks.handles(state.PreTeardown):
		finish(&status, state.PreTeardown)
		return record{status}
	}

	hook, pending := nextHook(s.unit, s.hooks)
	if !pending && status.Stage != state.StageIdle && !status.TeardownComplete {
		return record{endStage(status)}
	}
	// pre-teardown comes second, so that it holds up no other hook. It does run
	// while another waits for its retry, or a broken start-up could never leave.
	var candidates []state.Hook
	if pending {
		candidates = append(candidates, hook)
	}
	if status.Check != nil && !status.Check.Passed {
		candidates = append(candidates, state.PreTeardown)
	}
	return firstDue(s, candidates)
}

// firstDue runs the first hook that is not waiting for a retry, or else waits.
func firstDue(s situation, candidates []state.Hook) step {
	var wake time.Time
	if s.hooks.problem != "" {
		wake = s.now.Add(recheckHooks)
	}
	for _, hook := range candidates {
		last := lastRun(&s.unit.Status, hook)
		if last == nil || last.RetryAt == nil || !s.now.Before(last.RetryAt.Time) {
			return run{hook}
		}
		if wake.IsZero() || last.RetryAt.Time.Before(wake) {
			wake = last.RetryAt.Time
		}
	}
	return await{wake}
}

// switchHooks notes the hooks that are now loaded. New hooks may be the cure for
// a failure, so it is retried at once.
func switchHooks(status state.UnitStatus, hooks hookSet) state.UnitStatus {
	if status.Hooks != nil && *status.Hooks != hooks.source {
		switch status.Stage {
		case state.StageIdle, state.StageRefresh:
			status.Enter(state.StageRefresh)
		case state.StageRestart:
			status.Enter(state.StageRestart)
		default:
			status.Hook = status.Hook.Forgiven()
		}
	}
	status.Hooks, status.Problem, status.Warning = &hooks.source, hooks.problem, hooks.warning
	return status
}

// drain holds the teardown back until clients have had time to move away.
func drain(s situation, status state.UnitStatus) step {
	if s.refusedAt.IsZero() {
		return await{}
	}
	if drained := s.refusedAt.Add(s.unit.Spec.Teardown.DrainDelay.Duration); s.now.Before(drained) {
		return await{drained}
	}
	status.Enter(state.StageTeardown)
	return record{status}
}

// nextHook returns the first hook that exists, after the last that finished.
func nextHook(unit *state.Unit, hooks hookSet) (next state.Hook, ok bool) {
	for _, hook := range slices.Backward(unit.Status.Stage.Hooks(unit.StorageNames())) {
		if slices.Contains(unit.Status.Finished, hook) {
			break
		}
		if hooks.handles(hook) {
			next, ok = hook, true
		}
	}
	return next, ok
}

func endStage(status state.UnitStatus) state.UnitStatus {
	if status.Stage == state.StageTeardown {
		status.Hook, status.TeardownComplete = nil, true
	} else {
		status.Enter(state.StageIdle)
	}
	return status
}

// retryDelay returns the pause after a hook's nth failure: 1 s, doubling up to 5
// minutes. Jitter only shortens it, so units that failed together drift apart.
func retryDelay(failures int32) time.Duration {
	delay := min(time.Second<<min(failures-1, 10), 5*time.Minute)
	return delay - rand.N(delay/10)
}
