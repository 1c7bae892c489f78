// Package httpworker runs an HTTP server as a worker.
package httpworker

import (
	"net"
	"net/http"

	"github.com/juju/errors"
	"gopkg.in/tomb.v2"
)

// Worker serves until it is killed, and then closes every connection.
type Worker struct {
	tomb tomb.Tomb
}

// Serve starts a Worker, which owns the listener.
func Serve(listener net.Listener, server *http.Server) *Worker {
	w := &Worker{}
	w.tomb.Go(func() error {
		w.tomb.Go(func() error {
			<-w.tomb.Dying()
			return server.Close()
		})
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return w
}

// Kill asks the worker to stop.
func (w *Worker) Kill() { w.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (w *Worker) Wait() error { return w.tomb.Wait() }
