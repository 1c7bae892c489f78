package uniter

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"winddown.dev/winddown/internal/agent/hookdir"
	"winddown.dev/winddown/internal/agent/hooktool"
	"winddown.dev/winddown/internal/agent/resolver"
	"winddown.dev/winddown/internal/agent/runner"
	"winddown.dev/winddown/state"
)

const (
	// progressBytesPerSecond limits how much a hook that prints a lot makes etcd write. Every
	// status write stores the whole Unit again, so a larger Unit is written less often.
	progressBytesPerSecond = 16 << 10
	// progressWriteTimeout limits a write of a running hook's progress.
	progressWriteTimeout = 2 * time.Second
)

// runHook records that the hook has started, and runs it. How it ended is recorded by the next write.
//
// The first write is a compare-and-swap, so no hook starts from a stale Unit. The controller
// does not move the leadership between the first write and the last, so a hook that starts as
// the leader stays the leader.
func (u *Uniter) runHook(ctx context.Context, dir hookdir.Dir, event resolver.Event) error {
	run, err := u.newHookRun(ctx, dir, event)
	if err != nil {
		return err
	}
	started := run.call.Unit.Status.DeepCopy()
	run.recordProgress(started)
	if err := u.writer.update(ctx, *started); err != nil {
		return err
	}
	u.executeUntilPreempted(ctx, run, u.newProgressWriter(ctx, run))
	u.writer.postponeResult(run.end())
	return nil
}

// hookRun holds the parts of one attempt at a hook.
type hookRun struct {
	call       runner.Invocation
	attempt    *resolver.Attempt
	transcript *runner.Transcript
	session    *hooktool.Session
	writer     *statusWriter
}

func (u *Uniter) newHookRun(ctx context.Context, dir hookdir.Dir, event resolver.Event) (*hookRun, error) {
	call, err := u.newInvocation(ctx, dir, event)
	if err != nil {
		return nil, err
	}
	attempt := resolver.NewAttempt(call.Unit, event, time.Now())
	call.Attempt = attempt.Number()
	transcript := runner.NewTranscript(call, u.config.Log)
	return &hookRun{call, attempt, transcript, u.newToolSession(call, transcript), u.writer}, nil
}

// recordProgress puts the attempt, and the workload status that it has set, in the Unit's status.
func (r *hookRun) recordProgress(status *state.UnitStatus) {
	r.attempt.RecordProgress(status, r.transcript.HistoryEntry(), r.transcript.LastLine())
	r.apply(status, r.session.ApplyStatus)
}

// apply applies some of the hook's writes. It leaves out the application's data and status if the unit has lost the
// leadership, as it can during an update-status that was not recorded. The API server would refuse those.
func (r *hookRun) apply(status *state.UnitStatus, writes func(*state.UnitStatus)) {
	shared := status.Shared
	writes(status)
	if !r.writer.unit.Leads() {
		status.Shared = shared
	}
}

// executeUntilPreempted is [Uniter.execute] for a hook that an operator or the controller may interrupt.
func (u *Uniter) executeUntilPreempted(ctx context.Context, run *hookRun, onProgress runner.ProgressFunc) {
	ctx, cancel := u.cancelWhenPreempted(ctx, run.attempt)
	defer cancel()
	u.prepareWorkload(ctx, run.call)
	u.execute(ctx, run, onProgress)
	if run.call.Hook == state.UpdateStatus {
		u.updateStatus = newSchedule()
	}
}

// execute runs the hook's process, stores its secrets if it has succeeded, and puts the result
// in the transcript and the metrics.
func (u *Uniter) execute(ctx context.Context, run *hookRun, onProgress runner.ProgressFunc) {
	run.transcript.Begin()
	result := runner.Run(ctx, u.runnerConfig(), run.call, run.session, run.transcript, onProgress)
	changedSecrets := run.session.Secrets()
	if changedSecrets != nil && result.Outcome == state.Succeeded {
		result = u.commitSecrets(ctx, changedSecrets, result)
	}
	took := run.transcript.End(result)
	u.config.Metrics.observe(run.call.Hook, result.Outcome, took)
}

// end returns the record of how the attempt has ended and, if it has succeeded, of what it has written.
func (r *hookRun) end() hookResult {
	ended := r.transcript.HistoryEntry()
	if ended.Outcome == state.Failed {
		r.attempt.Fail(ended.Error, time.Now(), rand.Float64())
	}
	return hookResult{ended.ID, func(status *state.UnitStatus) {
		r.recordProgress(status)
		if ended.Outcome == state.Succeeded {
			r.apply(status, r.session.ApplyWrites)
		}
		r.attempt.RecordOutcome(status, ended, r.session.Result())
		r.session.ApplyReads(status)
	}}
}

