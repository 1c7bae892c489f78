package plan

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// Objects whose Application is missing are either left over from one that was deleted, or are the first part
// of a restore. They are deleted only if there is proof that the Application was deleted.

// RoleUIDAnnotation holds the UID of the agents' Role, on that Role. It is written only
// while there is an Application, and a restored copy has another UID.
const RoleUIDAnnotation = "winddown.dev/uid"

// recordRoleUID writes RoleUIDAnnotation, which proves that the Application existed at the same time as this
// Role. It also marks the end of a restore, so it waits while any ordinal has volume claims without a record,
// or the recipe is missing.
func recordRoleUID(s *Snapshot) []Action {
	if s.Role == nil || s.roleHasOwnUID() || len(s.ordinalsWithoutRecord()) > 0 || s.missingRecipeError() != nil {
		return nil
	}
	role := s.Role.DeepCopy()
	metav1.SetMetaDataAnnotation(&role.ObjectMeta, RoleUIDAnnotation, string(role.UID))
	return []Action{PutRole{role}}
}

// roleHasOwnUID reports whether recordRoleUID has annotated this Role, and not an original that it was
// restored from.
func (s *Snapshot) roleHasOwnUID() bool {
	return s.Role != nil && s.Role.Annotations[RoleUIDAnnotation] == string(s.Role.UID)
}

// awaitsApplication reports whether there is no Application, and no proof that it was deleted.
func (s *Snapshot) awaitsApplication() bool {
	wasDeleted := s.roleHasOwnUID()
	uninstalling := s.ControllerImage == ""
	return s.App == nil && !wasDeleted && !s.NamespaceDeleted && !uninstalling
}

// removeStrayUnits removes Units that were created after a release had ended, by a controller that had lost
// its lease. Such a Unit has an owner, unlike a restored one, and has never had a pod.
func removeStrayUnits(s *Snapshot) []Action {
	if s.Set == nil || s.TemplateHasInitContainer() {
		return nil
	}
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool {
		return !isDead(u) && !u.AwaitsRestore() && !u.Status.Admitted && !heldByOtherFinalizer(u)
	}), func(u *state.Unit) Action { return RemoveUnit{Unit: u} })
}

// undoRevertedTemplate removes the sidecar from a template that was reverted after a release, for example by
// "kubectl rollout undo". It tells that from a restore by two facts: the StatefulSet's spec has changed since it
// was created, and its pods have been running without the init container.
func undoRevertedTemplate(s *Snapshot) []Action {
	if !s.mayHaveRevertedTemplate() || !s.ranWithoutInitContainer() {
		return nil
	}
	return releaseStatefulSet(s)
}

// mayHaveRevertedTemplate reports whether all that is left of the application is a StatefulSet that has pods, and
// whose spec has changed since it was created.
func (s *Snapshot) mayHaveRevertedTemplate() bool {
	isOnlySetLeft := s.Set != nil && s.App == nil && len(s.Units) == 0 && s.Role == nil
	return isOnlySetLeft && s.Set.Generation > 1 && !s.isGated() && len(s.Pods) > 0
}

// ranWithoutInitContainer reports whether a pod lacks the init container, or the last rollout ended without it.
// The second outlasts the pods, because a rollout cannot end while a pod waits in init.
func (s *Snapshot) ranWithoutInitContainer() bool {
	for _, pod := range s.Pods {
		if !layout.HasInitContainer(&pod.Spec) {
			return true
		}
	}
	// Under OnDelete, Kubernetes may never move the current revision on.
	template := s.PodTemplates[s.Set.Status.CurrentRevision]
	return template != nil && !layout.HasInitContainer(&template.Spec) && s.Set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
}

// OrphanWarning returns a warning for a StatefulSet whose pods wait for a missing Application, or "".
func (s *Snapshot) OrphanWarning() string {
	if !s.awaitsApplication() || s.Set == nil || s.replicas() == 0 {
		return ""
	}
	if s.isGated() && !s.isInOwnerDelay(&s.Set.ObjectMeta) {
		return fmt.Sprintf(`there is no Application %q, so the pods are not scheduled: create it, or take winddown out with "winddown release %[1]s"`, s.Key.Name)
	}
	if !s.TemplateHasInitContainer() {
		return ""
	}
	return fmt.Sprintf(`there is no Application %q, so new pods wait in init: restore or create it, or take winddown out with "winddown release %[1]s"`, s.Key.Name)
}
