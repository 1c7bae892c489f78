package rig

import (
	"bytes"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Workload stands in an entry's Hook when the workload itself has started.
const Workload = "workload"

// Event is what a journal entry says happened.
type Event string

// The events of a hook. A workload only begins.
const (
	Began     Event = "began"
	Succeeded Event = "succeeded"
	Failed    Event = "failed"
	Signalled Event = "signalled"
	// Noted is what a test's script says with "note noted TEXT".
	Noted Event = "noted"
)

// Entry is one line that a hook or a workload wrote.
type Entry struct {
	Pod    string
	PodUID types.UID
	Hook   string
	Event  Event
	// These are the hook's WINDDOWN_ variables.
	Attempt, Reason, Planned, Survivors, Departing string
	// Text is a note or, when a teardown hook begins, the probe's status code.
	Text string
}

// Journal is what really ran, in order, whatever winddown's status says.
type Journal []Entry

func readJournal(path string) Journal {
	text, _ := os.ReadFile(path) // It is empty until something has run.
	var journal Journal
	for line := range strings.Lines(string(text[:bytes.LastIndexByte(text, '\n')+1])) {
		var f [10]string
		copy(f[:], strings.SplitN(strings.TrimSuffix(line, "\n"), "|", len(f)))
		journal = append(journal, Entry{f[0], types.UID(f[1]), f[2], Event(f[3]), f[4], f[5], f[6], f[7], f[8], f[9]})
	}
	return journal
}

// Where returns the entries that match.
func (j Journal) Where(match func(Entry) bool) Journal {
	var found Journal
	for _, entry := range j {
		if match(entry) {
			found = append(found, entry)
		}
	}
	return found
}

// Of returns the entries of one event of one hook.
func (j Journal) Of(hook string, event Event) Journal {
	return j.Where(func(e Entry) bool { return e.Hook == hook && e.Event == event })
}

// Pods returns the pod of each entry.
func (j Journal) Pods() []string {
	var pods []string
	for _, entry := range j {
		pods = append(pods, entry.Pod)
	}
	return pods
}

// Notes returns what a hook's script has noted.
func (j Journal) Notes(hook string) []string {
	var notes []string
	for _, entry := range j.Of(hook, Noted) {
		notes = append(notes, entry.Text)
	}
	return notes
}

// Hooks returns the hooks that began. A restart's stop is "stop(restart)".
func (j Journal) Hooks() []string {
	var hooks []string
	for _, entry := range j {
		switch {
		case entry.Event != Began || entry.Hook == Workload:
		case entry.Reason == "restart":
			hooks = append(hooks, entry.Hook+"(restart)")
		default:
			hooks = append(hooks, entry.Hook)
		}
	}
	return hooks
}
