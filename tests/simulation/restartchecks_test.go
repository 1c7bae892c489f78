//go:build simulation

package simulation

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// This file checks guarantees 13 and 14, and keeps the checker's record of which restart hooks have run in which
// pod. podchecks_test.go checks who may take a pod.

// releaseDelay is how long a release must wait for a post-restart that is not failing.
const releaseDelay = 30 * time.Second

// restartFacts is what has really happened in one unit's restarts. A field whose name ends in At holds a value
// of cluster.version.
type restartFacts struct {
	// loaded is the hook revision that the unit's agent has last recorded.
	loaded hookSet
	// inRestart is true from the start of pre-restart until post-restart has succeeded, or has been skipped.
	inRestart bool
	// restartPod is the pod in which pre-restart last began.
	restartPod types.UID
	// preparedPod is the pod in which pre-restart has succeeded or been skipped, until a restart hook runs again.
	preparedPod types.UID
	// hasFailed is true if one of the unit's hooks has failed during its current restart.
	hasFailed bool
	// chosen is the write that last chose the unit to restart, turnEnded the one that last ended its turn, and
	// markedDying the one that began its teardown.
	chosen, turnEnded, markedDying write
	// markedPod is the pod that the unit ran in when it was marked dying.
	markedPod types.UID
	// requestedPod is the pod whose restart a user has last requested, and requestCancelledAt is when that was cancelled.
	requestedPod       types.UID
	requestCancelledAt int
}

// write is when one of the controllers' writes was planned, and when it was stored.
type write struct{ plannedAt, storedAt int }

// currentWrite describes the write that is being stored.
func (c *cluster) currentWrite() write { return write{c.passBeganAt, c.version} }

// overlaps reports whether each write was planned before the other was stored. One controller never does that.
func (w write) overlaps(other write) bool {
	return w.plannedAt < other.storedAt && other.plannedAt < w.storedAt
}

// isGated reports whether the user has asked for the restarts of the alive unit at the ordinal to be gated, and
// its agent has had the chance to learn that.
func (c *cluster) isGated(o int) bool {
	unit := c.units[o]
	if unit == nil || unit.Spec.Life != state.Alive || unit.Status.Pod == "" || unit.AwaitsRestore() || c.isReleasing() || unit.Spec.Released {
		return false
	}
	gate := c.app.Spec.Restarts.Gate
	return gate == state.GateAlways || gate != state.GateNever && len(c.facts[unit.UID].loaded.restartHooks) > 0
}

func (c *cluster) isReleasing() bool {
	return c.app == nil || c.app.DeletionTimestamp != nil && !c.app.BeingRemoved()
}

// wasGateOpenSince reports whether the gate has been Never at any time since then. That ends every wait for a restart.
func (c *cluster) wasGateOpenSince(version int) bool {
	return c.app != nil && c.app.Spec.Restarts.Gate == state.GateNever || c.gateClosedAt > version
}

// unitsInRestart returns the alive units that have begun pre-restart, and have yet to finish post-restart.
func (c *cluster) unitsInRestart() []*state.Unit {
	return slices.DeleteFunc(nonNil(c.units), func(u *state.Unit) bool {
		return u.Spec.Life != state.Alive || !c.facts[u.UID].inRestart
	})
}

// onRestartsSpecChanged records the changes to the Application that the checks of restarts depend on.
func (c *cluster) onRestartsSpecChanged(old, app *state.Application) {
	if old.Spec.Restarts.Gate == state.GateNever && app.Spec.Restarts.Gate != state.GateNever {
		c.gateClosedAt = c.version
	}
	if old.Spec.Restarts.OnEviction != app.Spec.Restarts.OnEviction {
		c.evictionPolicyChangedAt = c.version
	}
	if turn := app.Status.RestartTurn; turn != old.Status.RestartTurn && c.facts[turn.UID] != nil {
		c.facts[turn.UID].chosen = c.currentWrite()
	}
}

