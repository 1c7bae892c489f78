package plan

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"winddown.dev/winddown/internal/kube/jsonpatch"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// releaseStatefulSet reverses an adoption, once no unit is dying or dead. First it marks every unit released,
// so that the init container lets its pods run. Then it removes the sidecar from the template. Last, it
// deletes the pods that the rollout would never replace.
func releaseStatefulSet(s *Snapshot) []Action {
	if _, awaitsPostRestart := s.releaseNotBefore(); awaitsPostRestart || s.countUnits(notAlive) > 0 {
		return nil
	}
	if units := s.unitsWhere(func(u *state.Unit) bool { return !u.Spec.Released }); len(units) > 0 {
		return actionsFor(units, func(u *state.Unit) Action {
			return editUnit(u, "release it", func(u *state.Unit) {
				u.Spec.Released, u.Spec.Check = true, nil
				dropRestarts(u)
			})
		})
	}
	if len(s.Units) == 0 && s.isInOwnerDelay(&s.Set.ObjectMeta) {
		return nil
	}
	if (s.isBeingRemoved() || s.App == nil || s.isReleasePlaceholder()) && IsEmptyDeployment(s.Set) {
		// The StatefulSet owns the other objects that were deployed with it, so they are deleted too.
		return []Action{DeleteSet{s.Set}}
	}
	if podtemplate.HasSidecar(&s.Set.Spec.Template) {
		// Lower the replicas past pods that never left the init container, or removing it would let them run.
		// Once the Role is gone, the Units may be too, and a pod without one may still be a member's. The sidecar
		// is then from a write that has arrived late.
		size := s.replicasFor(anyUnit)
		if s.App != nil && s.Role != nil && !s.hasRestoredTemplate() && s.replicas() > size {
			if !s.isSpecObserved() {
				return nil
			}
			return s.lowerReplicas(size)
		}
		return []Action{PatchTemplate{s.Set, nil}}
	}
	if s.isGated() {
		return []Action{PatchTemplate{s.Set, nil}}
	}
	var actions []Action
	for _, o := range s.podsWithAgent() {
		pod := s.Pods[o]
		if pod.DeletionTimestamp == nil && s.isSpecObserved() && (s.podBlockedInInit(o) != nil || s.blocksRelease(o)) {
			actions = append(actions, DeletePod{pod})
		}
	}
	return actions
}

// clearSetAnnotations removes winddown's annotations from the StatefulSet, once that has lost the sidecar.
func clearSetAnnotations(s *Snapshot) []Action {
	// If the first rollout has never ended, the partition stays at 0, or gated pods could come back.
	removed := map[string]string{syncAnnotation: "", podtemplate.RenamesAnnotation: "", podtemplate.StrategyAnnotation: ""}
	patch := jsonpatch.SetKeys("/metadata/annotations", s.Set.Annotations, removed)
	if len(patch) == 0 || podtemplate.HasSidecar(&s.Set.Spec.Template) {
		return nil
	}
	return []Action{PatchSetMetadata{s.Set, "remove winddown's annotations from the StatefulSet", patch}}
}

// blocksRelease reports whether the pod is unready, possibly because of the sidecar. The StatefulSet would
// wait forever for it to become ready before replacing it.
func (s *Snapshot) blocksRelease(o state.Ordinal) bool {
	pod := s.Pods[o]
	// The StatefulSet may re-create a pod from the old template. A new pod gets a minute, so that this is not a
	// tight loop.
	predatesRelease := s.App != nil && !s.App.DeletionTimestamp.Before(&pod.CreationTimestamp)
	if s.replicasToReach(o) <= s.partition() || !predatesRelease && s.Now.Sub(pod.CreationTimestamp.Time) < time.Minute {
		return false
	}
	if s.Set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return podstatus.BeforeAdmission(pod)
	}
	return !podstatus.IsReady(pod) && (!podstatus.AgentReady(pod) || s.podProblem(pod).Exists())
}

// IsEmptyDeployment reports whether the StatefulSet was created by "winddown deploy", and has no replicas.
func IsEmptyDeployment(set *appsv1.StatefulSet) bool {
	return state.Manages(set.Name, set.Labels) && ptr.Deref(set.Spec.Replicas, 1) == 0
}

