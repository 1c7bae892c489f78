//go:build simulation

package simulation

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// This file checks the guarantees that must hold at all times. The cluster and the pods call an
// on... method whenever something happens. The numbers are those of docs/guarantees.md.

// teardownHooks are the hooks that a dying unit must run, in order.
var teardownHooks = []state.Hook{"data-storage-detaching", state.Stop, state.Remove}

// checker records what has really happened, independently of what winddown has stored about it.
// A field whose name ends in At holds a value of cluster.version.
type checker struct {
	// members has an entry for each ordinal that needs a teardown, from the first start of its
	// workload until its unit is dead.
	members [maxOrdinals]*member
	// deletableClaims holds the UIDs of the volume claims whose deletion a user has requested.
	deletableClaims map[types.UID]bool
	// passBeganAt is when the reconcile pass that is now writing began.
	passBeganAt int
	// passNow is the time that was given to the planner in that pass.
	passNow time.Time
	// caughtUpAt is when a reconcile pass last began that found nothing to do, and no write that was failing.
	caughtUpAt int
	// gateClosedAt is when the gate last stopped being Never. The other two are when onEviction and the pod template last changed.
	gateClosedAt, evictionPolicyChangedAt, templateChangedAt int
	podFacts                                                 [maxOrdinals]podFacts
	// leaving is true for an ordinal from when its unit becomes dying until that unit is removed.
	leaving [maxOrdinals]bool
	// restoredAt is when the last restore began, or 0 if there has been none.
	restoredAt int
	// pendingRestore holds the objects that the restore has not created yet.
	pendingRestore backup
	// resumedAt is when a suspension last ended, and lastRemovalAt is when a unit last stopped being alive or was removed.
	resumedAt, lastRemovalAt int
	hasLoweredStart          bool
	holdFacts
	leaderFacts
	hasAlwaysWaitedForPeers bool
	// usedRelationIDs holds the ID of each relation for which a unit has started a hook.
	usedRelationIDs map[relation.ID]bool
}

// member is a workload that has started, and so may hold data.
type member struct {
	// unit is the UID of its Unit. It is empty until the pod is adopted.
	unit types.UID
	// hasData is true once its unit has finished its setup hooks.
	hasData bool
}

// unitFacts is what has really happened to one unit. A later unit with the same name has its own.
type unitFacts struct {
	// removalRequested is true once the unit has been surplus, or a user has removed it by name.
	removalRequested bool
	// forced and destroyStorage are true once a removal has been requested with that option.
	forced, destroyStorage bool
	// hasOldAgent is true if the unit's agent may treat a missing hook as done. Only force can
	// then make the unit dead.
	hasOldAgent bool
	// withinScaleAt is when the scale last came to include the unit, or 0 if the unit is surplus.
	withinScaleAt int
	// stoppedAt is when the unit was marked stopped, or 0 if it is not.
	stoppedAt int
	// succeeded and skipped hold the teardown hooks that have succeeded, and those that an operator has skipped.
	succeeded, skipped []state.Hook
	// hookPod is the UID of the pod in which one of the unit's hooks is running, if any is.
	hookPod types.UID
	// survivorListedAt holds, for each ordinal, when this dying unit's roster first listed it as a survivor.
	survivorListedAt [maxOrdinals]int
	// relations is keyed like a Unit's status.relations.
	relations map[string]*relationFacts
	// setUpAt is when the unit first finished start, returnedAt when it last came back from a suspension, leftAt
	// when it left its relations, and markedDeadAt when it was marked dead. Each is 0 until then.
	setUpAt, returnedAt, leftAt, markedDeadAt int
	hasBegunStop                              bool
	// restoredLateAt is when its Unit was restored, if a unit had left since that restore began. Otherwise it is 0.
	restoredLateAt int
	// electedInTerm is the last term for which leader-elected has succeeded or been skipped.
	electedInTerm int64
	restartFacts
	replaceFacts
	postTeardownFacts
}

func (f *unitFacts) hasSucceededOrSkipped(hook state.Hook) bool {
	return slices.Contains(f.succeeded, hook) || slices.Contains(f.skipped, hook)
}

// requireTornDown requires that the ordinal has no member, before an action that removes its pod.
func (c *cluster) requireTornDown(o int, action string) {
	c.require(1, c.members[o] == nil || c.mayStop(o), "%s %s/%d, which has not been torn down", action, c.name, o)
}

