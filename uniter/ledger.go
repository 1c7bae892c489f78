package uniter

import (
	"context"
	"log/slog"
	"time"

	"github.com/juju/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"winddown.dev/winddown/state"
)

// errSuperseded means that this pod may no longer act as the unit.
const errSuperseded = errors.ConstError("this pod no longer acts as the unit")

const (
	requestTimeout = 10 * time.Second
	// lastChance is what a write of something that has already happened still gets
	// when the agent is on its way out.
	lastChance = 3 * time.Second
)

// ledger is the uniter's copy of its Unit. It takes versions only from replies,
// never from the watch, which can lag behind the uniter's own writes.
type ledger struct {
	units state.Collection[state.Unit, state.UnitList]
	pod   types.UID
	unit  *state.Unit
	log   *slog.Logger
	// read is false while unit is still the copy that the uniter was started with.
	read bool
}

// catchUp reads the Unit at first, and again when the watch has seen a newer spec.
func (l *ledger) catchUp(ctx context.Context, watched *state.Unit) error {
	if !l.read || watched != nil && watched.Generation > l.unit.Generation {
		return l.reread(ctx)
	}
	return nil
}

func (l *ledger) reread(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	unit, err := l.units.Get(ctx, l.unit.Name)
	switch {
	case apierrors.IsNotFound(err):
		return errSuperseded
	case err != nil:
		return errors.Annotate(err, "cannot read the Unit")
	case unit.UID != l.unit.UID || !unit.ActiveIn(l.pod):
		return errSuperseded
	}
	l.unit, l.read = unit, true
	return nil
}

// swap stores a status that was decided from the ledger's copy. If that was
// stale, swap reads the Unit again and returns a conflict.
func (l *ledger) swap(ctx context.Context, status state.UnitStatus) error {
	wanted := l.unit.DeepCopy()
	wanted.Status = status
	request, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := l.units.SwapStatus(request, l.unit, wanted)
	if err == nil {
		l.unit = stored
		return nil
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		if err := l.reread(ctx); err != nil {
			return err
		}
	}
	return errors.Annotate(err, "cannot record the unit's progress")
}

// amend makes a change that holds whatever else has changed. A reply can be
// lost, so making the change twice must be the same as making it once.
func (l *ledger) amend(ctx context.Context, change func(*state.UnitStatus)) error {
	for {
		status := l.unit.Status.DeepCopy()
		change(status)
		if err := l.swap(ctx, *status); !apierrors.IsConflict(err) {
			return err
		}
	}
}

// insist amends until it succeeds. It records what has already happened, so it
// keeps trying for a moment even after the context has ended.
func (l *ledger) insist(ctx context.Context, change func(*state.UnitStatus)) error {
	var pause backoff
	for ctx.Err() == nil {
		err := l.amend(ctx, change)
		if err == nil || errors.Is(err, errSuperseded) {
			return err
		}
		pause.sleep(ctx, l.log, err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastChance)
	defer cancel()
	return l.amend(ctx, change)
}

// backoff spaces out requests that keep failing.
type backoff struct {
	delay time.Duration
	said  string
}

func (b *backoff) reset() { *b = backoff{} }

// sleep logs the error, unless it is the same as the last, and pauses.
func (b *backoff) sleep(ctx context.Context, log *slog.Logger, err error) {
	if ctx.Err() != nil {
		return
	}
	if err.Error() != b.said {
		b.said = err.Error()
		log.Warn("will try again: " + b.said)
	}
	b.delay = min(max(2*b.delay, 50*time.Millisecond), 5*time.Second)
	select {
	case <-ctx.Done():
	case <-time.After(wait.Jitter(b.delay, 0.25)):
	}
}
