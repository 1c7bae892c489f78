package plan

import "slices"

// Next returns the next actions towards the requested scale. It goes through the phases in order, and returns
// the actions of the first phase that has any. The caller applies them, takes a new snapshot, and calls Next
// again. So a phase runs only when every phase above it has nothing to do.
func Next(s *Snapshot) []Action {
	actions, _ := planPhases(s)
	return actions
}

// A phase plans the remaining writes of one job, and returns nothing if that job is done or must wait. Its
// actions do not depend on each other, so they may be applied in any order, or only in part.
type phase struct {
	plan func(*Snapshot) []Action
	kind phaseKind
}

// phaseKind decides which phases still run while a write keeps failing.
type phaseKind int

const (
	// An independent phase runs whichever writes are failing, and its own failures stop no other phase.
	independent phaseKind = iota
	// A prerequisite phase must succeed before any later prerequisite or needsPrerequisites phase runs.
	prerequisite
	// A needsPrerequisites phase is skipped while a write of an earlier prerequisite phase is failing.
	needsPrerequisites
	// A background phase is independent, and no unit waits for it. Its failures are only warnings in the status.
	background
)

// normalPhases are the phases of an application that has its StatefulSet and a valid configuration.
//
// The order is one of priority: teardowns that have begun are finished before new ones start. The numbers show
// the order in time in which one scale-down passes through the phases. Between steps 3 and 4, the unit's agent
// fails its readiness probe, waits for the drain delay, and runs the teardown hooks.
var normalPhases = slices.Concat(
	[]phase{
		// Complete the request first, because every later phase reads it.
		{initializeApplication, prerequisite},
		{copyRecipe, prerequisite},
		{storeSidecarResources, prerequisite},
		{followReplicas, prerequisite},
		{syncScale, prerequisite},
		{stopHolding, needsPrerequisites},
		{clearRollback, needsPrerequisites},

		// Give every member a Unit before the template or the replicas change, or it could leave without a teardown.
		{recoverUnits, prerequisite}, // Before adoptMembers, which would make a dying member alive.
		{resolveUnrecordedClaims, prerequisite},
		{adoptMembers, prerequisite},
		{publishRoster, independent},
		{propagateRemoval, independent},
		{withdrawReplacements, prerequisite},
		{restoreReplicas, independent},
		{replaceSurplusPods, independent},
	},
	finishTeardownPhases, // Steps 3 to 5.
	[]phase{
		{beginRestart, independent}, // Before any other write to the chosen Unit, which would use up its turn.

		// Create what an agent needs before any pod has one.
		{createHookRevision, prerequisite},
		{grantAgentAccess, prerequisite},
		{recordRoleUID, prerequisite},
		{updateRelations, independent},
		{recordAgentImage, prerequisite},
		{injectSidecar, prerequisite},
		{deleteGatedPods, independent},
		{deleteUnwantedPods, independent},

		// Bring the template and the units up to date, so that a teardown runs the latest hooks.
		{refreshDyingUnits, needsPrerequisites}, // First, because it has only the drain delay in which to act.
		{updateSidecar, needsPrerequisites},
		{refreshAliveUnits, needsPrerequisites},
		{updateUnitSpecs, needsPrerequisites},
		{recordPodRevisions, needsPrerequisites},
		{restartLeavingPods, needsPrerequisites},
	},
	finishRestartPhases,
	[]phase{
		{startHolding, needsPrerequisites},

		// Move towards the scale.
		{suspendUnits, needsPrerequisites},
		{markUnitsReturned, independent},
		{destroyUnstartedUnits, needsPrerequisites},
		{scaleUp, prerequisite},              // Before a batch starts, so that its hooks see the new units as survivors.
		{requestPreTeardown, prerequisite},   // Step 1: the units of the next batch run pre-teardown.
		{markBatchDying, needsPrerequisites}, // Step 2: they become dying.
		{scaleRemovedToZero, needsPrerequisites},

		// A teardown that can begin comes before a restart.
		{replaceEvictedUnit, needsPrerequisites},
		{chooseUnitToRestart, independent},

		// No teardown waits for the rest.
		{deleteUnusedRevisions, needsPrerequisites},
		{clearRestoreAnnotation, needsPrerequisites},
		{exposePorts, independent},
		{restoreUpdateStrategy, background},
		{saveUnitStatus, background},
		{annotateClaims, background},
		{annotateDroppedClaims, background},
		{listRunVolume, background},
		{dropManagedFields, background},
	},
)

// finishTeardownPhases complete the teardowns that have begun or have been forced. They run even if the
// configuration is invalid or the StatefulSet is missing.
var finishTeardownPhases = []phase{
	{enforceDeadlines, independent},
	{ensureLeader, independent},           // Step 3: a dying leader hands over, which its teardown hooks wait for.
	{recordContainerRestarts, background}, // Before removeDeadUnits deletes the pod that shows the restarts.
	{markDead, independent},               // Step 4: each unit whose hooks have succeeded becomes dead.
	{allowEvictions, independent},
	{recordLastRelationID, independent}, // Before the last Unit that has an ID is removed, or is told to leave that relation.
	{removeDeadUnits, independent},      // Step 5: the replicas are lowered, and the pods and then the Units are deleted.
	{runPostTeardown, independent},      // Between the deletion of a pod and that of its Unit.
}

