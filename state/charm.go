package state

// JujuVersion is what hooks are told runs them: the lowest version of Juju for
// which charms use every feature.
const JujuVersion = "3.6.4"

// Charm is what a unit needs to know of a Juju charm's metadata. It marks the
// folder of hooks as a charm's.
//
// +kubebuilder:object:generate=true
type Charm struct {
	Name string `json:"name"`

	// Peers are the endpoints of its peer relations.
	//
	// +optional
	// +listType=atomic
	Peers []string `json:"peers,omitempty"`

	// Endpoints are its other endpoints, which answer as unrelated.
	//
	// +optional
	// +listType=atomic
	Endpoints []string `json:"endpoints,omitempty"`

	// Resources maps the name of each resource that was supplied to a file in
	// the hook image.
	//
	// +optional
	Resources map[string]string `json:"resources,omitempty"`
}
