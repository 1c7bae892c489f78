//go:build simulation

package simulation

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// This file is the end of every history. It checks guarantee 9: once failures stop, the
// application reaches the requested scale, and then winddown writes nothing.

// requireConvergence ends the faults, waits until the writes stop, and requires the requested state.
func (sim *simulator) requireConvergence() {
	// The controller that has lost its lease still makes the writes that it has already planned.
	if sim.controllers[1].next >= stepConfirm {
		sim.finishPass(1)
	}
	for _, each := range sim.applications {
		each.endFaults()
	}
	// In one history in four, the controller still sees every step of the pods.
	sim.hasQuickRounds = sim.version%4 > 0
	if sim.forbidden != "" {
		// The write may be one that brings the fix for bad hooks or a bad image, or that a budget is waiting for.
		// A restart that cannot go on then takes turns with it, so the application never becomes idle.
		mayBeRefused := sim.budget != noBudget && len(nonNil(sim.drains)) > 0
		if !sim.runsBadVersion() && !mayBeRefused {
			sim.runUntilIdle()
			sim.checkWhileWriteIsForbidden()
		}
		sim.trace("the forbidden write is allowed again")
		sim.forbidden = ""
		sim.passTime(time.Minute)
	}
	sim.runUntilIdle()
	for _, each := range sim.applications {
		each.checkFinalState()
	}
}

// checkFinalState requires that exactly the requested units exist and are ready. If the
// Application was deleted, it requires that winddown has left nothing behind.
func (sim *simulator) checkFinalState() {
	if sim.app == nil {
		isClean := len(nonNil(sim.units)) == 0 && !hasInitContainer(sim.set)
		sim.require(10, isClean, "the Application is deleted, but Units or winddown's containers remain")
		for _, pod := range nonNil(sim.pods) {
			sim.require(10, !layout.IsHeld(pod), "the Application is deleted, but %s is still held", pod.Name)
		}
		return
	}
	isReady := sim.app.Is(state.Ready) && sim.app.DeletionTimestamp == nil
	sim.require(9, isReady, "%s is not ready at the end: %s", sim.name, sim.app.Message())
	sim.checkFinalHold()
	sim.checkFinalRestarts()
	if sim.isSuspended() {
		sim.checkFinalSuspension()
		return
	}
	for o, unit := range sim.units {
		if o < sim.firstOrdinal() || o >= sim.scaleEnd() {
			sim.require(9, unit == nil && sim.members[o] == nil, "%s/%d is surplus, but still exists", sim.name, o)
			continue
		}
		isCurrent := unit != nil && unit.Spec.Life == state.Alive && unit.Spec.Hooks.Revision == sim.hookRevision
		sim.require(9, isCurrent && podstatus.IsReady(sim.pods[o]), "%s/%d is not alive and ready at the current hook revision", sim.name, o)
	}
	if sim.violation == "" {
		sim.checkFinalLeader()
		sim.checkFinalRelations()
	}
}

// checkWhileWriteIsForbidden checks an application that has become idle while a policy forbids
// one kind of write. The status must report that, and work that does not depend on the write
// must have been done.
func (sim *simulator) checkWhileWriteIsForbidden() {
	app := sim.app
	if app == nil {
		return
	}
	isReported := app.Is(state.Stalled) && strings.Contains(app.Message(), forbiddenMessage)
	sim.require(9, isReported || app.Is(state.Ready), "%s is forbidden, but the status is: %s", sim.forbidden, app.Message())

	affectsOnlyClaims := sim.forbidden == deletingClaims || sim.forbidden == annotatingClaims
	hasSurvivor := slices.ContainsFunc(nonNil(sim.units), func(u *state.Unit) bool {
		return u.Spec.Life == state.Alive && u.Spec.Destroy == nil && int(u.Spec.Ordinal) < sim.scaleEnd()
	})
	isParallel := sim.set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement
	if !affectsOnlyClaims || !hasSurvivor || !isParallel || app.DeletionTimestamp != nil {
		return
	}
	for o := sim.firstOrdinal(); o < sim.scaleEnd(); o++ {
		unit := sim.units[o]
		isDeadOrReady := unit != nil && (unit.Spec.Life == state.Dead || podstatus.IsReady(sim.pods[o]))
		sim.require(9, isDeadOrReady, "db/%d is not ready, because %s is forbidden", o, sim.forbidden)
	}
}

// maxRounds is far more rounds than any application needs in order to become idle.
const maxRounds = 500

// runUntilIdle runs rounds until three have passed with no write in between. After an idle round
// it advances the clock, so that delays and timeouts expire, and follows any advice in the status.
func (sim *simulator) runUntilIdle() {
	const idleRoundsNeeded = 3
	idleRounds, start := 0, sim.now
	for round := 0; idleRounds < idleRoundsNeeded && sim.violation == ""; round++ {
		versionBefore, rejectedBefore := sim.version, sim.rejectedWrites
		sim.runRounds(1)
		// A round in which a write was rejected is not idle, but does not restart the count.
		if sim.version == versionBefore && sim.rejectedWrites == rejectedBefore {
			idleRounds++
			for _, each := range sim.applications {
				each.followStatusAdvice()
				each.followRelationAdvice()
			}
			if sim.now.Sub(start) > 10*time.Minute {
				sim.replaceStuckPods()
			}
			if idleRounds < idleRoundsNeeded {
				versionBefore += sim.waitTenMinutes()
			}
		}
		if sim.version != versionBefore {
			idleRounds = 0
		}
		if round >= maxRounds {
			sim.require(9, false, "the writes never stop: %s", cmp.Or(sim.app, &state.Application{}).Message())
		}
	}
}

