package lifeflag

import (
	"context"
	"sync"

	"gopkg.in/tomb.v2"

	"winddown.dev/winddown/state"
)

// Sighting is what a pod knows about its Unit.
type Sighting struct {
	// Unit is the last version seen, or nil if there was none. It is shared, and
	// must not be changed.
	Unit *state.Unit
	// Err is set while the API server cannot be asked. Unit may then be stale.
	Err error
	// Known is false until the API server has answered once.
	Known bool
	// Outdated is closed when there is a newer sighting.
	Outdated <-chan struct{}
}

// Follower reports each version of one Unit, as [state.Collection.FollowOne] does.
type Follower func(ctx context.Context, seen func(*state.Unit), failed func(error))

// Watcher is a worker that shares one watch of a Unit among the pod's workers.
type Watcher struct {
	tomb tomb.Tomb

	mu       sync.Mutex
	latest   Sighting
	outdated chan struct{}
}

// NewWatcher starts a Watcher.
func NewWatcher(follow Follower) *Watcher {
	w := &Watcher{outdated: make(chan struct{})}
	w.tomb.Go(func() error {
		follow(w.tomb.Context(context.Background()),
			func(unit *state.Unit) { w.publish(Sighting{Unit: unit, Known: true}) },
			func(err error) {
				stale := w.Latest()
				stale.Err = err
				w.publish(stale)
			})
		return nil
	})
	return w
}

// Latest returns the latest sighting.
func (w *Watcher) Latest() Sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	sighting := w.latest
	sighting.Outdated = w.outdated
	return sighting
}

func (w *Watcher) publish(sighting Sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.outdated)
	w.latest, w.outdated = sighting, make(chan struct{})
}

// Kill asks the worker to stop.
func (w *Watcher) Kill() { w.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (w *Watcher) Wait() error { return w.tomb.Wait() }
