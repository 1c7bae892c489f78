package uniter

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

// progressInterval is how often a running hook's last line may be recorded.
const progressInterval = time.Second

// runHook records that the hook has started, runs it, and records how it ended.
// The first write is a compare-and-swap, so no hook starts from a stale view.
func (u *Uniter) runHook(ctx context.Context, hooks hookSet, hook state.Hook) error {
	call := invocation{unit: u.ledger.unit, hooks: hooks, hook: hook}
	if teardown := call.unit.Spec.Teardown; teardown != nil {
		call.reason, call.roster = teardown.Reason, teardown.Roster
	} else {
		var err error
		if call.roster, err = u.roster(ctx); err != nil {
			return err
		}
	}

	status := *call.unit.Status.DeepCopy()
	current := nextAttempt(status.Hook, hook)
	call.attempt, status.Hook = current.Attempt, &current
	if err := u.ledger.swap(ctx, status); err != nil {
		return err
	}

	result := u.execute(ctx, call, func(line string) {
		current.LastOutput = line
		// The next line, or the end of the hook, makes up for a lost write.
		ctx, cancel := context.WithTimeout(ctx, progressInterval)
		defer cancel()
		_ = u.ledger.amend(ctx, func(status *state.UnitStatus) { status.Hook = current.DeepCopy() })
	})
	switch result.outcome {
	case succeeded:
		return u.ledger.insist(ctx, func(status *state.UnitStatus) {
			if status.Hook = nil; !slices.Contains(status.Finished, hook) {
				status.Finished = append(status.Finished, hook)
			}
		})
	case failed:
		current.Failures++
		current.Error, current.LastOutput = message(result.err.Error()), result.lastLine
		current.RetryAt = &metav1.MicroTime{Time: time.Now().Add(retryDelay(current.Failures))}
		return u.ledger.insist(ctx, func(status *state.UnitStatus) { status.Hook = &current })
	default:
		return nil
	}
}

func nextAttempt(last *state.HookRun, hook state.Hook) state.HookRun {
	next := state.HookRun{Name: hook, Attempt: 1, StartedAt: metav1.Now()}
	if last != nil && last.Name == hook {
		next.Attempt, next.Failures, next.LastOutput = last.Attempt+1, last.Failures, last.LastOutput
	}
	return next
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