// onAgentWrite is called before an agent's write is stored. It counts a restart hook as run if the agent passes
// over it, and there really is no file for it, or a user has asked to skip it.
func (c *cluster) onAgentWrite(old, unit *state.Unit, p *podProcess) {
	facts := c.facts[unit.UID]
	c.recordSkippedRelationHook(old, unit)
	facts.loaded = hookSets[unit.Spec.Hooks.Revision]
	before, after := old.Status.Restart, unit.Status.Restart
	var passed state.Hook
	switch {
	case before != nil && after == nil:
		passed = state.PostRestart
	case after != nil && after.Phase == state.RestartPrepared && (before == nil || before.ID != after.ID || before.Phase != after.Phase):
		passed = state.PreRestart
	}
	switch asked := old.PendingResolution(); {
	case passed == "" || unit.Spec.Life != state.Alive:
	case asked != nil && asked.Skip && asked.Hook == passed && p.attempt == nil:
		c.count(restartHookSkipped)
		c.onRestartHookStarted(old, passed, p)
		c.onRestartHookDone(facts, passed)
	case !facts.loaded.has(passed):
		c.onRestartHookStarted(old, passed, p)
		c.onRestartHookDone(facts, passed)
	}
}

// onRestartHookStarted requires that a restart begins only while no other unit is in one, or is being torn down.
func (c *cluster) onRestartHookStarted(unit *state.Unit, hook state.Hook, p *podProcess) {
	facts := c.facts[unit.UID]
	facts.preparedPod = ""
	if hook == state.PostRestart {
		c.countIf(facts.inRestart && facts.restartPod == p.pod, postRestartInSamePod)
		c.countIf(facts.inRestart && facts.restartPod != p.pod, postRestartInNewPod)
		return
	}
	c.countIf(facts.inRestart && facts.restartPod != p.pod, secondPreRestart)
	wasInRestart := facts.inRestart
	facts.inRestart, facts.restartPod = true, p.pod
	if wasInRestart {
		return
	}
	facts.hasFailed = false
	c.requireOnlyRestart(unit, "begins pre-restart")
	for _, other := range nonNil(c.units) {
		otherFacts := c.facts[other.UID]
		if other.Spec.Life == state.Dying {
			isExcused := c.excuse(otherFacts.forced, forcedDuringRestart) || c.excuse(otherFacts.markedDying.overlaps(facts.chosen), twoControllersBeginWork) ||
				c.wasRestoredLate(other, facts.chosen.plannedAt)
			c.require(13, isExcused, "%s begins pre-restart while %s is being torn down", unit.Name, other.Name)
		}
	}
}

// requireOnlyRestart requires that no other unit is in a restart.
func (c *cluster) requireOnlyRestart(unit *state.Unit, action string) {
	for _, other := range c.unitsInRestart() {
		if other.UID != unit.UID {
			isExcused := c.excuse(c.wasGateOpenSince(c.facts[unit.UID].chosen.plannedAt), gateWasOpen) ||
				c.wasRestoredLate(other, c.facts[unit.UID].chosen.plannedAt) || c.wasRestoredLate(unit, c.facts[other.UID].chosen.plannedAt)
			c.require(13, isExcused, "%s %s before %s has finished post-restart", unit.Name, action, other.Name)
		}
	}
}

// onRestartHookDone records that the hook has succeeded.
func (c *cluster) onRestartHookDone(facts *unitFacts, hook state.Hook) {
	if hook == state.PreRestart {
		facts.preparedPod = facts.restartPod
	} else {
		facts.inRestart = false
	}
}

// isFailing reports whether there is a hook, and an attempt of it has failed.
func isFailing(hook *state.HookRun) bool { return hook != nil && hook.Failures > 0 }

