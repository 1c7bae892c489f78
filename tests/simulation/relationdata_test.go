//go:build simulation

package simulation

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"winddown.dev/winddown/internal/relations"
	"winddown.dev/winddown/state"
)

// This file checks the relations at the end of a history, as part of guarantee 9. Each unit must then be in exactly the
// relations that exist, have joined exactly the units on the other side, and have read their latest data.

func (c *cluster) checkFinalRelations() {
	keys := slices.Clone(c.peerEndpoints())
	for _, r := range c.relations.existing() {
		own, _, _ := r.Spec.Ends(c.name)
		keys = append(keys, state.RelationKey(own.Endpoint, r.Spec.ID))
		c.require(9, relations.IsReady(r), "the Relation %s is not ready at the end: %v", r.Name, r.Status.Conditions)
	}
	for _, unit := range nonNil(c.units) {
		facts := c.facts[unit.UID]
		for _, key := range keys {
			c.require(9, facts.relation(key).isCreated, "%s has never run relation-created in %s", unit.Name, key)
			c.checkFinalMembers(unit, key)
		}
		for _, key := range slices.Sorted(maps.Keys(facts.relations)) {
			c.require(9, slices.Contains(keys, key) || !facts.relations[key].isCreated, "%s has never run relation-broken in %s", unit.Name, key)
		}
		c.require(10, len(unit.Status.Relations) == len(keys), "%s still has the record of a relation that has ended", unit.Name)
	}
}

func (c *cluster) checkFinalMembers(unit *state.Unit, key string) {
	own := c.facts[unit.UID].relation(key)
	remote, remoteKey := c.otherSide(key)
	members := 0
	for _, other := range nonNil(remote.units) {
		// A suspended unit may not have entered the relation.
		published := c.facts[other.UID].relation(remoteKey)
		if other == unit || !published.isCreated || other.Finished() {
			continue
		}
		members++
		address := other.Status.Address
		if p := c.application(remote.name).processes[other.Spec.Ordinal]; p != nil {
			address = p.address()
		}
		read := own.members[other.Peer()]
		c.require(9, read != nil && *read != dataRead{}, "%s has not run relation-joined and relation-changed for %s in %s", unit.Name, other.Name, key)
		if read != nil {
			c.requireLatestRead(unit, *read, other.Name+" in "+key, bagOf(published.value).WithAddress(address))
		}
	}
	c.require(9, len(own.members) == members, "%s has not run relation-departed for a unit that has left %s", unit.Name, key)
	shared := bagOf(remote.sharedValue(remoteKey, remote.app.Status.Shared.Data[remoteKey][dataKey]))
	// The data is also lost if the Relation was deleted during the restore, and has been created again with its ID.
	_, id := state.SplitRelationKey(key)
	mayBeLost := remote.mayHaveOlderValues || c.relationDeletedAt[id] != 0
	mayKeepLostData := remote != c && mayBeLost && shared == nil && strings.Contains(own.shared.text, dataKey)
	if !c.excuse(mayKeepLostData, agentKeepsLostData) {
		c.requireLatestRead(unit, own.shared, remote.name+" in "+key, shared)
	}
}

func (c *cluster) requireLatestRead(unit *state.Unit, read dataRead, owner string, latest state.Bag) {
	var seen state.Bag
	_ = json.Unmarshal([]byte(read.text), &seen) // If the hook has never run, it has seen nothing.
	c.require(9, read.wasSkipped || maps.Equal(seen, latest), "%s has last read %v of %s, whose data is %v", unit.Name, seen, owner, latest)
}

func bagOf(value string) state.Bag {
	if value == "" {
		return nil
	}
	return state.Bag{dataKey: value}
}
