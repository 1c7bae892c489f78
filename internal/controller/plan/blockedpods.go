package plan

import (
	"fmt"
	"slices"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// gaps returns the ordinals whose pods are blocked in init and have no Unit, lowest first.
func (s *Snapshot) gaps() []state.Ordinal {
	return slices.DeleteFunc(s.podOrdinals(), func(o state.Ordinal) bool { return s.Units[o] != nil || s.podBlockedInInit(o) == nil })
}

// isAbovePermanentGap reports whether there is a gap below the ordinal that nothing can fill. Only a higher scale
// could, and a deleted Application cannot be scaled up.
func (s *Snapshot) isAbovePermanentGap(o state.Ordinal) bool {
	return s.IsDeleted() && slices.ContainsFunc(s.gaps(), func(gap state.Ordinal) bool { return gap < o })
}

// surplusBlockedPods returns the names of the pods that are blocked in init because they are within the
// replicas, but beyond the scale.
func (s *Snapshot) surplusBlockedPods() []string {
	var names []string
	for _, o := range s.gaps() {
		if !s.isWanted(o) && s.isWithinReplicas(o) {
			names = append(names, o.PodName(s.Key.Name))
		}
	}
	return names
}

// blockedPodsAdvice returns advice on surplus pods that are blocked in init, or "" if there are none.
func (s *Snapshot) blockedPodsAdvice() string {
	held := s.surplusBlockedPods()
	if len(held) == 0 {
		return ""
	}
	remedy := "lower the StatefulSet's replicas"
	if !s.isBeingRemoved() {
		remedy = "raise the scale, or " + remedy
	}
	return fmt.Sprintf("held in init beyond the scale of %d: %s (a rollout cannot pass them: %s)", s.scale(), listNames(held), remedy)
}

// forceAdvice suggests force for a leaving unit that can never get a pod with the agent, and otherwise
// returns "".
func (s *Snapshot) forceAdvice() string {
	if !s.IsDeleted() || !s.isOrdered() {
		return ""
	}
	for _, u := range s.unitsWhere(func(u *state.Unit) bool { return !u.Finished() && u.Started() && (isDying(u) || s.isBeingRemoved()) }) {
		pod := s.Pods[u.Spec.Ordinal]
		needsNewPod := pod == nil || !layout.HasInitContainer(&pod.Spec)
		if needsNewPod && s.isAbovePermanentGap(u.Spec.Ordinal) {
			return fmt.Sprintf(`a pod below %s has no unit, and cannot get one while the Application is being deleted: "winddown remove-unit %[1]s --force" removes it without finishing its hooks`, u.UnitName())
		}
	}
	return ""
}