// checkRestartsOnUnitChange requires that no teardown, refresh or release begins while a unit is in a restart.
func (c *cluster) checkRestartsOnUnitChange(old, unit *state.Unit) {
	facts := c.facts[unit.UID]
	switch {
	case old.Spec.Life == state.Alive && unit.Spec.Life == state.Dying:
		facts.markedDying, facts.markedPod = c.currentWrite(), unit.Status.Pod
		restarting := c.unitsInRestart()
		if facts.inRestart {
			restarting = append(restarting, unit)
		}
		for _, other := range restarting {
			isExcused := c.excuse(facts.forced, forcedDuringRestart) || c.mayBeginDuringRestartOf(other)
			c.require(13, isExcused, "%s is dying before %s has finished post-restart", unit.Name, other.Name)
		}
	case old.Spec.Hooks != unit.Spec.Hooks && unit.Spec.Life == state.Alive:
		// A unit that has never run with hooks has nothing to refresh.
		isRefresh := old.Status.Hooks != nil && old.Status.Stage != state.StageSetup
		for _, other := range c.unitsInRestart() {
			// A hook may have been failing since before the restart.
			isFix := other == unit && (facts.hasFailed || isFailing(old.Status.Hook) || isFailing(old.Status.Reaction))
			isExcused := !isRefresh || c.excuse(isFix, hooksFixRestart) || c.mayBeginDuringRestartOf(other)
			c.require(13, isExcused, "%s is given new hooks before %s has finished post-restart", unit.Name, other.Name)
		}
	case unit.Spec.Released && !old.Spec.Released:
		if facts.inRestart {
			hasWaited := c.app == nil || !c.now.Before(c.app.DeletionTimestamp.Add(releaseDelay))
			isExcused := c.excuse(hasWaited || facts.hasFailed, releasedDuringRestart) || c.excuse(c.wasGateOpenSince(c.passBeganAt), gateWasOpen)
			c.require(14, isExcused, "%s is released before it has finished post-restart", unit.Name)
		}
		facts.inRestart, facts.requestCancelledAt = false, cmp.Or(facts.requestCancelledAt, c.version)
	case old.Spec.Restart != nil && unit.Spec.Restart == nil:
		facts.turnEnded = c.currentWrite()
		hasGivenUp := facts.evictedPod == old.Spec.Restart.Pod && c.app != nil && c.now.Sub(facts.lastAttempt) > c.app.Spec.Restarts.CancelDelay()
		c.countIf(hasGivenUp && facts.inRestart && facts.restartPod == unit.Status.Pod, drainOutlastsCancelAfter)
	case unit.Spec.Stopped:
		c.countIf(facts.inRestart, suspensionDuringRestart)
	}
}

// mayBeginDuringRestartOf reports whether the current write has an excuse for ignoring the unit's restart.
func (c *cluster) mayBeginDuringRestartOf(unit *state.Unit) bool {
	return c.excuse(c.wasGateOpenSince(c.passBeganAt), gateWasOpen) || c.wasRestoredLate(unit, c.passBeganAt) ||
		c.excuse(c.currentWrite().overlaps(c.facts[unit.UID].chosen), twoControllersBeginWork)
}

// checkFinalRestarts requires that every restart, request and drain is over, and that no record of one is left.
func (sim *simulator) checkFinalRestarts() {
	for o, unit := range sim.units {
		sim.require(9, sim.drains[o] == nil, "the drain of db-%d never ends", o)
		if unit == nil || sim.isSuspended() {
			continue
		}
		facts, pod := sim.facts[unit.UID], sim.pods[o]
		sim.require(14, !facts.inRestart, "%s has begun pre-restart, and has never finished post-restart", unit.Name)
		isUnfulfilled := pod != nil && pod.UID == facts.requestedPod && facts.requestCancelledAt == 0
		sim.require(9, !isUnfulfilled, "the requested restart of %s never happens", unit.Name)
		hasRecord := unit.Spec.Restart != nil || unit.Spec.RestartRequest != nil || unit.Spec.Eviction != nil || unit.Status.Restart != nil
		sim.require(10, !hasRecord, "%s still has the record of a restart or an eviction", unit.Name)
	}
}