// requireApplicationRestored requires that an object is not written while a restore has created
// it, but has not created its Application yet.
func (c *cluster) requireApplicationRestored(object string) {
	c.require(10, c.pendingRestore.app == nil, "%s was changed before its Application had been restored", object)
}

// recordSurplusUnits records which units the Application now includes, and which it does not.
func (c *cluster) recordSurplusUnits() {
	for _, unit := range nonNil(c.units) {
		facts := c.facts[unit.UID]
		isSurplus := c.app == nil || c.app.BeingRemoved() ||
			int(unit.Spec.Ordinal) >= c.endOf(max(*c.app.Spec.Scale, c.app.Spec.Teardown.MinScale)) && !c.isSuspended()
		if isSurplus {
			facts.removalRequested = true
			facts.withinScaleAt = 0
		} else if facts.withinScaleAt == 0 {
			facts.withinScaleAt = c.version
		}
	}
}

func (c *cluster) onApplicationRemoved(app *state.Application) {
	needsTeardown := app.Spec.OnDelete == state.TeardownOnDelete && len(nonNil(c.members)) > 0
	c.require(9, !needsTeardown, "the Application was removed before its units were torn down")
	for _, r := range c.relations.existing() {
		c.require(10, r.Spec.ID == 0 || versionOf(&r.ObjectMeta) > c.passBeganAt, "%s was removed before its Relation %s", c.name, r.Name)
	}
}

func (c *cluster) onStatefulSetChanged(old, set *appsv1.StatefulSet) {
	c.requireApplicationRestored("the StatefulSet")
	if templateRevision(old) != templateRevision(set) {
		c.templateChangedAt = c.version + 1
	}
	if c.isHolding() || c.stoppedHoldingAt > c.passBeganAt {
		return
	}
	for o := replicasEndOf(set); o < replicasEndOf(old); o++ {
		c.requireTornDown(o, "the replicas were lowered past")
	}
}

func (c *cluster) onUnitCreated(unit *state.Unit) {
	o := unit.Spec.Ordinal
	c.require(6, unit.Spec.Life == state.Alive || c.restoredAt > 0, "%s was created %s", unit.Name, unit.Spec.Life)
	c.checkOrdinal(unit)
	c.facts[unit.UID] = &unitFacts{removalRequested: unit.Spec.Life != state.Alive}
	// If a restore has lost the Unit of a member that was leaving, that member is still leaving.
	c.leaving[o] = c.leaving[o] && c.members[o] != nil
	c.recordSurplusUnits()
	if c.members[o] != nil {
		c.members[o].unit = unit.UID
	}
}

func (c *cluster) onUnitChanged(old, unit *state.Unit) {
	c.checkReplacement(old, unit)
	c.checkUnitTransition(old, unit)
	c.checkRestartsOnUnitChange(old, unit)
	c.updateProtection()
	c.requireApplicationRestored(unit.Name)
	c.checkBatch(old, unit)
	c.recordStopped(unit)
	c.recordPostTeardownOffer(unit)
	c.recordRelationProgress(old, unit)
	if old.AwaitsRestore() && !unit.AwaitsRestore() {
		c.recordRestoredMembers(unit)
	}
	if old.Spec.Life == state.Alive && unit.Spec.Life == state.Dying {
		c.checkTeardownMayBegin(unit)
		c.checkPeersHaveJoined(unit)
	}
	if old.Spec.Life != unit.Spec.Life {
		c.countIf(c.firstOrdinal() > 0 && old.Spec.Life == state.Dying, teardownAboveOrdinalZero)
		c.lastRemovalAt = c.version
	}
	defer c.updateHoldFacts()

	o := unit.Spec.Ordinal
	c.leaving[o] = c.leaving[o] || unit.Spec.Life == state.Dying
	if c.members[o] != nil && unit.Status.Stage == state.StageIdle {
		c.members[o].hasData = true
	}
	if unit.Spec.Life == state.Dead {
		if old.Spec.Life != state.Dead {
			c.facts[unit.UID].markedDeadAt = c.version
			c.onUnitMarkedDead(unit)
		}
		c.recordDeletableClaim(unit)
	}
	c.checkLeadership(old, unit)
}

