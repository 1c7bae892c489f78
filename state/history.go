package state

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Outcome is how an attempt at a hook ended, or what an operator did about it.
type Outcome string

// The outcomes. An attempt is Interrupted if it was cut short, whatever its exit
// code: one that traps SIGTERM and exits 0 has not done its work.
const (
	Running     Outcome = "running"
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
	Retried     Outcome = "retried"
	Skipped     Outcome = "skipped"
)

// Attempt is one run of a hook, or one resolution by an operator.
//
// +kubebuilder:object:generate=true
type Attempt struct {
	// ID is also on the attempt's lines in the container's log, as "run".
	ID   string `json:"id"`
	Hook Hook   `json:"hook"`
	// +optional
	Number int32 `json:"number,omitempty"`
	// Remote is the other unit, in a relation hook.
	//
	// +optional
	Remote string `json:"remote,omitempty"`
	// Reason is what the hook was given as WINDDOWN_REASON.
	//
	// +optional
	Reason  Reason  `json:"reason,omitempty"`
	Outcome Outcome `json:"outcome"`

	StartedAt metav1.MicroTime `json:"startedAt"`
	// +optional
	EndedAt *metav1.MicroTime `json:"endedAt,omitempty"`

	// ExitCode is absent if the hook could not start, or was ended by a signal.
	//
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`
	// +optional
	Error string `json:"error,omitempty"`
	// By is the operator who retried or skipped the hook.
	//
	// +optional
	By string `json:"by,omitempty"`

	// CutBytes is how much output came before Output, and was not kept.
	//
	// +optional
	CutBytes int64 `json:"cutBytes,omitempty"`
	// Output is the end of what the hook printed.
	//
	// +optional
	// +listType=atomic
	Output []Chunk `json:"output,omitempty"`
}

// Chunk is whole lines that were printed on one stream, at about one time.
type Chunk struct {
	// Milliseconds is the time since the attempt started.
	Milliseconds int64 `json:"ms"`
	// +optional
	Stderr bool   `json:"stderr,omitempty"`
	Text   string `json:"text"`
}

// History is what a unit's hooks have done, oldest first, within a bounded size.
//
// +kubebuilder:object:generate=true
type History struct {
	// +optional
	// +listType=atomic
	Attempts []Attempt `json:"attempts,omitempty"`

	// Omitted counts the attempts that were dropped to make room.
	//
	// +optional
	Omitted int32 `json:"omitted,omitempty"`
}

// Allowance is how much history a unit keeps. Sizes are in bytes.
type Allowance struct {
	// Output is for each attempt.
	Output int
	// Attempts and Encoded are for the whole history.
	Attempts, Encoded int
}

// Allowance is generous to a unit that is leaving, whose pod will take its log
// with it, and keeps the Units of a running application small.
func (a *Attempt) Allowance() Allowance {
	if a.departing() || a.By != "" {
		// This leaves a Departure under 256 KiB.
		return Allowance{Output: 32 << 10, Attempts: 100, Encoded: 240 << 10}
	}
	return Allowance{Output: 4 << 10, Attempts: 30, Encoded: 24 << 10}
}

func (a *Attempt) departing() bool { return a.Reason != "" && a.Reason != ReasonRestart }

// Summary says what became of the attempt, such as "hook failed: exit status 1".
func (a *Attempt) Summary() string {
	summary := "hook " + string(a.Outcome)
	if a.By != "" {
		summary += " by " + a.By
	}
	if a.Error != "" {
		summary += ": " + a.Error
	}
	return summary
}

// LastLine returns the last line of output that is kept.
func (a *Attempt) LastLine() string {
	if len(a.Output) == 0 {
		return ""
	}
	text := strings.TrimSuffix(a.Output[len(a.Output)-1].Text, "\n")
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// OutputSize returns how many bytes of output are kept.
func (a *Attempt) OutputSize() (size int) {
	for _, chunk := range a.Output {
		size += len(chunk.Text)
	}
	return size
}

// CutOutput drops whole lines from the front, until at most limit bytes are left.
func (a *Attempt) CutOutput(limit int) {
	a.Output = slices.Clone(a.Output)
	for excess := a.OutputSize() - limit; excess > 0; {
		first := &a.Output[0]
		from := min(excess, len(first.Text)) - 1
		cut := len(first.Text)
		if end := strings.IndexByte(first.Text[max(from, 0):], '\n'); end >= 0 {
			cut = from + end + 1
		}
		if first.Text = first.Text[cut:]; first.Text == "" {
			a.Output = a.Output[1:]
		}
		excess, a.CutBytes = excess-cut, a.CutBytes+int64(cut)
	}
}

// Record adds an attempt, or replaces the one with its ID, and then makes room.
func (h *History) Record(attempt Attempt) {
	h.Attempts = slices.DeleteFunc(h.Attempts, func(a Attempt) bool { return a.ID == attempt.ID })
	// Hooks run one at a time, so any other that is open died with its agent.
	h.Close()
	h.Attempts = append(h.Attempts, attempt)
	h.fit(attempt.Allowance())
}

// Close marks any attempt that has no end as cut short.
func (h *History) Close() {
	for i := range h.Attempts {
		if h.Attempts[i].Outcome == Running {
			h.Attempts[i].Outcome = Interrupted
		}
	}
}

// fit gives up output before it gives up results, and the newest attempt last.
func (h *History) fit(allowance Allowance) {
	drop := func(i int) {
		h.Attempts = slices.Delete(h.Attempts, i, i+1)
		h.Omitted++
	}
	everyOne := func(*Attempt) bool { return true }
	for len(h.Attempts) > allowance.Attempts {
		drop(h.leastTelling(everyOne))
	}
	for h.encodedSize() > allowance.Encoded {
		newest := &h.Attempts[len(h.Attempts)-1]
		if i := h.leastTelling(func(a *Attempt) bool { return len(a.Output) > 0 }); i >= 0 {
			h.Attempts[i].CutOutput(0)
		} else if len(newest.Output) > 0 {
			newest.CutOutput(newest.OutputSize() / 2)
		} else if i := h.leastTelling(everyOne); i >= 0 {
			drop(i)
		} else {
			return
		}
	}
}

// leastTelling returns the eligible attempt that would be missed least, or -1. It
// is never the newest.
func (h *History) leastTelling(eligible func(*Attempt) bool) int {
	worth := func(i int) int {
		switch a := &h.Attempts[i]; {
		case a.By != "":
			return 3
		case a.Number > 1 && slices.ContainsFunc(h.Attempts[i+1:], func(later Attempt) bool { return later.Hook == a.Hook && later.Number > a.Number }):
			return 0 // Neither the first attempt at its hook nor the last.
		case !a.departing():
			return 1
		default:
			return 2
		}
	}
	least := -1
	for i := range len(h.Attempts) - 1 {
		if eligible(&h.Attempts[i]) && (least < 0 || worth(i) < worth(least)) {
			least = i
		}
	}
	return least
}

// encodedSize returns the history's size as JSON.
func (h *History) encodedSize() int {
	encoded, _ := json.Marshal(h) // It has no field that can fail to encode.
	return len(encoded)
}
