// Package claimnote reads and writes the annotation that records which unit's data is on a volume
// claim. The controller writes it. A backup saves and restores the annotation together with the data.
// So even if no Unit was restored, the annotation shows whether the data belongs to a current member,
// or to a unit that is new or was removed.
package claimnote

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// Annotation holds a [Note] as JSON.
const Annotation = "winddown.dev/unit"

// Note describes the unit that last used a claim.
type Note struct {
	Application string    `json:"application"`
	Unit        types.UID `json:"unitUID,omitempty"`

	// Life is dead once the unit has been removed. It is empty if the life is unknown after a restore.
	Life state.Life `json:"life,omitempty"`

	// NeedsUnit is true if the Unit cannot be re-created from this note alone, because it holds data that
	// hooks have stored, or because its setup is unfinished.
	NeedsUnit bool `json:"needsUnit,omitempty"`
	// Hooks are those that a dying unit's teardown must run, separated by spaces.
	Hooks string `json:"hooks,omitempty"`

	// Kept is true if the claim was to be deleted with its dead unit, and that was called off. Writing it
	// changes the claim, so a deletion that is still on its way conflicts.
	Kept bool `json:"kept,omitempty"`
}

// stored is the JSON in the annotation. It includes the claim's name, so that a clone of the claim,
// which has the same annotations, is not mistaken for the same member.
type stored struct {
	Claim string `json:"claim"`
	Note
}

// Of returns the claim's note. It returns the zero Note if the annotation is missing, is malformed, or
// was copied from another claim.
func Of(claim metav1.Object) Note {
	var found stored
	text, ok := claim.GetAnnotations()[Annotation]
	if !ok || json.Unmarshal([]byte(text), &found) != nil || found.Claim != claim.GetName() {
		return Note{}
	}
	_, used := claim.GetAnnotations()[state.UsedAnnotation]
	if used && found.IsMember() {
		// The note is out of date. winddown was rolled back to its first release, which removed
		// the unit and set UsedAnnotation, but does not write notes.
		return Note{Application: found.Application, Life: state.Dead}
	}
	return found.Note
}

// Annotations returns the annotations that store the note on the named claim. An empty value means
// that the annotation must be removed, so the zero Note removes all of winddown's annotations.
func (n Note) Annotations(claim string) map[string]string {
	values := map[string]string{Annotation: "", state.UsedAnnotation: ""}
	if n != (Note{}) {
		encoded, _ := json.Marshal(stored{claim, n}) // Strings always encode.
		values[Annotation] = string(encoded)
	}
	if n.Life == state.Dead {
		values[state.UsedAnnotation] = n.Application
	}
	return values
}

// IsMember reports whether the unit had started, and had not been removed.
func (n Note) IsMember() bool { return n.Life == state.Alive || n.Life == state.Dying }