// supportTeardowns keeps the hook revision and the agents' permissions up to date during a release. The
// release waits for dying units, which may need fixed hooks, and must be able to reach the API server.
func supportTeardowns(s *Snapshot) []Action {
	if s.App == nil || s.countUnits(isDying)+s.countUnits(s.needsPostTeardown) == 0 {
		return nil
	}
	if actions := createHookRevision(s); len(actions) > 0 {
		return actions
	}
	if actions := grantAgentAccess(s); len(actions) > 0 || s.Hooks.Err != nil {
		return actions
	}
	return actionsFor(s.unitsWhere(s.takesFixedHooks), s.pinCurrentHooks)
}

// ownerDelay is how long "winddown adopt" and "winddown deploy" get to create the Application, after creating
// the objects that it refers to.
const ownerDelay = time.Minute

// isInOwnerDelay reports whether the object is so new that its Application may be about to be created.
func (s *Snapshot) isInOwnerDelay(object *metav1.ObjectMeta) bool {
	return s.App == nil && object.Labels[revisionLabel] == "" && s.Now.Before(object.CreationTimestamp.Add(ownerDelay))
}

func (s *Snapshot) isAnyInOwnerDelay() bool {
	return slices.ContainsFunc(s.ConfigMaps, s.isInOwnerDelay) || s.Set != nil && IsEmptyDeployment(s.Set) && s.isInOwnerDelay(&s.Set.ObjectMeta)
}

// IsPurging reports whether the Application is being deleted together with its Departures and Events.
func (s *Snapshot) IsPurging() bool {
	return s.App != nil && s.IsDeleted() && s.App.Spec.Departures.Purge
}

// deleteOwnObjects removes everything that winddown created for the application, once no pod can need it. It
// then removes the Application's finalizer.
func deleteOwnObjects(s *Snapshot) []Action {
	if s.areOwnObjectsNeeded() {
		return nil
	}
	actions := slices.Concat(
		actionsFor(slices.DeleteFunc(s.unitsWhere(anyUnit), heldByOtherFinalizer), func(u *state.Unit) Action {
			if u.Spec.Released {
				return RemoveUnit{Unit: u}
			}
			return s.removeWithDeparture(u, false)
		}),
		actionsFor(s.annotatedClaims(), func(claim *metav1.ObjectMeta) Action { return AnnotateClaim{Claim: claim} }),
	)
	configMaps := slices.DeleteFunc(slices.Clone(s.ConfigMaps), s.isInOwnerDelay)
	actions = append(actions, removeConfigMaps(configMaps...)...)
	if s.Binding != nil && s.Binding.DeletionTimestamp == nil {
		actions = append(actions, DeleteBinding{s.Binding})
	}
	// With no Application, the Role is the proof that these objects may be deleted, so it is deleted last.
	// Otherwise it goes first, which tells releaseStatefulSet that the Units no longer list every member.
	isLast := len(actions) == 0 && !s.isAnyInOwnerDelay()
	if s.Role != nil && s.Role.DeletionTimestamp == nil && (s.App != nil || isLast) {
		actions = slices.Insert(actions, 0, Action(DeleteRole{s.Role}))
	}
	if len(actions) == 0 && s.App != nil && slices.Contains(s.App.Finalizers, state.Finalizer) {
		return []Action{FinalizeApplication{s.App, s.IsPurging()}}
	}
	return actions
}

// areOwnObjectsNeeded reports whether any pod has an agent or may still get one, or a unit must first be
// removed.
func (s *Snapshot) areOwnObjectsNeeded() bool {
	if len(s.podsWithAgent()) > 0 {
		return true
	}
	if s.Set == nil {
		// Forced and dead units are first removed in the usual way, which also deals with their volume claims.
		return s.countUnits(func(u *state.Unit) bool { return (isDead(u) || u.Forced() && isDying(u)) && !heldByOtherFinalizer(u) }) > 0
	}
	if podtemplate.HasSidecar(&s.Set.Spec.Template) || s.isGated() || !s.isSpecObserved() || s.countUnits(notAlive) > 0 {
		return true
	}
	// During a rollout, a missing pod may be re-created from the old template, which has the agent.
	rolling := s.Set.Status.CurrentRevision != s.Set.Status.UpdateRevision
	return rolling && s.countUnits(func(u *state.Unit) bool {
		return u.Started() && s.isWithinReplicas(u.Spec.Ordinal) && s.Pods[u.Spec.Ordinal] == nil
	}) > 0
}
