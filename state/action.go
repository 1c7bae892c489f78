package state

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Action declares something that an operator can have a unit run.
//
// +kubebuilder:object:generate=true
type Action struct {
	// +optional
	Description string `json:"description,omitempty"`

	// Schema is the JSON Schema, draft 4, of the object of parameters.
	//
	// +optional
	Schema *Value `json:"schema,omitempty"`
}

// IsActionName reports whether the name is of lower-case letters, digits and dashes.
func IsActionName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// The limits on a unit's actions. Sizes are in bytes, as JSON.
const (
	MaxActions       = 8
	MaxActionParams  = 16 << 10
	MaxActionResults = 32 << 10
)

// ActionRequest asks a unit to run an action, once.
//
// +kubebuilder:object:generate=true
type ActionRequest struct {
	// ID is a UUID.
	//
	// +kubebuilder:validation:MaxLength=36
	ID string `json:"id"`

	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Params is a JSON object, with the defaults filled in.
	//
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Params string `json:"params,omitempty"`

	// +optional
	// +kubebuilder:validation:MaxLength=256
	By string `json:"by,omitempty"`

	At metav1.MicroTime `json:"at"`
}

// ActionResult is how an action ended. It is kept for as long as its request is.
type ActionResult struct {
	ID string `json:"id"`

	// Failure says why the action failed, if it did.
	//
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Failure string `json:"failure,omitempty"`

	// Results is a JSON object of what was given to action-set.
	//
	// +optional
	Results string `json:"results,omitempty"`
}

// Result returns the result of the action with this ID, or nil if it has not ended.
func (s *UnitStatus) Result(id string) *ActionResult {
	if i := slices.IndexFunc(s.Results, func(r ActionResult) bool { return r.ID == id }); i >= 0 {
		return &s.Results[i]
	}
	return nil
}

// Request returns the request with this ID, or nil.
func (s *UnitSpec) Request(id string) *ActionRequest {
	if i := slices.IndexFunc(s.Actions, func(r ActionRequest) bool { return r.ID == id }); i >= 0 {
		return &s.Actions[i]
	}
	return nil
}
