package uniter

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"gopkg.in/tomb.v2"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/lifeflag"
	"winddown.dev/winddown/state"
)

const (
	// holdOpen is how long a probe waits for the answer to change. The kubelet
	// sends the next as soon as it has an answer, so one is nearly always in
	// flight, and a dying unit is unready in milliseconds, not after a period.
	holdOpen = layout.ProbeTimeoutSeconds * time.Second / 2

	// proberAbsence is a gap between probes that means that the kubelet has
	// restarted, and may have forgotten the last answer.
	proberAbsence = 2 * time.Second
)

type readiness string

// A pod's readiness only moves down this list.
const (
	starting readiness = "starting"
	ready    readiness = "ready"
	leaving  readiness = "leaving"
)

// Probe is the worker that answers the readiness probe. It remembers what it has
// seen, so losing the API server changes nothing.
type Probe struct {
	tomb tomb.Tomb
	log  *slog.Logger

	mu        sync.Mutex
	readiness readiness
	told      readiness
	toldAt    time.Time
	refusedAt time.Time
	changed   chan struct{}
}

// NewProbe starts a Probe for the pod.
func NewProbe(watcher *lifeflag.Watcher, pod types.UID, log *slog.Logger) *Probe {
	p := &Probe{log: log, readiness: starting, changed: make(chan struct{})}
	p.tomb.Go(func() error {
		for {
			sighting := watcher.Latest()
			p.advance(readinessOf(sighting.Unit, pod))
			select {
			case <-p.tomb.Dying():
				return nil
			case <-sighting.Outdated:
			}
		}
	})
	return p
}

// Kill asks the worker to stop.
func (p *Probe) Kill() { p.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (p *Probe) Wait() error { return p.tomb.Wait() }

func readinessOf(unit *state.Unit, pod types.UID) readiness {
	switch {
	case unit == nil:
		return starting
	case unit.Spec.Life != state.Alive:
		return leaving
	case unit.Spec.Released:
		return ready
	case unit.RunsIn(pod) && unit.Status.Stage.Serves():
		return ready
	default:
		return starting
	}
}

func (p *Probe) advance(to readiness) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if to == starting || to == p.readiness || p.readiness == leaving {
		return
	}
	p.readiness = to
	p.notify()
	if to == leaving {
		p.log.Info("the unit is dying: failing the readiness probe")
	}
}

func (p *Probe) notify() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// refusal returns when a probe was first told that the unit is leaving, if one
// has been, and a channel that is closed when that may have changed.
func (p *Probe) refusal() (at time.Time, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusedAt, p.changed
}

// ServeHTTP answers at once if it has news, and otherwise waits for some.
func (p *Probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	news := p.readiness == leaving || p.readiness != p.told || time.Since(p.toldAt) > proberAbsence
	changed := p.changed
	p.mu.Unlock()
	if !news {
		select {
		case <-changed:
		case <-time.After(holdOpen):
		case <-p.tomb.Dying():
		case <-r.Context().Done():
			return
		}
	}

	// The lock is held until the answer is sent, so that no "ready" can follow a
	// "leaving".
	p.mu.Lock()
	defer p.mu.Unlock()
	code := http.StatusServiceUnavailable
	if p.readiness == ready {
		code = http.StatusOK
	}
	http.Error(w, string(p.readiness), code)
	if err := http.NewResponseController(w).Flush(); err != nil {
		return
	}
	p.told, p.toldAt = p.readiness, time.Now()
	if p.told == leaving && p.refusedAt.IsZero() {
		p.refusedAt = p.toldAt
		p.notify()
	}
}