// checkUnitTransition requires that a unit's life and its teardown only move forward, and that
// it leaves only on request.
func (c *cluster) checkUnitTransition(old, unit *state.Unit) {
	facts := c.facts[unit.UID]
	from, to := old.Spec.Life, unit.Spec.Life
	order := []state.Life{state.Alive, state.Dying, state.Dead}
	c.require(3, slices.Index(order, from) <= slices.Index(order, to), "%s went from %s to %s", unit.Name, from, to)
	c.require(6, to == state.Alive || from != state.Alive || facts.removalRequested || facts.isReplaced, "%s is %s, but its removal was never requested", unit.Name, to)

	admitsPod := old.Status.Pod != unit.Status.Pod
	hadFinished := from == state.Dead || old.Status.TeardownComplete
	c.require(5, !admitsPod || !hadFinished, "%s admitted a pod after it was torn down or dead", unit.Name)

	if old.Status.Stage == state.StageTeardown {
		for _, hook := range old.Status.Finished {
			c.require(7, slices.Contains(unit.Status.Finished, hook), "%s has lost the record that it ran %s", unit.Name, hook)
		}
	}
	leavesAsSurplus := from == state.Alive && to != state.Alive && unit.Spec.Destroy == nil
	if leavesAsSurplus {
		// A scale-down that is reversed during a reconcile pass may still take effect.
		wasReversedBeforePass := facts.withinScaleAt != 0 && facts.withinScaleAt <= c.passBeganAt
		c.require(6, !wasReversedBeforePass, "%s is %s because of a scale-down that had been reversed", unit.Name, to)
	}
}

// checkBatch requires that a unit does not become dying while another dying unit has it listed
// as a survivor. That other unit's hooks may be moving data to it.
func (c *cluster) checkBatch(old, unit *state.Unit) {
	if unit.Spec.Life != state.Dying {
		return
	}
	facts := c.facts[unit.UID]
	for _, o := range unit.Spec.Teardown.Roster.Survivors.List() {
		facts.survivorListedAt[o] = cmp.Or(facts.survivorListedAt[o], c.version)
	}
	if old.Spec.Life != state.Alive || unit.Forced() {
		return
	}
	for _, other := range nonNil(c.units) {
		listedAt := c.facts[other.UID].survivorListedAt[unit.Spec.Ordinal]
		reliesOnUnit := other.Spec.Life == state.Dying && listedAt != 0 && listedAt <= c.passBeganAt
		c.require(1, !reliesOnUnit, "%s is dying, while %s may be sending it data", unit.Name, other.Name)
	}
}

func (c *cluster) onUnitMarkedDead(unit *state.Unit) {
	facts := c.facts[unit.UID]
	if c.members[unit.Spec.Ordinal] != nil && !facts.forced {
		for _, hook := range teardownHooks {
			c.require(1, facts.hasSucceededOrSkipped(hook), "%s is dead before %s has succeeded", unit.Name, hook)
		}
	}
	c.members[unit.Spec.Ordinal] = nil
}

// recordDeletableClaim records whether a dead unit's volume claim may be deleted. The storage policy, or an
// eviction under Replace, allows that only if every teardown hook has succeeded. An explicit request always does.
func (c *cluster) recordDeletableClaim(unit *state.Unit) {
	claim := c.claims[unit.Spec.Ordinal]
	if claim == nil {
		return
	}
	facts := c.facts[unit.UID]
	policyDeletes := c.app != nil && c.app.Spec.Teardown.Storage == state.DeleteStorage || facts.isReplaced
	allHooksSucceeded := len(facts.succeeded) >= len(teardownHooks)
	if (policyDeletes && allHooksSucceeded) || facts.destroyStorage {
		c.deletableClaims[claim.UID] = true
	}
}

// onUnitRemoved requires that a dead unit's Departure explains each teardown hook that has not
// succeeded. The departure is nil if none was written.
func (c *cluster) onUnitRemoved(unit *state.Unit, departure *state.Departure) {
	c.requireApplicationRestored(unit.Name)
	c.roleIsDeleted = c.roleIsDeleted || unit.Spec.Released && c.app != nil
	c.leaving[unit.Spec.Ordinal] = false
	c.lastRemovalAt = c.version + 1
	mayBeRemoved := unit.Spec.Life == state.Dead || unit.Spec.Released || c.app == nil
	c.require(3, mayBeRemoved, "%s was removed while %s", unit.Name, unit.Spec.Life)
	if unit.Spec.Life != state.Dead {
		return
	}
	c.checkPostTeardownOnRemoval(unit, "the Unit")
	c.require(1, departure != nil, "%s was removed without a Departure", unit.Name)
	if departure == nil || !departure.Record.Started {
		return
	}
	record := departure.Record
	wasForced := record.Destroy != nil && record.Destroy.Force
	statusWasLost := record.Restore != nil && record.Restore.StatusLost
	for _, hook := range teardownHooks {
		isExplained := wasForced || statusWasLost || slices.Contains(record.Skipped, hook)
		hasSucceeded := slices.Contains(c.facts[unit.UID].succeeded, hook)
		c.require(1, hasSucceeded || isExplained, "nothing records why %s did not finish %s", unit.Name, hook)
	}
}

