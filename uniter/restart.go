package uniter

import (
	"context"
	"time"

	"github.com/juju/errors"

	"winddown.dev/winddown/state"
)

// restartPatience is how much of the grace period one request may use up.
const restartPatience = time.Second

// StopForRestart runs "stop", once, for an alive unit whose pod is going away.
// The unit's Uniter must have stopped. The hook runs even if the API server is
// out of reach, and is never recorded as part of a teardown.
func StopForRestart(ctx context.Context, config Config, unit *state.Unit) error {
	u, err := newUniter(config, unit)
	if err != nil {
		return err
	}
	briefly := func(request func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, restartPatience)
		defer cancel()
		return request(ctx)
	}

	if err := briefly(u.ledger.reread); errors.Is(err, errSuperseded) {
		return nil
	}
	unit = u.ledger.unit
	if unit.Spec.Life != state.Alive || unit.Status.Stage == state.StageSetup {
		return nil
	}
	// If only this container restarts, no gate tells it to run "start" again.
	_ = briefly(func(ctx context.Context) error {
		return u.ledger.amend(ctx, func(status *state.UnitStatus) { status.Enter(state.StageRestart) })
	})

	call := invocation{unit: unit, hook: state.Stop, attempt: 1, reason: state.ReasonRestart}
	err = briefly(func(ctx context.Context) (err error) {
		call.hooks, err = u.hooks.load(ctx, unit)
		return err
	})
	if err != nil || !call.hooks.handles(state.Stop) {
		return err
	}
	err = briefly(func(ctx context.Context) (err error) {
		call.roster, err = u.roster(ctx)
		return err
	})
	if err != nil {
		config.Log.Warn("stop will not be told the planned units or survivors: " + err.Error())
	}
	transcript := newTranscript(call, config.Log)
	u.execute(ctx, call, transcript, func() {})
	_ = briefly(func(ctx context.Context) error {
		return u.ledger.amend(ctx, func(status *state.UnitStatus) { status.History.Record(transcript.attempt()) })
	})
	return nil
}
