// Package signalhandler turns signals into what the unit's life calls for.
//
// SIGTERM never means that a unit is leaving: winddown deletes a pod only when
// its unit is dead. So for an alive unit it is a restart, for a dying unit an
// interruption, and for any other pod simply the end.
package signalhandler

import (
	"os"

	"github.com/juju/errors"
	"gopkg.in/tomb.v2"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

const (
	// ErrRestart asks the agent to cut any hook short, run "stop", and exit.
	ErrRestart = errors.ConstError("the pod is restarting")
	// ErrInterrupt asks the agent to cut any hook short and exit. The teardown
	// resumes in the next pod.
	ErrInterrupt = errors.ConstError("the pod is being replaced in mid-teardown")
	// ErrTerminate asks the agent to exit at once.
	ErrTerminate = errors.ConstError("the pod has nothing left to run")
)

// Config is what a Handler needs.
type Config struct {
	Signals <-chan os.Signal
	// Pod is this pod.
	Pod types.UID
	// Unit returns the pod's Unit as last seen, or nil.
	Unit func() *state.Unit
}

// Handler is a worker that waits for one signal, and exits with the error that
// says what to do about it.
type Handler struct {
	tomb tomb.Tomb
}

// New starts a Handler.
func New(config Config) (*Handler, error) {
	if config.Signals == nil || config.Unit == nil || config.Pod == "" {
		return nil, errors.NewNotValid(nil, "cannot start the signal handler: its Config needs Signals, Pod and Unit")
	}
	h := &Handler{}
	h.tomb.Go(func() error {
		select {
		case <-h.tomb.Dying():
			return nil
		case <-config.Signals:
			return response(config.Unit(), config.Pod)
		}
	})
	return h, nil
}

func response(unit *state.Unit, pod types.UID) error {
	switch {
	case unit == nil || !unit.ActiveIn(pod):
		return ErrTerminate
	case unit.Spec.Life == state.Alive:
		return ErrRestart
	default:
		return ErrInterrupt
	}
}

// Kill asks the worker to stop.
func (h *Handler) Kill() { h.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (h *Handler) Wait() error { return h.tomb.Wait() }
