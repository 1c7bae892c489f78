package uniter

import (
	"context"
	"log/slog"
	"time"

	"github.com/juju/errors"
	"gopkg.in/tomb.v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/reaper"
	"winddown.dev/winddown/lifeflag"
	"winddown.dev/winddown/state"
)

// Config is what a Uniter needs.
type Config struct {
	// Pod is the pod that the uniter runs in.
	Pod     types.UID
	Store   *state.Store
	Watcher *lifeflag.Watcher
	Probe   *Probe
	Reaper  *reaper.Reaper
	Metrics *Metrics
	Log     *slog.Logger
	// HooksDir is where hook revisions are unpacked.
	HooksDir string
	// Environment is what hooks inherit.
	Environment []string
}

func (c Config) validate() error {
	if c.Pod == "" || c.HooksDir == "" || c.Store == nil || c.Watcher == nil ||
		c.Probe == nil || c.Reaper == nil || c.Metrics == nil || c.Log == nil {
		return errors.NotValidf("an incomplete uniter configuration")
	}
	return nil
}

// Uniter is the worker that runs one unit's hooks. Killing it cuts a running
// hook short.
type Uniter struct {
	tomb   tomb.Tomb
	config Config
	ledger ledger
	hooks  hookLoader
}

// New starts a Uniter for the unit.
func New(config Config, unit *state.Unit) (*Uniter, error) {
	u, err := newUniter(config, unit)
	if err != nil {
		return nil, err
	}
	u.tomb.Go(func() error { return u.loop(u.tomb.Context(context.Background())) })
	return u, nil
}

func newUniter(config Config, unit *state.Unit) (*Uniter, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return &Uniter{
		config: config,
		ledger: ledger{units: config.Store.Units(unit.Namespace), pod: config.Pod, unit: unit, log: config.Log},
		hooks:  hookLoader{store: config.Store, dir: config.HooksDir},
	}, nil
}

// Kill asks the worker to stop.
func (u *Uniter) Kill() { u.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (u *Uniter) Wait() error { return u.tomb.Wait() }

func (u *Uniter) loop(ctx context.Context) error {
	var pause backoff
	for ctx.Err() == nil {
		switch err := u.step(ctx); {
		case err == nil:
			pause.reset()
		case errors.Is(err, errSuperseded):
			return err
		case apierrors.IsConflict(err) || ctx.Err() != nil:
			// The ledger has caught up, and the step may no longer be right.
		default:
			pause.sleep(ctx, u.config.Log, err)
		}
	}
	return nil
}

func (u *Uniter) step(ctx context.Context) error {
	sighting := u.config.Watcher.Latest()
	refusedAt, probeChanged := u.config.Probe.refusal()
	if err := u.ledger.catchUp(ctx, sighting.Unit); err != nil {
		return err
	}
	hooks, err := u.hooks.load(ctx, u.ledger.unit)
	if err != nil {
		return err
	}

	switch step := resolve(situation{u.ledger.unit, hooks, refusedAt, time.Now()}).(type) {
	case record:
		u.announce(step.status)
		return u.ledger.swap(ctx, step.status)
	case run:
		return u.runHook(ctx, hooks, step.hook)
	case await:
		var due <-chan time.Time
		if !step.until.IsZero() {
			due = time.After(time.Until(step.until))
		}
		select {
		case <-ctx.Done():
		case <-sighting.Outdated:
		case <-probeChanged:
		case <-due:
		}
	}
	return nil
}

// announce logs what is new in a status.
func (u *Uniter) announce(next state.UnitStatus) {
	log, last := u.config.Log, u.ledger.unit.Status
	if next.Problem != last.Problem && next.Problem != "" {
		log.Error("cannot use the hooks: " + next.Problem)
	}
	if next.Warning != last.Warning && next.Warning != "" {
		log.Warn(next.Warning)
	}
	if r := u.ledger.unit.PendingResolution(); r != nil && next.Resolved == r.ID {
		attempt := next.History.Attempts[len(next.History.Attempts)-1]
		log.Warn(attempt.Summary(), "hook", r.Hook, "run", attempt.ID)
	}
	switch {
	case next.TeardownComplete:
		log.Info("teardown complete")
	case next.Stage == state.StageTeardown && last.Stage != next.Stage:
		log.Info("drained: starting the teardown")
	}
}
