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
	case !s.hooks.reportedIn(status):
		return record{switchHooks(status, s.hooks)}
	case dying && status.Stage != state.StageTeardown:
		return drain(s, status)
	case s.hooks.missing, dying && s.hooks.problem != "":
		// A hook that is absent counts as done, which is safe only if the
		// folder is as its author meant it.
		return await{s.now.Add(recheckHooks)}
	}

	if hook, ok := nextHook(s.unit, s.hooks); ok {
		if last := status.Hook; last != nil && last.Name == hook && last.RetryAt != nil && s.now.Before(last.RetryAt.Time) {
			return await{last.RetryAt.Time}
		}
		return run{hook}
	}
	return endStage(s, status)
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

func endStage(s situation, status state.UnitStatus) step {
	switch {
	case status.Stage == state.StageTeardown && !status.TeardownComplete:
		status.Hook, status.TeardownComplete = nil, true
		return record{status}
	case status.Stage != state.StageTeardown && status.Stage != state.StageIdle:
		status.Enter(state.StageIdle)
		return record{status}
	case s.hooks.problem != "":
		return await{s.now.Add(recheckHooks)}
	default:
		return await{}
	}
}

// retryDelay returns the pause after a hook's nth failure: 1 s, doubling up to 5
// minutes. Jitter only shortens it, so units that failed together drift apart.
func retryDelay(failures int32) time.Duration {
	delay := min(time.Second<<min(failures-1, 10), 5*time.Minute)
	return delay - rand.N(delay/10)
}
