//go:build simulation

package simulation

import (
	"slices"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// This file checks the leadership, and the application's data, which only the leader writes.

// leaderFacts is the checker's record of the application's data.
type leaderFacts struct {
	// sharedValues holds what the leaders' hooks have last published, by the key of the relation.
	sharedValues map[string]string
	// mayHaveOlderValues is true after a restore from a backup that may lack the last writes. A key that is not in
	// sharedValues may then have any value.
	mayHaveOlderValues bool
}

// isLeader ignores a restored Unit that has not been resumed, because that runs no hook.
func isLeader(unit *state.Unit) bool { return unit.Leads() && !unit.AwaitsRestore() }

// leader returns the leader's Unit, or nil.
func (c *cluster) leader() *state.Unit {
	for _, unit := range c.units {
		if unit != nil && isLeader(unit) {
			return unit
		}
	}
	return nil
}

// checkLeadership requires that there is at most one leader, and that its term does not end while its pod runs a hook.
func (c *cluster) checkLeadership(old, unit *state.Unit) {
	for _, other := range c.units {
		if other != nil && other != unit && isLeader(unit) && isLeader(other) {
			c.require(7, false, "%s and %s are both the leader", unit.Name, other.Name)
		}
	}
	if !isLeader(old) && isLeader(unit) {
		c.forgetDataOfUnknownRelations(unit)
	}
	if isLeader(old) && !unit.Leads() {
		pod := c.pods[unit.Spec.Ordinal]
		runsHook := pod != nil && c.facts[unit.UID].hookPod == pod.UID
		c.require(7, !runsHook, "%s loses the leadership while it runs a hook", unit.Name)
		c.countIf(len(c.sharedValues) > 0, leaderWithDataReplaced)
	}
}

// forgetDataOfUnknownRelations lets a new leader drop the data of a relation that it is not in, if a restore has left out its Relation.
func (c *cluster) forgetDataOfUnknownRelations(leader *state.Unit) {
	for key := range c.sharedValues {
		_, id := state.SplitRelationKey(key)
		exists := slices.ContainsFunc(c.relations.existing(), func(r *relation.Relation) bool { return r.Spec.ID == id })
		isIn := slices.ContainsFunc(leader.Spec.Relations, func(r state.UnitRelation) bool { return r.ID == id })
		if c.excuse(id != 0 && c.relationDeletedAt[id] == 0 && !exists && !isIn, restoredRelationLost) {
			delete(c.sharedValues, key)
			c.mayHaveOlderValues = true
		}
	}
}

// checkHandover requires that a leader starts its teardown hooks only if no unit has stayed that could take over.
func (c *cluster) checkHandover(unit *state.Unit) {
	markedAt := c.facts[unit.UID].markedDying.plannedAt
	hasSuccessor := slices.ContainsFunc(nonNil(c.units), func(u *state.Unit) bool {
		facts := c.facts[u.UID]
		hasStayed := facts.withinScaleAt != 0 && facts.withinScaleAt < markedAt && !facts.removalRequested
		return hasStayed && u.Spec.Life == state.Alive && u.Spec.Destroy == nil && !u.Spec.Released && !c.wasRestoredLate(u, markedAt)
	})
	c.require(7, !unit.Leads() || unit.Forced() || !hasSuccessor || c.restoredAt > markedAt, "%s begins its teardown as the leader, although another unit stays", unit.Name)
}

// sharedValue returns what the application must have published in the relation. If that is not known, it returns found.
func (c *cluster) sharedValue(key, found string) string {
	// A deleted Relation's ID comes back if a restored application still has it. The leader may have dropped the data by then.
	if _, id := state.SplitRelationKey(key); id != 0 && c.relationDeletedAt[id] != 0 {
		return found
	}
	if value, isKnown := c.sharedValues[key]; isKnown || !c.mayHaveOlderValues {
		return value
	}
	return found
}

// checkLeaderReads requires that a leader reads what it, or an earlier leader, has last published.
func (c *cluster) checkLeaderReads(p *podProcess, key, read string) {
	stored := c.units[p.ordinal]
	_, id := state.SplitRelationKey(key)
	if stored == nil || stored.UID != p.unit.UID || !stored.Leads() || c.app == nil || id != 0 && c.relationDeletedAt[id] != 0 {
		return
	}
	latest := c.sharedValue(key, read)
	c.require(7, read == latest, "%s reads %q as the application's data in %s, which is %q", stored.Name, read, key, latest)
}

// checkFinalLeader requires that one unit is the leader, and has been told so.
func (c *cluster) checkFinalLeader() {
	leader := c.leader()
	c.require(9, leader != nil || len(nonNil(c.units)) == 0, "%s has no leader at the end", c.name)
	if leader != nil {
		c.require(9, c.facts[leader.UID].electedInTerm == leader.Spec.LeaderTerm, "%s has never run leader-elected in its term", leader.Name)
	}
}
