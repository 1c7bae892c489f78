//go:build simulation

package simulation

import (
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"winddown.dev/winddown/internal/controller/plan"
	"winddown.dev/winddown/state"
)

// This file has the events that are faults: crashes, and what other people's images, charts and
// policies do to an application. In each, n is the event's random number.

func (sim *simulator) crashController(n int) string {
	sim.controllers[n%2].crash()
	return fmt.Sprintf("controller %d crashes", n%2)
}

func (sim *simulator) deleteRandomPod(n int) string {
	o := sim.pickOrdinal(n)
	sim.terminatePod(o)
	return "a user deletes pod " + sim.podName(o)
}

// runWithoutOnePod runs some rounds in which one agent is slow. It either takes no step, or hears nothing of other units.
func (sim *simulator) runWithoutOnePod(n int) string {
	running := nonNil(sim.processes)
	if len(running) == 0 || !sim.hasPeers && sim.other() == nil {
		return noEffect
	}
	p := running[n%len(running)]
	p.delay = []agentDelay{takesNoStep, watchesLag}[n/8%2]
	sim.runRounds(2 + n/16%8)
	description := fmt.Sprintf("rounds have passed, in which %s %s", sim.podName(p.ordinal), p.delay)
	p.delay = ""
	return description
}

// failRelationHook runs rounds until a relation hook is running, and makes that fail. An operator may then skip it, or a
// user may delete a Relation.
func (sim *simulator) failRelationHook(n int) string {
	if !sim.hasPeers && sim.other() == nil {
		return noEffect
	}
	for range 4 {
		for _, p := range nonNil(sim.processes) {
			if p.attempt == nil || p.outcome != state.Running || relationKindOf(p.event.Hook) == "" {
				continue
			}
			sim.trace(fmt.Sprintf("%s fails in %s", p.event.Hook, sim.podName(p.ordinal)))
			p.step(sim.cluster, hookFails)
			p.step(sim.cluster, noFault)
			switch n % 3 {
			case 0:
				return sim.resolveHook(p.ordinal, true)
			case 1:
				return sim.changeRelation(n / 3)
			default:
				return "the hook waits for its retry"
			}
		}
		sim.runRounds(1)
	}
	return "rounds have passed"
}

// removeHookFile removes the file of a random teardown hook from the pod of the first dying unit.
// One time in five, it also gives that pod the first release's agent.
func (sim *simulator) removeHookFile(n int) string {
	for o, p := range sim.processes {
		unit := sim.units[o]
		hasTeardownHooks := unit != nil && unit.Spec.Life == state.Dying && len(unit.Spec.Teardown.Hooks) > 0
		if p == nil || !hasTeardownHooks {
			continue
		}
		p.setMissingHook(teardownHooks[n%len(teardownHooks)])
		p.hasOldAgent = n%5 == 0
		if p.hasOldAgent {
			sim.facts[unit.UID].hasOldAgent = true
		}
		return fmt.Sprintf("db-%d loses the file of its %s hook (old agent: %t)", o, p.missingHook, p.hasOldAgent)
	}
	return noEffect
}

// deletesClaimsWhenScaled reports whether the StatefulSet has whenScaled: Delete, which is the
// only retention policy that the simulation sets.
func deletesClaimsWhenScaled(set *appsv1.StatefulSet) bool {
	return set.Spec.PersistentVolumeClaimRetentionPolicy != nil
}

// mayHold reports whether Hold is asked for, or the controller has yet to end it.
func mayHold(app *state.Application) bool {
	return app.Spec.DirectScaling == state.HoldScaling && app.DeletionTimestamp == nil || app.Status.Holding
}

// setWhenScaledToDelete sets whenScaled: Delete on the StatefulSet, unless the scaling guard
// would reject that.
func (sim *simulator) setWhenScaledToDelete(int) string {
	hasSurplusPods := slices.ContainsFunc(sim.pods[sim.replicasEnd():], func(pod *corev1.Pod) bool { return pod != nil })
	// The guard cannot know of a surplus pod that a controller is about to create. That is a limit of guarantee 10.
	for _, ctl := range sim.controllers {
		hasSurplusPods = hasSurplusPods || slices.ContainsFunc(ctl.pass.writes, func(w plannedWrite) bool {
			_, createsPod := w.Action.(plan.CreatePod)
			return createsPod
		})
	}
	if sim.app == nil || mayHold(sim.app) || hasSurplusPods || sim.set.Status.ObservedGeneration != sim.set.Generation {
		return noEffect
	}
	sim.editStatefulSet(func(spec *appsv1.StatefulSetSpec) {
		spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
		}
	})
	return "a user sets whenScaled to Delete"
}