func (u *Uniter) runnerConfig() runner.Config {
	return runner.Config{
		Reaper:       u.config.Reaper,
		ToolsDir:     u.config.ToolsDir,
		SocketsDir:   u.config.SocketsDir,
		PebbleSocket: u.config.Pebble.Socket(),
		Environment:  u.config.Environment,
	}
}

// newInvocation gathers what the hook is told. The teardown hooks and pre-teardown get the reason
// and the roster from the Unit's spec. Other hooks get the Application's current roster.
func (u *Uniter) newInvocation(ctx context.Context, dir hookdir.Dir, event resolver.Event) (runner.Invocation, error) {
	call := runner.Invocation{Event: event, Unit: u.writer.unit, Dir: dir}
	spec := &call.Unit.Spec
	rosterIsInSpec := spec.Teardown != nil || event.Hook == state.PreTeardown
	// A leader always reads the Application, to get the shared data that the previous leader wrote.
	if !rosterIsInSpec || call.Unit.Leads() {
		roster, err := u.readRoster(ctx)
		if err != nil {
			return call, err
		}
		call.Roster = roster
	}
	switch {
	case spec.Teardown != nil:
		call.Reason, call.Roster = spec.Teardown.Reason, spec.Teardown.Roster
	case event.Hook == state.PreTeardown:
		call.Reason, call.Roster = spec.Check.Reason, spec.Check.Roster
	case event.Slot == resolver.PostTeardownSlot:
		call.Reason = spec.PostTeardown.Reason
	case event.Slot == resolver.RestartSlot:
		call.Reason = call.Unit.Status.Restart.Reason
	}
	return call, ctx.Err()
}

// readRoster reads from the Application which units stay and which leave. Keeping the roster in
// every Unit instead would cost a write to each of them whenever one was added or removed.
func (u *Uniter) readRoster(ctx context.Context) (state.Roster, error) {
	application, err := u.remote.Application(ctx)
	if apierrors.IsNotFound(err) {
		return state.Roster{}, nil
	}
	if err != nil {
		return state.Roster{}, err
	}
	return application.Status.Roster, nil
}

// prepareWorkload prepares the services under Pebble for a teardown hook. That may start a
// service, so it is called only after the write that makes it certain that the hook will run.
func (u *Uniter) prepareWorkload(ctx context.Context, call runner.Invocation) {
	before := &call.Unit.Status
	if before.Stage != state.StageTeardown || before.AwaitsInstall || call.Slot == resolver.ActionSlot || call.Slot == resolver.CheckSlot {
		return
	}
	// After a container restart, pebble-ready runs ahead of the teardown hook that is to be
	// retried. That counts as a retry too, and status.hook then holds the teardown hook.
	isRetry := call.Attempt > 1 || before.Hook != nil
	u.config.Pebble.PrepareTeardownHook(ctx, isRetry)
}

// newToolSession returns the session that serves the hook tools during one attempt.
func (u *Uniter) newToolSession(call runner.Invocation, transcript *runner.Transcript) *hooktool.Session {
	return hooktool.NewSession(hooktool.Call{
		Attempt:     transcript.HistoryEntry().ID,
		Unit:        call.Unit,
		Hook:        call.Hook,
		Subject:     call.Subject,
		Peers:       call.Dir.Shape.Peers,
		Network:     u.config.Network,
		RemoteState: u.remote,
		Log:         transcript.LogToolMessage,
	})
}

// newProgressWriter returns a function that writes a running hook's progress to the Unit. It
// writes only if the hook has printed more or has set a status, and at a limited rate. A write
// that fails is tried again on a later call.
func (u *Uniter) newProgressWriter(ctx context.Context, run *hookRun) runner.ProgressFunc {
	var (
		bytesWritten  int64
		statusPending bool
		nextWriteAt   time.Time
	)
	return func(statusSet bool) {
		statusPending = statusPending || statusSet
		bytesPrinted := run.transcript.BytesPrinted()
		hasProgress := statusPending || bytesPrinted != bytesWritten
		if !hasProgress || time.Now().Before(nextWriteAt) {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, progressWriteTimeout)
		defer cancel()
		if err := u.writer.updateOnConflict(ctx, run.recordProgress); err == nil {
			bytesWritten = bytesPrinted
			statusPending = false
		}
		encoded, _ := json.Marshal(u.writer.unit.Status) // It was decoded from JSON, so it can be encoded.
		unitSize := len(encoded) + len(u.writer.unit.Spec.Config)
		nextWriteAt = time.Now().Add(time.Duration(unitSize) * time.Second / progressBytesPerSecond)
	}
}

// cancelWhenPreempted returns a context that ends when the watch delivers a Unit that calls for
// the running hook to be interrupted.
func (u *Uniter) cancelWhenPreempted(ctx context.Context, attempt *resolver.Attempt) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for {
			watched := u.config.Watcher.Latest()
			if attempt.IsPreemptedBy(watched.Unit) {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-watched.Outdated:
			}
		}
	}()
	return ctx, cancel
}
