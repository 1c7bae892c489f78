package provisioner

import (
	"context"
	"log/slog"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"
	"gopkg.in/tomb.v2"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"winddown.dev/winddown/state"
)

const (
	// maxActions bounds how far a worker goes on one snapshot.
	maxActions = 256
	// maxWrites bounds one application's concurrent writes.
	maxWrites = 16
	// passTimeout bounds one round of reads and writes, never a wait for a hook.
	passTimeout = time.Minute

	firstRetry = 5 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// applicationWorker carries out the plans of one application, one at a time.
type applicationWorker struct {
	tomb    tomb.Tomb
	reader  reader
	changed <-chan struct{}
	herald  herald
	metrics *metrics
	log     *slog.Logger
	// deadline is when the passing of time alone will next make work, if ever.
	deadline time.Time
}

func (w *applicationWorker) Kill()       { w.tomb.Kill(nil) }
func (w *applicationWorker) Wait() error { return w.tomb.Wait() }

func (w *applicationWorker) loop() error {
	ctx := w.tomb.Context(context.Background())
	defer w.metrics.forget(w.reader.key)
	var pause time.Duration
	// After a write or a failure, the caches may not show what there is to do.
	for trustCaches := false; ctx.Err() == nil; {
		began := time.Now()
		acted, err := w.pass(ctx, trustCaches)
		if ctx.Err() == nil {
			w.metrics.observePass(time.Since(began), err)
		}
		trustCaches = !acted && err == nil

		var retry <-chan time.Time
		switch {
		case err != nil:
			pause = min(max(2*pause, firstRetry), lastRetry)
			retry = time.After(pause)
			if !isStale(err) && ctx.Err() == nil {
				w.log.Error(err.Error())
				// Publishing a failure is itself a change, which must not hurry the retry.
				select {
				case <-ctx.Done():
				case <-time.After(min(pause, time.Second)):
				}
			}
		case acted:
			pause = 0
			continue
		default:
			if pause = 0; !w.deadline.IsZero() {
				retry = time.After(time.Until(w.deadline))
			}
		}
		select {
		case <-ctx.Done():
		case <-w.changed:
		case <-retry:
		}
	}
	return nil
}

// pass carries out one plan or, if there is none, publishes the status.
func (w *applicationWorker) pass(ctx context.Context, trustCaches bool) (acted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if trustCaches {
		if s, whole := w.reader.cached(); whole && s.quiet() {
			w.herald.saw(s)
			return false, w.publish(ctx, s, nil)
		}
	}
	s, err := w.reader.live(ctx)
	if err != nil {
		return false, err
	}
	w.herald.saw(s)
	actions := plan(s)
	if len(actions) == 0 {
		return false, w.publish(ctx, s, nil)
	}
	if err := w.reader.confirm(ctx, s); err != nil {
		return false, err
	}
	if err = w.apply(ctx, s, actions[:min(len(actions), maxActions)]); err != nil && !isStale(err) {
		// The failure that matters is the first.
		_ = w.publish(ctx, s, err)
	}
	if _, ok := actions[0].(patchTemplate); ok && err == nil {
		return true, w.reader.noteRendering(ctx)
	}
	return true, err
}

// quiet reports whether a cached snapshot can be believed. It cannot if it calls
// for an action, or would tell someone who waits that their wait is over.
func (s *snapshot) quiet() bool {
	if !s.app.Observed() || s.adopting() || len(plan(s)) > 0 {
		return false
	}
	status := s.status(nil)
	becomesReady := meta.IsStatusConditionTrue(status.Conditions, string(state.Ready)) && !s.app.Is(state.Ready)
	return !becomesReady && status.Roster == s.app.Status.Roster
}

// apply tries every action, so that one which fails holds up no other.
func (w *applicationWorker) apply(ctx context.Context, s *snapshot, actions []action) error {
	var group errgroup.Group
	group.SetLimit(maxWrites)
	for _, action := range actions {
		group.Go(func() error {
			err := action.apply(ctx, w.reader.api, s.key)
			w.metrics.observe(action, err)
			if err != nil {
				return errors.Annotatef(err, "cannot %v", action)
			}
			w.log.Info(action.String())
			w.herald.acted(s, action)
			return nil
		})
	}
	return group.Wait()
}

func (w *applicationWorker) publish(ctx context.Context, s *snapshot, failure error) error {
	if w.deadline = s.nextDeadline(); s.app == nil {
		return nil
	}
	wanted := s.app.DeepCopy()
	if wanted.Status = s.status(failure); equality.Semantic.DeepEqual(wanted.Status, s.app.Status) {
		return nil
	}
	_, err := w.reader.api.store.Applications(s.key.Namespace).SwapStatus(ctx, s.app, wanted)
	return errors.Annotate(err, "cannot write the Application's status")
}

// isStale reports whether a write failed only because its object had changed.
func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
