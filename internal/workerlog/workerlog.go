// Package workerlog lets the juju/worker packages log through log/slog.
package workerlog

import (
	"fmt"
	"log/slog"
)

// Logger passes on a worker's errors, and keeps the rest for debugging.
type Logger struct {
	Log *slog.Logger
	// Quiet drops the rest, from a log whose debug level belongs to someone else.
	Quiet bool
}

// Tracef logs nothing.
func (Logger) Tracef(string, ...any) {}

// Debugf logs at the debug level.
func (l Logger) Debugf(format string, args ...any) {
	if !l.Quiet {
		l.Log.Debug(fmt.Sprintf(format, args...))
	}
}

// Infof logs at the debug level too: workers starting and stopping is not news.
func (l Logger) Infof(format string, args ...any) { l.Debugf(format, args...) }

// Errorf logs at the error level.
func (l Logger) Errorf(format string, args ...any) { l.Log.Error(fmt.Sprintf(format, args...)) }
