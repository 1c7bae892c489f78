package state

import "fmt"

// Activity says what the unit's agent last recorded that it was doing. It is
// empty for an alive unit with nothing to do.
func (u *Unit) Activity() string {
	status := u.Status
	hook := u.CurrentHook()
	switch {
	case u.Spec.Released:
		return "being released"
	case u.Finished() && u.Started() && !status.TeardownComplete:
		return "forced out"
	case u.Finished():
		return "torn down"
	case status.Problem != "":
		return "cannot use its hooks: " + status.Problem
	case status.AwaitedPebble != "" && status.Action == nil:
		return fmt.Sprintf("waiting for Pebble in container %q", status.AwaitedPebble)
	case hook != nil && hook.Error != "":
		failure := fmt.Sprintf("hook %q failed (%s) on attempt %d, and will be retried", hook.Name, hook.Error, hook.Attempt)
		if hook.LastOutput != "" {
			failure += "; it said: " + hook.LastOutput
		}
		return failure
	case hook != nil && hook.Attempt > 1:
		return fmt.Sprintf("running hook %q, attempt %d", hook.Name, hook.Attempt)
	case hook != nil:
		return fmt.Sprintf("running hook %q", hook.Name)
	case status.Stage == StageTeardown:
		return "tearing down"
	case u.Spec.Life == Dying && u.Spec.Teardown.Handover:
		return "handing over the leadership"
	case u.Spec.Life == Dying:
		return "draining"
	case !status.Admitted && u.Spec.Adopted:
		return "waiting for its pod to restart with the agent"
	case !status.Admitted:
		return "waiting for its pod"
	case u.Spec.Check.IsRefresh(), status.Stage == StageRefresh, status.Stage == StageIdle && !u.OnPinnedHooks():
		return "changing to new hooks"
	case status.Stage != StageIdle:
		return "starting"
	case u.Spec.Destroy != nil || u.Spec.Check != nil:
		return "waiting for its turn to be torn down"
	default:
		return ""
	}
}

// OnPinnedHooks reports whether the agent has loaded the hooks that the unit pins.
func (u *Unit) OnPinnedHooks() bool {
	return u.Status.Hooks != nil && *u.Status.Hooks == u.Spec.Hooks
}
