//go:build simulation

package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// This file simulates a backup tool that restores the application into an empty cluster.

// backup holds the saved objects that a restore creates after the StatefulSet and the claims.
type backup struct {
	app   *state.Application
	units [maxOrdinals]*state.Unit
}

// beginRestore restores the main application from a backup. In half of the histories that have relations, it restores
// the whole namespace, and the Relations then arrive later or never. The backup contains everything, or no Units and
// no status, or the Units but no status.
func (sim *simulator) beginRestore(n int) string {
	withStatus, withUnits := n%3 == 0, n%3 != 1
	restored := sim.applications[:1]
	if n/3%2 == 0 {
		restored = sim.applications
	}
	for _, each := range restored {
		if !each.prepareBackup() || sim.pendingRelations != (relationSlots{}) {
			return noEffect
		}
	}
	for _, each := range restored {
		each.replaceWithBackup(withStatus, withUnits)
	}
	if len(restored) > 1 {
		sim.backUpRelations(withStatus, n/6%3 > 0)
	}
	return fmt.Sprintf("a restore of %d applications begins (with status: %t, with Units: %t)", len(restored), withStatus, withUnits)
}

// backUpRelations empties the namespace of Relations, and keeps them for a later event if they are in the backup.
func (ns *namespace) backUpRelations(withStatus, isInBackup bool) {
	for slot, r := range ns.relations {
		if r == nil || !isInBackup {
			continue
		}
		ns.pendingRelations[slot] = r.DeepCopy()
		if !withStatus {
			ns.pendingRelations[slot].Status = relation.Status{}
		}
	}
	ns.relations = relationSlots{}
}

// replaceWithBackup takes a backup, deletes every object and every pod, and creates the volume claims
// and the StatefulSet again. Later events create the Application and the Units.
func (sim *simulator) replaceWithBackup(withStatus, withUnits bool) {
	sim.forgetWhatBackupLacks(withStatus, withUnits)
	sim.pendingRestore = sim.takeBackup(withStatus, withUnits)
	for _, unit := range sim.unitsInRestart() {
		sim.count(restoreDuringRestart)
		hasRecord := withStatus || withUnits && unit.Spec.Restart != nil && !unit.Spec.Restart.WithoutHooks
		sim.facts[unit.UID].inRestart = !sim.excuse(!hasRecord, restoreLosesRestart)
	}

	for _, p := range nonNil(sim.processes) {
		p.crashAgent(sim.cluster)
	}
	sim.app = nil
	sim.units = [maxOrdinals]*state.Unit{}
	sim.pods = [maxOrdinals]*corev1.Pod{}
	sim.processes = [maxOrdinals]*podProcess{}
	sim.drains = [maxOrdinals]*drain{}
	sim.roleIsMarked = false
	sim.controllers = [2]controller{}
	sim.holdFacts = holdFacts{}

	for o, claim := range sim.claims {
		if claim != nil {
			restored := *claim
			clearIdentity(&restored)
			sim.assignVersion(&restored)
			sim.claims[o] = &restored
		}
	}
	set := *sim.set
	clearIdentity(&set.ObjectMeta)
	set.Status = appsv1.StatefulSetStatus{}
	sim.storeStatefulSet(&set)
	sim.setController.syncCache(sim.cluster)
	sim.restoredAt = sim.version
}

// prepareBackup runs the controller until it has nothing to write, because a backup contains only
// what the controller has saved. It reports whether a backup can be taken now.
func (sim *simulator) prepareBackup() bool {
	if sim.app == nil || sim.app.DeletionTimestamp != nil || sim.isRestoring() || sim.forbidden != "" {
		return false
	}
	sim.controllers[0].crash()
	for before := -1; before != sim.version && sim.violation == ""; {
		before = sim.version
		sim.controllers[0].syncCaches(sim.cluster, allResources...)
		sim.finishPass(0)
	}
	for _, claim := range nonNil(sim.claims) {
		if claim.DeletionTimestamp != nil {
			return false // A backup tool leaves out an object that is being deleted.
		}
	}
	return hasInitContainer(sim.set) && !deletesClaimsWhenScaled(sim.set) && !sim.isRestoring()
}

