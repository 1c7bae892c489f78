// Package relation defines the custom resource Relation, which connects two applications. It is apart from package
// state because state.Relation is one unit's progress in a relation.
//
// +groupName=winddown.dev
// +versionName=v1alpha1
package relation

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Relation connects an endpoint that one Application provides to one that another requires, in the same namespace.
// The units of both then run relation hooks, and read each other's data. Deleting it ends that. winddown deletes it
// when either Application is deleted.
//
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:resource:shortName=wdrel,categories=winddown
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Provider,type=string,JSONPath=`.spec.provider.application`
// +kubebuilder:printcolumn:name=Requirer,type=string,JSONPath=`.spec.requirer.application`
// +kubebuilder:printcolumn:name=ID,type=integer,JSONPath=`.spec.id`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Relation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec names the two endpoints.
	Spec Spec `json:"spec"`

	// Status says whether the units have joined the relation, or else why not.
	//
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status Status `json:"status,omitzero"`
}

// RelationList is a list of Relations.
//
// +kubebuilder:object:root=true
// +kubebuilder:object:generate=true
type RelationList struct { //nolint:revive // Kubernetes requires this name.
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Relation `json:"items"`
}

// Spec names the two endpoints of a relation.
//
// +kubebuilder:validation:XValidation:rule="self.provider.application != self.requirer.application",message="an application cannot be related to itself: use a peer relation"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.id) || has(self.id) && self.id == oldSelf.id && self.provider == oldSelf.provider && self.requirer == oldSelf.requirer",message="a relation that has an id cannot be changed: delete it, and create another"
type Spec struct {
	// Provider is the endpoint that has the role provides.
	Provider End `json:"provider"`

	// Requirer is the endpoint that has the role requires.
	Requirer End `json:"requirer"`

	// ID is the number by which hooks know the relation. Leave it out: the controller sets it once both endpoints exist
	// and fit each other, and both applications have their Units. The relation begins then. It is in the spec so that a
	// backup keeps it.
	//
	// +optional
	// +kubebuilder:validation:Minimum=100
	ID ID `json:"id,omitempty"`
}

// ID is the number of a relation between applications. Neither application has had it before.
type ID int32

// FirstID is the lowest ID. Peer relations have the numbers below it.
const FirstID ID = 100

// End is one side of a relation.
type End struct {
	// Application is the name of an Application.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Application string `json:"application"`

	// Endpoint is a key of that Application's spec.endpoints.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-_a-z0-9]*$`
	Endpoint string `json:"endpoint"`
}

// String returns text such as "db:sql".
func (e End) String() string { return e.Application + ":" + e.Endpoint }

// Ends returns the application's own end and the other one. ok is false if the relation is not that application's.
func (s Spec) Ends(application string) (own, other End, ok bool) {
	if s.Provider.Application == application {
		return s.Provider, s.Requirer, true
	}
	return s.Requirer, s.Provider, s.Requirer.Application == application
}

// Status is what the controller last observed of a relation.
//
// +kubebuilder:object:generate=true
type Status struct {
	// ObservedGeneration is the metadata.generation that this status describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`

	// Conditions are Ready, Reconciling and Stalled, of which one is true. Ready means that every unit has joined the
	// relation. It stays true when units are added later.
	//
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
