package plan

import (
	"slices"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// adoptMembers creates a Unit for every member that has run without one, even if it is beyond the scale. It
// also records that a unit has started if its pod has no init container.
func adoptMembers(s *Snapshot) []Action {
	var actions []Action
	ordinals := s.ordinals(min(s.replicas(), state.MaxScale))
	hasMembers := s.isGated() && slices.ContainsFunc(ordinals, s.ranBefore)
	for _, o := range ordinals {
		unit, pod := s.Units[o], s.startedPod(o)
		switch {
		case unit == nil && (pod != nil || s.ranBefore(o)):
			actions = append(actions, CreateUnit{s.adoptedUnit(o)})
		case unit == nil && s.isGated() && s.isWanted(o):
			// It is created now, while the gate still shows that its volume claims are new.
			unit = s.newUnit(o)
			unit.Spec.Joins = hasMembers
			actions = append(actions, CreateUnit{unit})
		case unit != nil && isAlive(unit) && !unit.Started() && pod != nil && !layout.HasInitContainer(&pod.Spec):
			// The pod was created from a template without the init container, so it runs the workload without being
			// admitted.
			actions = append(actions, editUnit(unit, "record that it has started", func(u *state.Unit) { u.Spec.Adopted = true }))
		}
	}
	for _, o := range s.podOrdinals() {
		if s.isHolding() && s.isBeyondReplicas(o) && s.Units[o] == nil && s.startedPod(o) != nil && s.Pods[o].DeletionTimestamp == nil {
			actions = append(actions, CreateUnit{s.adoptedUnit(o)})
		}
	}
	for _, o := range s.cutMembers() {
		if s.Units[o] == nil {
			unit := s.adoptedUnit(o)
			unit.Spec.Stopped = true
			actions = append(actions, CreateUnit{unit})
		}
	}
	return actions
}

// adoptedUnit returns a new Unit for a member that has already run. If the member's pod has an agent, that
// agent continues as the new Unit.
func (s *Snapshot) adoptedUnit(o state.Ordinal) *state.Unit {
	unit := s.newUnit(o)
	unit.Spec.Adopted = true
	unit.Spec.Saved = nil
	if pod := s.startedPod(o); pod != nil && layout.HasInitContainer(&pod.Spec) {
		unit.Spec.AdoptedPod = pod.UID
	}
	return unit
}

// ranBefore reports whether an ordinal with no started pod is a member anyway. During an adoption, its volume
// claims or the StatefulSet's age show that. After a restore that left its life unknown, it counts as a
// member once it is wanted.
func (s *Snapshot) ranBefore(o state.Ordinal) bool {
	if s.TemplateHasInitContainer() {
		return s.isWanted(o) && s.hasUnknownLife(o)
	}
	if s.isGated() {
		return s.hadClaimsBeforeGate(o)
	}
	if storage := podtemplate.StorageNames(s.Set); len(storage) > 0 {
		return len(s.claimsOf(o, storage...)) > 0
	}
	return s.Set.CreationTimestamp.Before(&s.App.CreationTimestamp)
}

// isAdopting reports whether an adoption is unfinished. Pods may then lack the label that the pod cache
// selects.
func (s *Snapshot) isAdopting() bool {
	return s.Set != nil && (!s.TemplateHasInitContainer() || s.countUnits(func(u *state.Unit) bool {
		return u.Spec.Adopted && !u.Status.Admitted
	}) > 0)
}