// waitTenMinutes advances the clock. A caller that must still wait then renews its record, which is no sign of
// progress. So the agents get that change at once, and the result is how far it has advanced cluster.version.
func (sim *simulator) waitTenMinutes() (renewals int) {
	before := sim.units
	sim.passTime(10 * time.Minute)
	for o, unit := range sim.units {
		if unit == before[o] || before[o].Spec.Eviction == nil {
			continue
		}
		renewals++
		if p := sim.processes[o]; p != nil && p.watched == before[o] {
			p.watched = unit
			if p.unit != nil {
				p.unit = unit
			}
		}
	}
	return renewals
}

// These are pieces of the advice in the Application's status. The simulated operator reads the
// message, as a person would, because what is tested is that following its advice works.
const (
	adviceSkipUnits     = "or go on without them"
	adviceRaiseScale    = "raise the scale to include it"
	adviceSurplusWaits  = "held in init beyond"
	adviceLowerFloor    = "lower minScale"
	adviceStopReplacing = "set spec.restarts.onEviction to Restart"
	adviceSkipHook      = "the new pod template cannot reach it until that hook has succeeded or been skipped"
	adviceResume        = "is suspended: raise the scale"
)

var adviceForceUnit = regexp.MustCompile(`remove-unit \w+/(\d+) --force`)

// followStatusAdvice acts as an operator who does what the Application's status advises.
func (sim *simulator) followStatusAdvice() {
	if sim.app == nil {
		return
	}
	message := sim.app.Message()
	unitToForce := adviceForceUnit.FindStringSubmatch(message)
	unitToSkip := adviceSkipPostTeardown.FindStringSubmatch(message)
	switch {
	case unitToSkip != nil:
		sim.skipPostTeardown(ordinalOf("db-" + unitToSkip[1]))
	case unitToForce != nil:
		sim.trace("an operator forces the removal of " + sim.name + "/" + unitToForce[1])
		sim.editUnit(ordinalOf("db-"+unitToForce[1]), func(u *state.Unit, facts *unitFacts) {
			u.Spec.Destroy = &state.DestroyRequest{Force: true}
			facts.forced = true
		})
	case strings.Contains(message, adviceSkipUnits):
		sim.trace("an operator continues the restore without the Units")
		wanted := sim.app.DeepCopy()
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, "winddown.dev/restore-without-units", "true")
		_ = sim.updateApplication(sim.app, wanted) // It was just read, so there is no conflict.
	case strings.Contains(message, adviceRaiseScale):
		sim.trace(sim.scaleTo(int(*sim.set.Spec.Replicas)))
	case strings.Contains(message, adviceLowerFloor):
		sim.trace("an operator lowers minScale")
		sim.editApplication(func(app *state.Application) { app.Spec.Teardown.MinScale = 0 })
	case strings.Contains(message, adviceStopReplacing):
		sim.trace(sim.setEvictionPolicy(state.RestartOnEviction))
	case strings.Contains(message, adviceSkipHook) && sim.isRolloutPaused():
		// Only Hold's pause may keep a new template from a unit, because every pod here comes back updated.
		sim.count(postRestartSkippedByHand)
		sim.trace(sim.resolveRestartHook(1))
	case strings.Contains(message, adviceResume):
		sim.trace(sim.scaleTo(1))
	case strings.Contains(message, adviceSurplusWaits):
		sim.resolveWaitingPods()
	}
}

// resolveWaitingPods deals with surplus pods that wait in the init container. It lowers the
// replicas if it can. Otherwise it raises the scale to include the lowest ordinal with no unit.
// Such a gap is left when a unit is removed by name and gets no successor. In the middle of an
// OrderedReady StatefulSet it blocks the pods above it, which is the documented limit of guarantee 9.
// Its unready pod also uses up a disruption budget.
func (sim *simulator) resolveWaitingPods() {
	occupied := sim.units[sim.firstOrdinal():sim.app.Status.Occupied.End]
	neededReplicas := max(sim.app.Status.Roster.PlannedUnits, int32(len(occupied)))
	gap := slices.Index(occupied, nil)
	switch {
	case neededReplicas < *sim.set.Spec.Replicas:
		sim.trace("an operator lowers the replicas again")
		sim.editStatefulSet(func(spec *appsv1.StatefulSetSpec) { spec.Replicas = &neededReplicas })
	case gap >= 0 && (sim.isOrdered() || sim.budget != noBudget && len(nonNil(sim.drains)) > 0):
		sim.trace(sim.changeScale(gap + 1))
	}
}
