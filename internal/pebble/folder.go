// Package pebble runs a container's workload under Pebble, and follows it from the
// agent. The two sides share a folder, which holds Pebble's socket and state, and
// the notes that they leave for each other.
package pebble

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/state"
)

// A note is a file in the shared folder.
type note string

const (
	// commandNote holds the container's own command. A charm's container has none.
	commandNote note = "command.json"
	// agentNote holds the agent's user ID.
	agentNote note = "agent-uid"
	// These tell a restarted container what has become of its unit and its workload.
	dyingNote note = "dying"
	deadNote  note = "dead"
	downNote  note = "down"
)

// folder is the shared folder of one container.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }
func (f folder) socket() string          { return f.path(layout.PebbleSocket) }

func (f folder) has(n note) bool {
	_, err := os.Lstat(f.path(string(n)))
	return err == nil
}

// write replaces a note whole, whichever user wrote it last, and follows no link.
func (f folder) write(n note, content []byte, mode fs.FileMode) error {
	partial, err := os.CreateTemp(string(f), ".note-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial.Name())
	defer partial.Close()
	if _, err := partial.Write(content); err != nil {
		return err
	}
	if err := partial.Chmod(mode); err != nil {
		return err
	}
	return os.Rename(partial.Name(), f.path(string(n)))
}

// set makes an empty note present or absent.
func (f folder) set(n note, present bool) error {
	switch {
	case f.has(n) == present:
		return nil
	case present:
		return f.write(n, nil, 0o644)
	default:
		return os.Remove(f.path(string(n)))
	}
}

func (f folder) noteLife(life state.Life) error {
	switch life {
	case state.Dying:
		return f.set(dyingNote, true)
	case state.Dead:
		return f.set(deadNote, true)
	default:
		return nil
	}
}

// Prepare makes each container's folder under dir, before any of them starts.
func Prepare(dir string, containers []string, life state.Life) error {
	for _, name := range containers {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(path, 0o755)
		if err == nil {
			// The container and the agent may each run as any user.
			err = os.Chmod(path, 0o777)
		}
		if err == nil {
			err = folder(path).noteLife(life)
		}
		if err != nil {
			return errors.Annotatef(err, "cannot prepare container %q for Pebble", name)
		}
	}
	return nil
}
