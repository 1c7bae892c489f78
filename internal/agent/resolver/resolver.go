package resolver

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"winddown.dev/winddown/state"
)

// Step is what the agent does next: [WriteStatus], [RunHook], [Wait] or [StartWorkload].
type Step interface{ isStep() }

type (
	// WriteStatus tells the agent to store a new status in the Unit.
	WriteStatus struct{ Status state.UnitStatus }
	// RunHook tells the agent to make one attempt at the event's hook.
	RunHook struct{ Event Event }
	// Wait tells the agent to do nothing until its input changes, or until the given
	// time if that is not zero.
	Wait struct{ Until time.Time }
	// StartWorkload tells a uniter that runs before the workload that it has nothing left to do.
	StartWorkload struct{}
)

func (WriteStatus) isStep()   {}
func (RunHook) isStep()       {}
func (Wait) isStep()          {}
func (StartWorkload) isStep() {}

// hookReloadInterval is how often the agent loads the hook files again while they are
// unusable, or may change without notice.
const hookReloadInterval = 5 * time.Second

// Next returns the unit's next step. It does not change its input.
func Next(in Input) Step {
	stored := &in.Unit.Status
	// The methods of Input edit the Unit's status, so give them a copy.
	in.Unit = in.Unit.DeepCopy()
	status := in.Unit.Status
	in.Hooks.related = in.relatedEndpoints()
	dying := in.Unit.Spec.Life != state.Alive

	switch {
	case status.Pod == "":
		// The init container admitted this pod under an earlier Unit, which has been lost.
		status.Admitted, status.Pod = true, in.Unit.Spec.AdoptedPod
		status.RestartAwarePod = status.Pod
		status.Enter(state.StageIdle)
		return WriteStatus{status}
	case status.AwaitsInstall != in.awaitsInstall():
		status.AwaitsInstall = !status.AwaitsInstall
		return WriteStatus{status}
	case in.BeforeWorkload && !status.AwaitsInstall:
		return StartWorkload{}
	case !in.Hooks.areRecordedIn(&status):
		status.RunsUpdateStatus = in.runsUpdateStatus()
		return WriteStatus{recordLoadedHooks(status, in.Hooks)}
	case status.RunsUpdateStatus != in.runsUpdateStatus():
		status.RunsUpdateStatus = !status.RunsUpdateStatus
		return WriteStatus{status}
	case in.Unit.PendingResolution() != nil:
		return WriteStatus{applyResolution(status, in.Unit.PendingResolution())}
	case in.Unit.Busy():
		// The status shows a running hook, which must have ended with the previous agent.
		// Record that, because the controller does not move the leadership while a hook runs.
		status.History.Close()
		return WriteStatus{status}
	case requestedCheckID(in.Unit.Spec.Check) != recordedCheckID(status.Check):
		return WriteStatus{resetCheck(status, in.Unit.Spec.Check)}
	case in.Hooks.Unreadable, dying && in.Hooks.Problem != "":
		// A hook that has no file counts as done, which is safe only if the files are as
		// their author intended. Until its drain delay has passed, a dying unit can still
		// be given a fixed hook revision.
		return Wait{in.Now.Add(hookReloadInterval)}
	case dying && status.Stage != state.StageTeardown:
		return in.startTeardown(status)
	}

	in.keepRequiredRelations()
	in.advanceWithoutHooks()
	_, hasEvent := in.nextEvent()
	in.Unit.Status.AwaitedUnit = in.awaitedUnit()
	if !hasEvent && status.Stage != state.StageIdle && in.Unit.Status.AwaitedUnit == "" {
		in.Unit.Status = endStage(in.Unit.Status)
		in.advanceWithoutHooks()
	}
	candidates := in.runnableEvents()
	// The semantic comparison takes several times as long, and a status that was not edited needs none.
	if !reflect.DeepEqual(&in.Unit.Status, stored) && !equality.Semantic.DeepEqual(&in.Unit.Status, stored) {
		return WriteStatus{in.Unit.Status}
	}
	return in.runFirstDue(candidates)
}

// runnableEvents returns the events whose hooks may run, most urgent first. It also
// records in the status what blocks an event: a Pebble that is not ready, or a required
// hook whose file is missing.
func (in *Input) runnableEvents() []Event {
	status := &in.Unit.Status
	status.AwaitedPebble, status.MissingHook = "", ""

	var events []Event
	addUnlessBlocked := func(event Event) {
		if container := in.awaitedPebble(event); container != "" {
			status.AwaitedPebble = container
		} else {
			events = append(events, event)
		}
	}
	if event, ok := in.nextEvent(); ok && (status.AwaitedUnit == "" || event.Slot == ReactionSlot) {
		if in.Hooks.Has(event.Hook) {
			addUnlessBlocked(event)
		} else {
			in.recordMissingHook(event)
		}
	}
	// A check (pre-teardown or pre-refresh) comes second, so that it blocks no other hook.
	// It does run while another hook waits for a retry. Otherwise a unit whose start-up
	// keeps failing could never be removed.
	if status.Check != nil && !status.Check.Passed {
		addUnlessBlocked(Event{Slot: CheckSlot, Hook: in.Unit.Spec.Check.Hook()})
	}
	if event, due := in.postTeardownEvent(); due {
		addUnlessBlocked(event)
	}
	// A restart hook runs between those retries too, so that such a unit can be evicted.
	if event, due := in.restartEvent(); due {
		addUnlessBlocked(event)
	}

	// An action comes first, because a user is waiting for it and may be using it to fix a
	// stuck hook. Only while the unit starts up does it come last.
	action, ok := in.nextAction()
	switch {
	case !ok:
		return events
	case status.Stage == state.StageSetup || status.Stage == state.StageRestart:
		return append(events, action)
	default:
		return slices.Insert(events, 0, action)
	}
}

