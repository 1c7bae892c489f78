package plan

import (
	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// markDead marks each unit dead whose teardown is complete, or whose forced deadline has passed.
func markDead(s *Snapshot) []Action {
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool { return u.CanBeMarkedDead(s.Now) }), func(u *state.Unit) Action {
		return UpdateUnit{Seen: u, description: "mark it dead", change: func(u *state.Unit) error { return u.EnsureDead(s.Now) }}
	})
}

// removeDeadUnits waits, with no time limit, until the whole batch is dead. Over several passes, it then
// lowers the replicas, deletes any pods that the StatefulSet leaves, deletes or annotates the volume claims,
// and removes each Unit.
func removeDeadUnits(s *Snapshot) []Action {
	removable := s.removableFilter()
	units := s.unitsWhere(removable)
	if len(units) == 0 {
		return nil
	}
	if needed := s.replicasFor(func(u *state.Unit) bool { return !removable(u) }); s.replicas() > needed && !s.isHolding() {
		return s.lowerReplicas(needed)
	}
	// The StatefulSet controller would re-create a pod that was deleted before it had observed the lower
	// replicas.
	if !s.isSpecObserved() {
		return nil
	}
	actions := deleteLeftoverPods(s, removable)
	for _, unit := range units {
		if s.podGone(unit.Spec.Ordinal) && !heldByOtherFinalizer(unit) {
			actions = append(actions, removeDeadUnit(s, unit)...)
		}
	}
	return actions
}

// lowerReplicas sets the replicas. If the claim retention policy was changed to Delete after the adoption, it
// first changes that back. Otherwise Kubernetes would delete the claims, however the teardown had ended.
func (s *Snapshot) lowerReplicas(replicas int32) []Action {
	if podtemplate.DeletesClaimsWhenScaled(s.Set) {
		return []Action{RetainClaims{s.Set}}
	}
	return []Action{SetReplicas{s.Set, replicas, s.heldDeadPodsBeyond(replicas)}}
}

// heldDeadPodsBeyond returns the held pods of the dead units that these replicas leave out. If winddown deleted
// them only afterwards, every scale-down would give the StatefulSet a FailedDelete Event. It returns none during a
// rollout, when a pod that came back before the replicas were lowered might lack the init container.
func (s *Snapshot) heldDeadPodsBeyond(replicas int32) (pods []*corev1.Pod) {
	if !s.isSpecObserved() || !s.TemplateHasInitContainer() || s.Set.Status.CurrentRevision != s.Set.Status.UpdateRevision {
		return nil
	}
	for _, unit := range s.unitsWhere(s.removableFilter()) {
		o := unit.Spec.Ordinal
		if s.replicasToReach(o) > replicas && s.isCurrentPod(unit, unit.Status.Pod) && layout.IsHeld(s.Pods[o]) {
			pods = append(pods, s.Pods[o])
		}
	}
	return pods
}

// removableFilter returns a test for the dead units whose pods winddown may delete.
func (s *Snapshot) removableFilter() func(*state.Unit) bool {
	isUnneeded := s.unneededFilter()
	return func(u *state.Unit) bool { return isUnneeded(u) && !s.awaitsCaller(u) }
}

// unneededFilter returns a test for the dead units whose pods nothing needs. A pod is kept until its whole
// batch is dead, because the other units' hooks may still connect to it. That does not apply to a unit that
// was forced, or never ran.
func (s *Snapshot) unneededFilter() func(*state.Unit) bool {
	batchIsDead := s.countUnits(isDying) == 0 && (s.Set != nil || s.IsDeleted())
	// An OrderedReady StatefulSet has batches of one. If another unit is dying too, it may get no pod until this one is deleted.
	isOrdered := s.Set != nil && s.isOrdered()
	// If the StatefulSet, its pods and the Application have all been deleted, no hook will ever finish.
	noHookCanRun := s.Set == nil && s.IsDeleted() && len(s.Pods) == 0
	batchIsOver := batchIsDead || isOrdered || noHookCanRun
	return func(u *state.Unit) bool {
		return isDead(u) && (batchIsOver && s.peerAwaitingDeparted(u) == nil || u.Forced() || !u.Started())
	}
}

// restoreReplicas raises the replicas again if someone has lowered them below a unit that has not been torn
// down. Under Hold, that unit's pod is held instead.
func restoreReplicas(s *Snapshot) []Action {
	if s.isHolding() {
		return nil
	}
	needsPod := s.needsPod()
	needed := s.replicasFor(func(u *state.Unit) bool {
		// A dying unit gets its pod back only if that will have the init container. Otherwise it would serve again.
		return needsPod(u) && (isAlive(u) || s.TemplateHasInitContainer())
	})
	if s.replicas() < needed {
		return []Action{SetReplicas{Set: s.Set, Replicas: needed}}
	}
	return nil
}

// deleteLeftoverPods deletes the pods that must be removed, but that the StatefulSet has not deleted. A
// StatefulSet keeps a dead unit's pod if that is within its replicas, and under OrderedReady it deletes
// nothing above an unready pod. It cannot delete a pod that is held.
func deleteLeftoverPods(s *Snapshot, removable func(*state.Unit) bool) []Action {
	var actions []Action
	for _, o := range s.podOrdinals() {
		pod, unit := s.Pods[o], s.Units[o]
		ranDeadUnit := unit != nil && removable(unit) && s.startedPod(o) != nil
		isUnwanted := s.podBlockedInInit(o) != nil && !s.isWithinReplicas(o)
		deadline, hasDeadline := s.forceDeletePodAt(o)
		switch {
		case hasDeadline && !s.Now.Before(deadline):
			actions = append(actions, ForceDeletePod{pod})
		case (ranDeadUnit || isUnwanted) && pod.DeletionTimestamp == nil:
			actions = append(actions, DeletePod{pod})
		}
	}
	return actions
}

// removeDeadUnit deals with the volume claims of a dead unit whose pod has been deleted. It then removes the
// Unit, once its post-teardown has ended. No claim is deleted before that, because the hook may find that the data is
// still needed.
func removeDeadUnit(s *Snapshot, unit *state.Unit) []Action {
	if s.losesStorage(unit) && s.awaitsPostTeardown(unit) {
		return nil
	}
	if actions, done := finalizeClaims(s, unit); !done || s.awaitsPostTeardown(unit) {
		return actions
	}
	return []Action{s.removeWithDeparture(unit, s.storageDestroyed(unit))}
}

// removeWithDeparture returns the action that stores the unit's Departure, and deletes its Unit.
func (s *Snapshot) removeWithDeparture(unit *state.Unit, storageDestroyed bool) Action {
	departure := unit.Departure(s.Now, storageDestroyed)
	if s.App != nil {
		_, maxAge := s.App.Spec.Departures.Limits()
		departure.Annotations[state.MaxAgeAnnotation] = maxAge.String()
	}
	return RemoveUnit{unit, departure, s.IsDeleted()}
}