func (c *cluster) onClaimDeleted(claim *metav1.ObjectMeta) {
	o := ordinalOf(claim.Name)
	mayBeDeleted := c.deletableClaims[claim.UID] && c.members[o] == nil
	c.countIf(c.units[o] != nil && c.facts[c.units[o].UID].isReplaced, replacedClaimDeleted)
	c.require(10, mayBeDeleted, "%s was deleted without a request, or before its unit was dead", claim.Name)
	if dead := c.units[o]; dead != nil && dead.Spec.Life == state.Dead {
		c.checkPostTeardownOnRemoval(dead, claim.Name)
	}
}

// onWorkloadStarted records a new member. admittedAs is the UID of the pod's Unit, and is empty
// for a pod without winddown's init container.
func (c *cluster) onWorkloadStarted(o int, admittedAs types.UID) {
	stored := c.units[o]
	// A unit can be forced out after its pod is admitted, and before the kubelet starts the workload.
	wasForcedOut := admittedAs != "" && (stored == nil || stored.UID != admittedAs || stored.Spec.Life == state.Dead)
	if !wasForcedOut && c.members[o] == nil {
		c.members[o] = &member{unit: admittedAs}
	}
}

func (c *cluster) onHookStarted(unit *state.Unit, hook state.Hook, p *podProcess) {
	facts := c.facts[unit.UID]
	c.require(7, facts.hookPod == "", "%s runs %s while another hook is running", unit.Name, hook)
	facts.hookPod = p.pod
	if slices.Contains(bothRestartHooks, hook) {
		c.onRestartHookStarted(unit, hook, p)
	}
	if hook == state.PostTeardown {
		c.onPostTeardownStarted(unit)
	}
	if relationKindOf(hook) != "" {
		c.onRelationHookStarted(unit, p.event)
	}
	if hook == state.Stop && !facts.hasBegunStop {
		facts.hasBegunStop = true
		c.checkRelationsAreLeft(unit)
		c.checkRemoteUnitsHaveDeparted(unit, p)
	}
	if hook == teardownHooks[0] {
		c.checkHandover(unit)
	}
	c.require(7, hook != state.LeaderElected || unit.Leads(), "%s runs leader-elected, and is not the leader", unit.Name)
	if i := slices.Index(teardownHooks, hook); i >= 0 {
		isInOrder := i == 0 || facts.hasSucceededOrSkipped(teardownHooks[i-1]) || facts.hasOldAgent
		c.require(4, !p.probeFailedAt.IsZero() || p.resumesTeardown, "%s runs %s before its probe has failed", unit.Name, hook)
		c.require(7, !slices.Contains(unit.Status.Finished, hook), "%s runs %s again, which is recorded as done", unit.Name, hook)
		c.require(7, isInOrder, "%s runs %s out of order", unit.Name, hook)
		c.require(6, unit.Spec.Life == state.Dying, "%s runs %s while %s", unit.Name, hook, unit.Spec.Life)
	}
	member := c.members[unit.Spec.Ordinal]
	hasData := unit.Spec.Adopted || (member != nil && member.hasData)
	c.require(6, hook != state.Install || !hasData, "%s runs install on existing data", unit.Name)
}

func (c *cluster) onHookEnded(unit types.UID, hook state.Hook, outcome state.Outcome) {
	facts := c.facts[unit]
	facts.hookPod = ""
	facts.hasFailed = facts.hasFailed || outcome == state.Failed
	if slices.Contains(bothRestartHooks, hook) {
		c.countIf(outcome == state.Failed, restartHookFails)
		if outcome == state.Succeeded {
			c.onRestartHookDone(facts, hook)
		}
	}
	if outcome == state.Succeeded && hook == state.PostTeardown {
		c.facts[facts.runsPostTeardownFor.UID].postTeardownEnded = true
	}
	if outcome == state.Succeeded && slices.Contains(teardownHooks, hook) && !slices.Contains(facts.succeeded, hook) {
		facts.succeeded = append(facts.succeeded, hook)
	}
}
