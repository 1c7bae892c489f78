package lifeflag

import (
	"github.com/juju/worker/v3/dependency"
	"gopkg.in/tomb.v2"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// Flag is a worker whose value never changes. When it would, the worker exits
// with [dependency.ErrBounce], and the engine restarts all that depends on it.
type Flag struct {
	tomb tomb.Tomb
	unit *state.Unit
}

// NewFlag starts a Flag for the pod.
func NewFlag(watcher *Watcher, pod types.UID) *Flag {
	sighting := watcher.Latest()
	f := &Flag{unit: active(sighting.Unit, pod)}
	f.tomb.Go(func() error {
		for uidOf(active(sighting.Unit, pod)) == uidOf(f.unit) {
			select {
			case <-f.tomb.Dying():
				return nil
			case <-sighting.Outdated:
				sighting = watcher.Latest()
			}
		}
		return dependency.ErrBounce
	})
	return f
}

// Unit returns the unit that the pod acts as, as it was when the flag was
// raised. If up is false, the pod must run no hooks.
func (f *Flag) Unit() (unit *state.Unit, up bool) { return f.unit, f.unit != nil }

// Kill asks the worker to stop.
func (f *Flag) Kill() { f.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (f *Flag) Wait() error { return f.tomb.Wait() }

func active(unit *state.Unit, pod types.UID) *state.Unit {
	if unit == nil || !unit.ActiveIn(pod) {
		return nil
	}
	return unit
}

func uidOf(unit *state.Unit) types.UID {
	if unit == nil {
		return ""
	}
	return unit.UID
}
