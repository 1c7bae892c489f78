package provisioner

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/state"
)

// release is adoption in reverse. Once dying units have finished, it opens the
// gate for the rest, and then takes winddown out of the template.
func release(s *snapshot) []action {
	if len(s.unitsWhere(doomed)) > 0 {
		return nil
	}
	if units := s.unitsWhere(func(u *state.Unit) bool { return !u.Spec.Released }); len(units) > 0 {
		return each(units, func(u *state.Unit) action {
			return editUnit(u, "release it", func(u *state.Unit) { u.Spec.Released, u.Spec.Check = true, nil })
		})
	}
	if s.removing() && s.replicas() == 0 && state.Manages(s.key.Name, s.set.Labels) {
		// "winddown deploy" made it, and it owns all else that was made with it.
		return []action{deleteSet{s.set}}
	}
	if hasParts(&s.set.Spec.Template) {
		return []action{patchTemplate{s.set, nil}}
	}
	// Nothing will admit these now, and they would stall the rollout.
	var actions []action
	for _, o := range s.podOrdinals() {
		if pod := s.held(o); pod != nil && pod.DeletionTimestamp == nil && s.settled() {
			actions = append(actions, deletePod{pod})
		}
	}
	return actions
}

// cleanUp removes all that winddown made, once no pod can need it.
func cleanUp(s *snapshot) []action {
	if s.stillNeeded() {
		return nil
	}
	actions := slices.Concat(
		each(slices.DeleteFunc(s.unitsWhere(anyLife), lingers), func(u *state.Unit) action {
			if u.Spec.Released {
				return removeUnit{u, nil}
			}
			return removeUnit{u, u.Departure(s.now, false)}
		}),
		each(s.markedClaims(), func(claim *metav1.ObjectMeta) action { return markClaim{claim, false} }),
	)
	for _, configMap := range s.configMaps {
		if configMap.DeletionTimestamp == nil {
			actions = append(actions, deleteConfigMap{configMap})
		}
	}
	if s.role != nil && s.role.DeletionTimestamp == nil {
		actions = append(actions, deleteRole{s.role})
	}
	if s.binding != nil && s.binding.DeletionTimestamp == nil {
		actions = append(actions, deleteBinding{s.binding})
	}
	if len(actions) == 0 && s.app != nil && slices.Contains(s.app.Finalizers, state.Finalizer) {
		wanted := s.app.DeepCopy()
		wanted.Finalizers = withoutFinalizer(wanted.Finalizers)
		return []action{changeApplication{s.app, wanted}}
	}
	return actions
}

// stillNeeded reports whether any pod has an agent, or may yet be given one.
func (s *snapshot) stillNeeded() bool {
	if len(s.podsWithAgent()) > 0 {
		return true
	}
	if s.set == nil {
		// What is forced, or already dead, goes the usual way, with its volumes.
		return len(s.unitsWhere(func(u *state.Unit) bool { return (dead(u) || u.Forced() && dying(u)) && !lingers(u) })) > 0
	}
	if hasParts(&s.set.Spec.Template) || !s.settled() || len(s.unitsWhere(doomed)) > 0 {
		return true
	}
	// In mid-rollout, a missing pod can be made again from the old template.
	rolling := s.set.Status.CurrentRevision != s.set.Status.UpdateRevision
	return rolling && len(s.unitsWhere(func(u *state.Unit) bool {
		return u.Started() && s.inRange(u.Spec.Ordinal) && s.pods[u.Spec.Ordinal] == nil
	})) > 0
}

func (s *snapshot) podsWithAgent() []state.Ordinal {
	return slices.DeleteFunc(s.podOrdinals(), func(o state.Ordinal) bool { return !layout.HasGate(&s.pods[o].Spec) })
}