// finishRestartPhases take a restart that has begun to its end. A pod that was let go for a rollout is held again
// before its restart is called off.
var finishRestartPhases = []phase{
	{updatePodHolds, independent},
	{replaceBrokenPods, independent},
	{deletePreparedPod, independent},
	{endRestart, independent},
	{clearFinishedRequests, independent},
}

// misconfiguredPhases start no teardown, unless it is forced. See [Snapshot.configurationError]. Restarts go on,
// with the hooks that the units have, so that a mistake in one application does not stop the drain of a node.
var misconfiguredPhases = slices.Concat(
	[]phase{
		{followRenames, independent},
		{followReplicas, independent},
		{syncScale, independent},
		{propagateRemoval, independent},
		{restoreReplicas, independent},
		{replaceSurplusPods, independent},
	},
	finishTeardownPhases,
	[]phase{
		{beginRestart, independent},
		{deleteUnwantedPods, independent},
		{grantAgentAccess, independent},
		{updateRelations, independent},
	},
	finishRestartPhases,
	[]phase{
		{chooseUnitToRestart, independent},
		{recordRoleUID, background},
		{saveUnitStatus, background},
		{annotateClaims, background},
		{dropManagedFields, background},
	},
)

// withoutStatefulSetPhases keep the units unless they are forced, because the StatefulSet may be created again.
// Its pods may still be running, and may be evicted.
var withoutStatefulSetPhases = slices.Concat(
	finishTeardownPhases,
	[]phase{
		{beginRestart, independent},
		{endRestart, independent},
		{clearFinishedRequests, independent},
		{chooseUnitToRestart, independent},
	},
)

// regainMembersPhases bring back the members that Kubernetes removed just before the adoption. Injecting the
// sidecar would restart the only pod that is left.
var regainMembersPhases = slices.Concat(
	[]phase{
		{initializeApplication, prerequisite},
		{adoptMembers, prerequisite},
		{propagateRemoval, independent},
		{restoreReplicas, needsPrerequisites},
		{markUnitsReturned, needsPrerequisites},
	},
	finishTeardownPhases,
)

// releasePhases finish the teardowns that have begun, and then take winddown out of the StatefulSet.
var releasePhases = slices.Concat(
	[]phase{
		{recoverUnits, prerequisite},
		{followReplicas, independent},
		{restoreReplicas, independent},
	},
	finishTeardownPhases,
	[]phase{
		{supportTeardowns, independent},
		{restartLeavingPods, independent},
		{endRestart, independent},
		{releaseStatefulSet, prerequisite},
		{deleteGatedPods, prerequisite},
		{updatePodHolds, prerequisite},
		{clearSetAnnotations, prerequisite},
		{dropManagedFields, background},
		{deleteRelations, prerequisite},
		{deleteOwnObjects, needsPrerequisites}, // Last, because it ends by removing the Application's finalizer.
	},
)

// releaseWithoutStatefulSetPhases clean up when both the Application and the StatefulSet have been deleted.
var releaseWithoutStatefulSetPhases = slices.Concat(
	[]phase{{propagateRemoval, independent}},
	finishTeardownPhases,
	[]phase{{deleteRelations, prerequisite}, {deleteOwnObjects, needsPrerequisites}},
)

// selectPhases returns the phases that apply to the application's current state.
func selectPhases(s *Snapshot) []phase {
	isUninstalling := s.ControllerImage == ""
	mayOnlyRelease := isUninstalling || s.isReleasePlaceholder()
	switch {
	case s.formatError() != nil, mayOnlyRelease && !s.IsDeleted():
		return nil
	case s.awaitsApplication():
		return []phase{{removeStrayUnits, independent}, {undoRevertedTemplate, independent}}
	case s.isRestoring():
		return []phase{{resumeRestoredUnits, independent}}
	case s.IsReleasing() && s.Set == nil:
		return releaseWithoutStatefulSetPhases
	case s.IsReleasing():
		return releasePhases
	case s.Set == nil:
		return withoutStatefulSetPhases
	case s.isRegainingMembers():
		return regainMembersPhases
	case s.configurationError() != nil:
		return misconfiguredPhases
	default:
		return normalPhases
	}
}

// planPhases returns the actions of the first phase that has any due. It also returns the writes that it
// skipped on the way, because they failed recently and their retry is not due.
func planPhases(s *Snapshot) (due []Action, postponed []postponedWrite) {
	prerequisiteFailed := false
	for _, phase := range selectPhases(s) {
		if prerequisiteFailed && (phase.kind == prerequisite || phase.kind == needsPrerequisites) {
			continue
		}
		due, failing := s.splitPostponed(phase.plan(s), phase.kind == background)
		postponed = append(postponed, failing...)
		if len(due) > 0 {
			return due, postponed
		}
		if len(failing) > 0 && phase.kind == prerequisite {
			prerequisiteFailed = true
		}
	}
	return nil, postponed
}
