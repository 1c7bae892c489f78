package remotestate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/agent/resolver"
	"winddown.dev/winddown/state"
)

// application holds what the units of one application have published to this unit. That is its own application, or one
// that it is related to. The Watcher's lock guards it.
type application struct {
	name string
	// self is the unit that watches, and own is its application.
	self state.Peer
	own  string

	// peers is nil until the Units have been listed. A peer whose Unit has been deleted stays until this unit has run
	// relation-departed for it, so that the hook can read its data.
	peers  map[state.Peer]peerState
	shared state.Shared
	// sharedData is shared.Data, by [commonKey]. It keeps the data of a relation that the other side has left first.
	sharedData map[string]state.Bag
	// sharedSecrets is the same for shared.Secrets.
	sharedSecrets map[string]state.RelationSecrets
	// uid is that of the Application, and isKnown is true once that has been read.
	uid     types.UID
	isKnown bool
	// stop ends the watches. It is nil if none has been started.
	stop func()
}

// peerState is what another unit has published.
type peerState struct {
	// resourceVersion is that of the peer's Unit. It is empty once the Unit has been deleted.
	resourceVersion string
	// data holds the peer's relation data, by [commonKey].
	data map[string]state.Bag
	// versions holds the version of that data, but only for the relations that the peer is still in.
	versions map[string]string
	// hasJoinedSelf marks the relations in which the peer has yet to run relation-departed for this unit, and could.
	hasJoinedSelf map[string]bool
	// secrets holds what the peer has published about secrets, by [commonKey].
	secrets map[string]state.RelationSecrets
	// readsSecrets is true if the peer belongs to another application, and may run more hooks.
	readsSecrets bool
}

// commonKey returns the part of a relation's key that both sides have in common. Their endpoints' names may differ.
func commonKey(key string) string {
	if _, id := state.SplitRelationKey(key); id != 0 {
		return state.RelationKey("", id)
	}
	return key
}

// takeUnits takes the application's current Units, and reports whether anything has changed that hooks react to.
func (a *application) takeUnits(units map[string]*state.Unit) (changed bool) {
	// Start with the data of every peer. The next loop overwrites the entries of those that still exist.
	peers := map[state.Peer]peerState{}
	for peer, previous := range a.peers {
		peers[peer] = peerState{data: previous.data, secrets: previous.secrets}
	}
	for _, unit := range units {
		dropUnusedFields(unit)
		if unit.Leads() && a.takeShared(unit.Status.Shared) {
			changed = true
		}
		isSelf := a.name == a.own && unit.Spec.Ordinal == a.self.Ordinal
		if previous := a.peers[unit.Peer()]; previous.resourceVersion == unit.ResourceVersion {
			peers[unit.Peer()] = previous
		} else if !isSelf {
			peers[unit.Peer()] = a.newPeerState(unit, previous)
		}
	}
	isSame := func(a, b peerState) bool {
		hasSameSecrets := a.readsSecrets == b.readsSecrets && reflect.DeepEqual(a.secrets, b.secrets)
		return maps.Equal(a.versions, b.versions) && maps.Equal(a.hasJoinedSelf, b.hasJoinedSelf) && hasSameSecrets
	}
	changed = changed || a.peers == nil || !maps.EqualFunc(a.peers, peers, isSame)
	a.peers = peers
	return changed
}

// describeRelation adds this application's side of one relation to the resolver's input.
func (a *application) describeRelation(key string, remote *resolver.RemoteState) {
	common := commonKey(key)
	remote.ApplicationVersions = with(remote.ApplicationVersions, key, a.sharedData[common].Version())
	var joined []state.Ordinal
	for peer, published := range a.peers {
		if version, isMember := published.versions[common]; isMember {
			remote.Peers[key] = with(remote.Peers[key], peer, version)
		}
		if published.hasJoinedSelf[common] {
			joined = append(joined, peer.Ordinal)
		}
	}
	if len(joined) > 0 {
		remote.StillJoined = with(remote.StillJoined, key, slices.Min(joined).UnitName(a.name))
	}
}

// forgetDeparted drops each deleted peer that the unit has no hook left to run for.
func (a *application) forgetDeparted(unit *state.Unit) {
	maps.DeleteFunc(a.peers, func(peer state.Peer, published peerState) bool {
		return published.resourceVersion == "" && !unit.Knows(peer)
	})
}

// dropUnusedFields saves memory: the watch keeps every Unit, and these large fields are not read here.
func dropUnusedFields(unit *state.Unit) {
	unit.ManagedFields = nil
	unit.Spec.Config = ""
	unit.Spec.Saved = nil
	unit.Status.History = state.History{}
}

// newPeerState reads what the unit has published in its relations with this one. It keeps the previous data of a relation
// that the unit has left.
func (a *application) newPeerState(unit *state.Unit, previous peerState) peerState {
	peer := peerState{resourceVersion: unit.ResourceVersion, data: map[string]state.Bag{}, versions: map[string]string{}}
	maps.Copy(peer.data, previous.data)
	peer.secrets = maps.Clone(previous.secrets)
	peer.readsSecrets = a.name != a.own && !unit.Finished() && !unit.Spec.Released
	runsHooks := unit.Spec.Life == state.Alive && !unit.Spec.Stopped && !unit.Spec.Released
	for key, progress := range unit.Status.Relations {
		if cmp.Or(progress.Application, a.name) != a.own {
			continue
		}
		common := commonKey(key)
		peer.data[common] = progress.Data.WithAddress(unit.Status.Address)
		hasWithdrawnSecrets := progress.Broken && len(progress.Secrets.Granted)+len(progress.Secrets.Tracked) == 0
		if progress.Application != "" && !hasWithdrawnSecrets {
			peer.secrets = with(peer.secrets, common, progress.Secrets)
		}
		if unit.InRelation(key) {
			peer.versions[common] = peer.data[common].MemberVersion()
		}
		if progress.Application != "" && runsHooks && unit.Knows(a.self) {
			peer.hasJoinedSelf = with(peer.hasJoinedSelf, common, true)
		}
	}
	return peer
}

// takeApplication takes the current Application, or nil if there is none. It reports whether anything has changed.
func (a *application) takeApplication(app *state.Application) (changed bool) {
	changed, a.isKnown = !a.isKnown, true
	if app == nil {
		return changed
	}
	if a.uid != "" && a.uid != app.UID && a.name != a.own {
		a.shared = state.Shared{} // This is a later application of the same name, whose versions begin again.
	}
	a.uid = app.UID
	return a.takeShared(app.Status.Shared) || changed
}

// takeShared takes a copy of the application's data, and reports whether it is the newest.
func (a *application) takeShared(shared state.Shared) bool {
	if shared.Version <= a.shared.Version {
		return false
	}
	a.shared = shared
	for key, data := range shared.Data {
		if a.name != a.own {
			a.sharedData = with(a.sharedData, commonKey(key), data)
		}
	}
	for key, published := range shared.Secrets {
		if a.name != a.own {
			a.sharedSecrets = with(a.sharedSecrets, commonKey(key), published)
		}
	}
	return true
}

// with sets a key in the map, which it creates if that is nil.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
