package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PlainPeers is the endpoint name of the one peer relation that hooks can have if they are not a
// charm.
const PlainPeers = "peers"

// Bag holds keys and values that hooks store (Juju calls it a databag): a unit's or the application's
// data in a peer relation, or a unit's private state.
type Bag map[string]string

// Version returns a digest of the bag, or "" if the bag is empty.
func (b Bag) Version() string {
	if len(b) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(b) // Strings always encode, and keys are sorted.
	return digest(encoded)
}

// MemberVersion is [Bag.Version] for a [Member]'s data. It is never "", which stands for a member whose first
// relation-changed is due. A restored unit may have no data, not even an address.
func (b Bag) MemberVersion() string { return cmp.Or(b.Version(), "empty") }

func digest(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

// Peer identifies a unit of the application. The UID distinguishes it from earlier and later units
// with the same ordinal.
type Peer struct {
	// Ordinal is the number at the end of the unit's pod name: 2 for db-2.
	Ordinal Ordinal `json:"ordinal"`

	// UID is the UID of the Unit object. It distinguishes units that had the same ordinal at different
	// times.
	UID types.UID `json:"uid"`
}

// Peer returns the identity by which other units refer to this one.
func (u *Unit) Peer() Peer { return Peer{u.Spec.Ordinal, u.UID} }

// Relation is one unit's state in a relation. A peer relation connects the units of an application to each
// other. In any other, the unit's peers are the units of another application.
//
// +kubebuilder:object:generate=true
type Relation struct {
	// Application is the other application. It is absent in a peer relation.
	//
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Application string `json:"application,omitempty"`

	// Broken is true once this unit has run relation-broken in its teardown. Its data stays, for the other side to read.
	//
	// +optional
	Broken bool `json:"broken,omitempty"`

	// Created is true once this unit has run its relation-created hook. Its peers do not see it before
	// that.
	//
	// +optional
	Created bool `json:"created,omitempty"`

	// Data holds the keys and values that this unit's hooks have published to its peers with relation-set.
	//
	// +optional
	Data Bag `json:"data,omitempty"`

	// Members are the peers for which this unit has run relation-joined, and has not yet run
	// relation-departed.
	//
	// +optional
	// +listType=atomic
	Members []Member `json:"members,omitempty"`

	// SharedVersion is a digest of the application's data in this relation, as it was when this unit last
	// ran relation-changed for that data.
	//
	// +optional
	SharedVersion string `json:"sharedVersion,omitempty"`

	// Secrets holds the secrets that this unit has granted to the other application, and the revisions that it tracks
	// of that one's secrets.
	//
	// +optional
	Secrets RelationSecrets `json:"secrets,omitzero"`
}

// Member is a peer for which a unit has run relation-joined.
type Member struct {
	Peer `json:",inline"`

	// Version is a digest of the peer's data, as it was when this unit last ran relation-changed for that
	// peer.
	//
	// +optional
	Version string `json:"version,omitempty"`
}

func (r Relation) has(peer Peer) bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Peer == peer })
}

// InRelation reports whether other units should count this one as a member of the relation that has this key.
func (u *Unit) InRelation(key string) bool {
	return u.Status.Relations[key].Created && !u.Status.Left && !u.Finished()
}

// Knows reports whether the unit has joined the peer, or has begun a relation hook for it. If so, the
// unit must run relation-departed when that peer leaves.
func (u *Unit) Knows(peer Peer) bool {
	if run := u.Status.Reaction; run != nil && run.Subject.Peer == peer {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(u.Status.Relations)), func(r Relation) bool { return r.has(peer) })
}

// WithAddress returns a copy of the bag as peers read it, with Juju's standard address keys added. A
// key that the unit has set itself is not replaced.
func (b Bag) WithAddress(address string) Bag {
	all := Bag{}
	if address != "" {
		all = Bag{"ingress-address": address, "private-address": address, "egress-subnets": HostSubnet(address)}
	}
	maps.Copy(all, b)
	return all
}

// HostSubnet returns the subnet that holds only this IP address.
func HostSubnet(address string) string {
	if strings.Contains(address, ":") {
		return address + "/128"
	}
	return address + "/32"
}

// Shared is the application-wide data, which only the leader may write. The leader stores it in its
// own Unit, in the same write that records its hook's result. The controller copies it to the
// Application before it chooses another leader.
//
// +kubebuilder:object:generate=true
type Shared struct {
	// Version increases with each change. Of several copies of this data, the one with the highest version
	// is current.
	Version int64 `json:"version"`

	// Data holds the application's keys and values in each relation, under the same keys as a Unit's status.relations.
	//
	// +optional
	Data map[string]Bag `json:"data,omitempty"`

	// Secrets holds the application's public key, and the secrets that it has granted, in each relation with another
	// application. It has the same keys as data.
	//
	// +optional
	Secrets map[string]RelationSecrets `json:"secrets,omitempty"`

	// Workload is the status of the whole application, as the leader's hooks set it with status-set.
	//
	// +optional
	Workload Workload `json:"workload,omitzero"`
}

// Later returns whichever copy has the higher version, or s if the versions are equal.
func (s Shared) Later(other Shared) Shared {
	if other.Version > s.Version {
		return other
	}
	return s
}

// Leadership identifies the unit that was most recently chosen as the leader.
//
// +kubebuilder:object:generate=true
type Leadership struct {
	Peer `json:",inline"`

	// Term increases by one each time that a leader is chosen.
	Term int64 `json:"term"`

	// NoPodSince is when the controller first saw that the leader has no pod. It is absent while the
	// leader has one.
	//
	// +optional
	NoPodSince *metav1.Time `json:"noPodSince,omitempty"`
}

// Leads reports whether the unit is the application's leader.
func (u *Unit) Leads() bool { return u.Spec.LeaderTerm != 0 && !u.Spec.Deposed }

// Busy reports whether a hook may be running. The agent records each hook in the status before it
// starts it, except for update-status. So a compare-and-swap write that is made while this is false is
// stored before the next such hook starts.
func (u *Unit) Busy() bool {
	return slices.ContainsFunc(u.Status.History.Attempts, func(a Attempt) bool { return a.Outcome == Running })
}