// writeKind is a kind of write by the controller that an admission policy can forbid.
type writeKind string

const (
	deletingClaims    writeKind = "deleting claims"
	annotatingClaims  writeKind = "annotating claims"
	creatingUnits     writeKind = "creating Units"
	updatingThirdUnit writeKind = "updating the third Unit"
)

const forbiddenMessage = "a policy forbids it"

var errForbidden = apierrors.NewForbidden(schema.GroupResource{}, mainApplication, errors.New(forbiddenMessage))

// forbidWrite forbids a random kind of write, in place of any that was forbidden before.
func (sim *simulator) forbidWrite(n int) string {
	sim.forbidden = []writeKind{deletingClaims, annotatingClaims, creatingUnits, updatingThirdUnit}[n%4]
	return "a policy forbids " + string(sim.forbidden)
}

// checkPolicy returns errForbidden, and counts the attempt, if this kind of write is forbidden.
func (c *cluster) checkPolicy(kind writeKind) error {
	if c.forbidden != kind {
		return nil
	}
	c.rejectedWrites++
	return errForbidden
}

// checkUnitPolicy is checkPolicy for an update of the Unit.
func (c *cluster) checkUnitPolicy(unit *state.Unit) error {
	if int(unit.Spec.Ordinal) != c.thirdOrdinal() {
		return nil
	}
	return c.checkPolicy(updatingThirdUnit)
}

// interruptBatch scales down, and crashes the controller as soon as it has marked one unit of
// the batch dying. It then scales up and down again. Independent random events seldom produce
// this sequence.
func (sim *simulator) interruptBatch(n int) string {
	active := &sim.controllers[0]
	sim.trace(sim.scaleTo(4))
	sim.trace(sim.runRounds(12))
	sim.trace(sim.scaleTo(n % 3))
	for range 100 {
		active.syncCaches(sim.cluster, allResources...)
		if slices.Contains(sim.leaving[:], true) {
			break
		}
		isWrite := active.next == stepWrite
		description := active.step(sim.cluster, 0)
		if isWrite {
			sim.traceWrite(0, description)
		}
		sim.runPods()
		if active.next == stepBegin && active.passBeganAt == sim.version {
			break // A whole pass has changed nothing, so no batch will begin.
		}
	}
	active.crash()
	for _, scale := range []int{3, n % 3} {
		sim.trace(sim.scaleTo(scale))
		for range 4 {
			active.syncCaches(sim.cluster, allResources...)
			sim.finishPass(0)
			if p := sim.processes[sim.thirdOrdinal()]; p != nil {
				p.runSteps(sim.cluster)
			}
		}
	}
	return "the scale has gone up and down after an interrupted batch"
}

// endFaults finishes any restore, puts back the missing hook files, and resets the retention policy. A user
// replaces a bad image, bad hooks and a budget that allows nothing. A forbidden write stays forbidden, because requireConvergence first checks that state.
func (sim *simulator) endFaults() {
	sim.trace(sim.restoreApplication())
	sim.trace(sim.restoreUnits())
	sim.trace(sim.restoreRelations())
	for _, p := range nonNil(sim.processes) {
		p.setMissingHook("")
		p.isCrashing = false
	}
	if slices.Contains(badImages, imageOf(&sim.set.Spec.Template.Spec)) {
		sim.trace(sim.setImage("db:fixed"))
	}
	if hookSets[sim.hookRevision].failing != "" {
		sim.trace(sim.setHookRevision(fixedHooks))
	}
	if sim.budget == noneUnavailable {
		sim.budget = noBudget
	}
	if deletesClaimsWhenScaled(sim.set) {
		sim.editStatefulSet(func(spec *appsv1.StatefulSetSpec) { spec.PersistentVolumeClaimRetentionPolicy = nil })
	}
}
