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
	call := invocation{event: event{hook: state.Stop}, attempt: 1, reason: state.ReasonRestart}
	loadErr := briefly(func(ctx context.Context) (err error) {
		call.hooks, err = u.hooks.load(ctx, unit)
		return err
	})
	transcript, stops := newTranscript(call, config.Log), loadErr == nil && call.hooks.handles(state.Stop)
	// If only this container restarts, no gate tells it to run "start" again.
	err = briefly(func(ctx context.Context) error {
		return u.ledger.amend(ctx, func(status *state.UnitStatus) {
			if status.Enter(state.StageRestart); stops {
				status.History.Record(transcript.attempt())
			}
		})
	})
	if !stops {
		return loadErr
	}
	if call.unit = u.ledger.unit.DeepCopy(); err != nil {
		// Nothing keeps the leadership from moving under a hook that is not recorded.
		call.unit.Spec.LeaderTerm = 0
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hasPeers := len(call.hooks.shape.Peers) > 0
	u.world.follow(ctx, hasPeers, "")
	err = briefly(func(ctx context.Context) (err error) {
		call.roster, err = u.roster(ctx)
		for err == nil && hasPeers && !u.world.knowsPeers() {
			select {
			case <-ctx.Done():
				err = ctx.Err()
			case <-u.world.changed:
			}
		}
		return err
	})
	if err != nil {
		config.Log.Warn("stop will not be told of the other units: " + err.Error())
		call.unit.Spec.LeaderTerm = 0
	}

	session := u.newSession(call, transcript)
	u.execute(ctx, call, session, transcript, func(bool) {})
	_ = briefly(func(ctx context.Context) error {
		return u.ledger.amend(ctx, func(status *state.UnitStatus) {
			status.History.Record(transcript.attempt())
			if session.ApplyStatus(status); transcript.attempt().Outcome == state.Succeeded {
				session.ApplyWrites(status)
			}
		})
	})
	return nil
}