// awaitedPebble returns a container whose Pebble must be ready before the event's hook
// runs, or "". A check, pre-restart or a dying unit does not wait for a Pebble that has never been
// ready, because that container may never be able to start.
func (in *Input) awaitedPebble(event Event) string {
	leaving := event.Slot == CheckSlot || event.Hook == state.PreRestart || in.Unit.Spec.Life != state.Alive
	for _, pebble := range in.Pebbles {
		_, wasReady := in.Unit.Status.Seen.Pebble[pebble.Container]
		mustWait := !leaving || wasReady || in.Unit.Spec.Adopted
		if pebble.Boot == "" && mustWait {
			return pebble.Container
		}
	}
	return ""
}

// runFirstDue runs the first candidate that is not waiting for a retry, or else update-status.
// If nothing is due, it waits until the earliest time at which there may be something to do.
func (in *Input) runFirstDue(candidates []Event) Step {
	status := &in.Unit.Status
	until := in.Remote.NextSecretEventAt
	wakeBy := func(at time.Time) {
		if until.IsZero() || at.Before(until) {
			until = at
		}
	}
	// A hook path may be a mounted volume, whose files change without any notification.
	dependsOnFiles := status.Check != nil || status.Restart != nil || status.PostTeardown != nil || status.MissingHook != ""
	if in.Hooks.Problem != "" || (in.Hooks.Source.Path != "" && dependsOnFiles) {
		wakeBy(in.Now.Add(hookReloadInterval))
	}
	for _, event := range candidates {
		run := unfinishedRun(status, event)
		if run == nil || run.RetryAt == nil || !in.Now.Before(run.RetryAt.Time) {
			return RunHook{event}
		}
		wakeBy(run.RetryAt.Time)
	}
	if at, mayRun := in.updateStatusAt(); mayRun && len(candidates) == 0 && status.AwaitedPebble == "" {
		event := Event{Slot: ReactionSlot, Hook: state.UpdateStatus}
		if in.Now.Before(at) {
			wakeBy(at)
		} else if in.awaitedPebble(event) == "" {
			return RunHook{event}
		}
	}
	return Wait{until}
}

// recordLoadedHooks describes the loaded hooks in the status. If they replace other hooks,
// it starts a refresh. In setup and teardown it instead makes a failed hook due at once,
// because the new hooks may fix the failure.
func recordLoadedHooks(status state.UnitStatus, loaded Hooks) state.UnitStatus {
	if status.Hooks != nil && *status.Hooks != loaded.Source {
		for _, slot := range []HookSlot{RestartSlot, PostTeardownSlot} {
			slot.set(&status, slot.get(&status).WithoutFailures())
		}
		switch status.Stage {
		case state.StageIdle, state.StageRefresh:
			status.Enter(state.StageRefresh)
			status.Refreshing = true
		case state.StageRestart:
			status.Enter(state.StageRestart)
			status.Refreshing = true
		default:
			status.Hook, status.Reaction = status.Hook.WithoutFailures(), status.Reaction.WithoutFailures()
		}
	}
	status.Hooks = &loaded.Source
	status.DepartureHooks, status.RestartHooks = loaded.departureHooks(), loaded.restartHooks(status.RestartHooks)
	status.HasPostTeardown = loaded.hasPostTeardown(status.HasPostTeardown)
	status.Problem, status.Warning, status.Misspelt = loaded.Problem, loaded.Warning, loaded.Misspelt
	return status
}

// startTeardown moves a dying unit into the teardown stage. It first waits until the
// readiness probe has failed, the unit has handed over any leadership, and the drain delay
// has given clients time to move to other pods.
func (in *Input) startTeardown(status state.UnitStatus) Step {
	if in.ProbeFailedAt.IsZero() {
		return Wait{}
	}
	teardown := in.Unit.Spec.Teardown
	if teardown.Handover {
		return Wait{}
	}
	drainDelayEnd := in.ProbeFailedAt.Add(teardown.DrainDelay.Duration)
	if in.Now.Before(drainDelayEnd) {
		return Wait{drainDelayEnd}
	}
	if run := status.Reaction; run != nil && run.Failures > 0 {
		if _, isPebbleReady := run.Name.Is(state.PebbleReady); isPebbleReady {
			// Drop a failing pebble-ready, like any failing start-up hook. Unless it is
			// marked as seen, it would run again ahead of the teardown hooks.
			markSeen(&status, reactionOf(run))
		}
	}
	status.Enter(state.StageTeardown)
	status.Restart = nil // The unit will not serve again, so there is nothing to undo.
	status.PostTeardown = nil
	return WriteStatus{status}
}

// endStage returns the status that follows once a stage has no hook left to run.
func endStage(status state.UnitStatus) state.UnitStatus {
	switch {
	case status.Stage == state.StageTeardown:
		status.Hook = nil
		status.TeardownComplete = true
	case status.Stage == state.StageRestart && status.Refreshing:
		// The restart has already run upgrade-charm and config-changed, so only
		// post-refresh is left of the refresh.
		status.Enter(state.StageRefresh)
		status.Finished = []state.Hook{state.ConfigChanged}
	default:
		status.Enter(state.StageIdle)
		status.Refreshing = false
	}
	return status
}
