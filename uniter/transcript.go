package uniter

import (
	"bytes"
	"log/slog"
	"sync"
)

type stream int

const (
	stdout stream = iota
	stderr
	streams
)

// maxLine is where an endless line is broken, to bound the agent's memory.
const maxLine = 4 << 10

// transcript turns a hook's output into lines in the container's log.
type transcript struct {
	log     *slog.Logger
	partial [streams][]byte

	mu   sync.Mutex
	last []byte
}

func newTranscript(log *slog.Logger) *transcript { return &transcript{log: log} }

// write takes a carriage return as the end of a line too, so that a progress
// bar shows as it moves.
func (t *transcript) write(s stream, data []byte) {
	for len(data) > 0 {
		room := min(len(data), maxLine-len(t.partial[s]))
		end := bytes.IndexAny(data[:room], "\r\n")
		if end >= 0 {
			t.partial[s], data = append(t.partial[s], data[:end]...), data[end+1:]
		} else {
			t.partial[s], data = append(t.partial[s], data[:room]...), data[room:]
		}
		if end >= 0 || len(t.partial[s]) == maxLine {
			t.endLine(s)
		}
	}
}

func (t *transcript) flush() {
	t.endLine(stdout)
	t.endLine(stderr)
}

func (t *transcript) endLine(s stream) {
	line := t.partial[s]
	t.partial[s] = line[:0]
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	if s == stdout {
		t.log.Info(string(line), "stream", "stdout")
	} else {
		t.log.Warn(string(line), "stream", "stderr")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last[:0], line...)
}

// lastLine returns the latest line that was not blank.
func (t *transcript) lastLine() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return message(string(t.last))
}
