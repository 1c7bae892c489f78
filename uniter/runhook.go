package uniter

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

// progressRate bounds what a chatty hook costs etcd, in bytes a second. Every
// write stores the whole Unit again, so a large one is written less often.
const progressRate = 16 << 10

// runHook records that the hook has started, runs it, and records how it ended.
// The first write is a compare-and-swap, so no hook starts from a stale view.
func (u *Uniter) runHook(ctx context.Context, hooks hookSet, hook state.Hook) error {
	call := invocation{unit: u.ledger.unit, hooks: hooks, hook: hook}
	switch spec := call.unit.Spec; {
	case spec.Teardown != nil:
		call.reason, call.roster = spec.Teardown.Reason, spec.Teardown.Roster
	case hook == state.PreTeardown:
		call.reason, call.roster = spec.Check.Reason, spec.Check.Roster
	default:
		var err error
		if call.roster, err = u.roster(ctx); err != nil {
			return err
		}
	}

	status := *call.unit.Status.DeepCopy()
	current := nextRun(lastRun(&status, hook), hook)
	call.attempt = current.Attempt
	transcript := newTranscript(call, u.config.Log)
	note := func(status *state.UnitStatus) {
		current.LastOutput = cmp.Or(transcript.lastLine(), current.LastOutput)
		setRun(status, current)
		status.History.Record(transcript.attempt())
	}
	note(&status)
	if err := u.ledger.swap(ctx, status); err != nil {
		return err
	}

	running, stop := u.untilPreempted(ctx, call)
	u.execute(running, call, transcript, u.reporter(ctx, transcript, note))
	stop()

	ended := transcript.attempt()
	if ended.Outcome == state.Failed {
		current.Failures++
		current.Error, current.LastOutput = ended.Error, transcript.lastLine()
		current.RetryAt = &metav1.MicroTime{Time: time.Now().Add(retryDelay(current.Failures))}
	}
	return u.ledger.insist(ctx, func(status *state.UnitStatus) {
		if note(status); ended.Outcome == state.Succeeded {
			finish(status, hook)
		}
	})
}

// nextRun keeps the last attempt's last line until this one prints its own.
func nextRun(last *state.HookRun, hook state.Hook) state.HookRun {
	next := state.HookRun{Name: hook, Attempt: 1, StartedAt: metav1.Now()}
	if last != nil {
		next.Attempt, next.Failures, next.LastOutput = last.Attempt+1, last.Failures, last.LastOutput
	}
	return next
}

// reporter returns a function that records new output, when it is time to.
func (u *Uniter) reporter(ctx context.Context, transcript *transcript, note func(*state.UnitStatus)) func() {
	var reported int64
	var due time.Time
	return func() {
		printed := transcript.printed()
		if printed == reported || time.Now().Before(due) {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if u.ledger.amend(ctx, note) == nil {
			reported = printed
		}
		due = time.Now().Add(time.Duration(u.ledger.unit.Status.History.EncodedSize()) * time.Second / progressRate)
	}
}

// untilPreempted returns a context that ends when the hook should be cut short.
func (u *Uniter) untilPreempted(ctx context.Context, call invocation) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for sighting := u.config.Watcher.Latest(); !preempts(sighting.Unit, call); sighting = u.config.Watcher.Latest() {
			select {
			case <-ctx.Done():
				return
			case <-sighting.Outdated:
			}
		}
	}()
	return ctx, cancel
}

// roster reads who stays and who leaves, for an alive unit's hook. Keeping it in
// every Unit instead would cost a write to each whenever one came or went.
func (u *Uniter) roster(ctx context.Context) (state.Roster, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	unit := u.ledger.unit
	application, err := u.config.Store.Applications(unit.Namespace).Get(ctx, unit.Spec.Application)
	if apierrors.IsNotFound(err) {
		return state.Roster{}, nil
	} else if err != nil {
		return state.Roster{}, errors.Annotate(err, "cannot read the Application")
	}
	return application.Status.Roster, nil
}