func (sim *simulator) takeBackup(withStatus, withUnits bool) backup {
	saved := backup{app: sim.app.DeepCopy()}
	if !withStatus {
		saved.app.Status = state.ApplicationStatus{}
	}
	for o, unit := range sim.units {
		if unit == nil || !withUnits {
			continue
		}
		saved.units[o] = unit.DeepCopy()
		if !withStatus {
			saved.units[o].Status = state.UnitStatus{}
		}
	}
	return saved
}

// clearIdentity drops the fields that a backup tool does not restore.
func clearIdentity(object *metav1.ObjectMeta) {
	object.UID = ""
	object.OwnerReferences = nil
}

// isRestoring reports whether the backup tool or the controller still has work to do for a restore.
func (sim *simulator) isRestoring() bool {
	hasPendingObjects := sim.pendingRestore != backup{}
	hasUnitToResume := slices.ContainsFunc(nonNil(sim.units), (*state.Unit).AwaitsRestore)
	hasRoleToMark := sim.restoredAt > 0 && sim.app != nil && !sim.roleIsMarked
	return hasPendingObjects || hasUnitToResume || hasRoleToMark
}

// continueRestore creates an Application, its Units or the Relations, so they can arrive in any order.
func (sim *simulator) continueRestore(n int) string {
	if n/2%3 == 0 && sim.pendingRelations != (relationSlots{}) {
		return sim.restoreRelations()
	}
	target := sim
	if other := sim.other(); other != nil && other.pendingRestore != (backup{}) && n/6%2 == 0 {
		target = other
	}
	if n%2 == 0 {
		return target.name + ": " + target.restoreApplication()
	}
	return target.name + ": " + target.restoreUnits()
}

func (sim *simulator) restoreApplication() string {
	app := sim.pendingRestore.app
	if app == nil {
		return noEffect
	}
	clearIdentity(&app.ObjectMeta)
	sim.assignVersion(&app.ObjectMeta)
	sim.app = app
	sim.pendingRestore.app = nil
	sim.recordSurplusUnits()
	return "the Application is restored"
}

// wasRestoredLate reports whether the Unit has arrived since that version, when winddown had long gone on without it.
func (c *cluster) wasRestoredLate(unit *state.Unit, since int) bool {
	return c.excuse(c.facts[unit.UID].restoredLateAt > since, unitRestoredLate)
}

// restoreUnits creates the saved Units, except where the controller has already created one.
func (sim *simulator) restoreUnits() string {
	if len(nonNil(sim.pendingRestore.units)) == 0 {
		return noEffect
	}
	for o, unit := range sim.pendingRestore.units {
		if unit == nil || sim.units[o] != nil {
			continue
		}
		// It is the same unit with a new UID, so most of the facts about it still apply.
		facts := *sim.facts[unit.UID]
		facts.survivorListedAt = [maxOrdinals]int{}
		facts.destroyStorage = false
		facts.setUpAt, facts.leftAt = 0, 0
		facts.relations = restoredRelationFacts(facts.relations, unit.Status.Pod != "")
		if unit.Status.Hooks == nil {
			facts.loaded = hookSet{}
		}
		clearIdentity(&unit.ObjectMeta)
		sim.assignVersion(&unit.ObjectMeta)
		facts.restoredLateAt = 0
		if sim.lastRemovalAt > sim.restoredAt {
			facts.restoredLateAt = sim.version
		}
		sim.units[o] = unit
		sim.facts[unit.UID] = &facts
	}
	sim.pendingRestore.units = [maxOrdinals]*state.Unit{}
	if sim.app != nil {
		sim.recordSurplusUnits()
	}
	return "the Units are restored"
}
