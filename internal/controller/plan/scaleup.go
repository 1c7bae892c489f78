package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// scaleUp creates a Unit for each wanted ordinal that has none, and then raises the replicas. It does not
// wait for the current batch, because a stuck teardown may need the extra capacity. It does wait if no unit
// survives the batch, because the new units would join a cluster that is shutting down.
func scaleUp(s *Snapshot) []Action {
	if len(s.currentBatch()) > 0 && s.countUnits(s.isSurvivor) == 0 && s.countUnits(s.awaitsLowerPodsForBatch) == 0 {
		return nil
	}
	var actions []Action
	hasMembers := s.countUnits(func(u *state.Unit) bool { return isAlive(u) && !isInSetup(u) }) > 0
	for _, o := range s.ordinals(s.scale()) {
		if s.Units[o] == nil {
			unit := s.newUnit(o)
			unit.Spec.Joins = hasMembers
			actions = append(actions, CreateUnit{unit})
		}
	}
	needed := s.replicasFor(s.isSurvivor)
	if len(actions) == 0 && s.replicas() < needed && !s.isHolding() && !s.mayStopPods() {
		return []Action{SetReplicas{Set: s.Set, Replicas: needed}}
	}
	return actions
}

// awaitsLowerPodsForBatch reports whether the batch needs the unit to have a pod, and an OrderedReady StatefulSet creates
// none until the pods below it are ready.
func (s *Snapshot) awaitsLowerPodsForBatch(u *state.Unit) bool {
	return s.Pods[u.Spec.Ordinal] == nil && (isDying(u) || s.isAwaitedByDeadPeer(u)) && s.describeOrderingBlock(u.Spec.Ordinal) != ""
}

// publishRoster writes the roster to the status as soon as there is a new unit, whose first hooks read it from
// there. The rest of the status is written only when nothing else is due, which can be after those hooks.
func publishRoster(s *Snapshot) []Action {
	isNew := func(u *state.Unit) bool {
		return s.isSurvivor(u) && (!u.Status.Admitted || u.Status.Stage == state.StageSetup)
	}
	if s.countUnits(isNew) == 0 {
		return nil
	}
	roster := s.roster()
	if roster == s.App.Status.Roster {
		return nil
	}
	return []Action{s.editStatus("publish which units stay", func(status *state.ApplicationStatus) { status.Roster = roster })}
}

func (s *Snapshot) newUnit(o state.Ordinal) *state.Unit {
	meta := s.newObjectMeta(o.PodName(s.Key.Name))
	// The finalizer keeps the Unit, and so the record of its teardown, if someone deletes it.
	meta.Finalizers = []string{state.Finalizer}
	meta.OwnerReferences = s.unitOwner()
	return &state.Unit{ObjectMeta: meta, Spec: state.UnitSpec{
		Application:  s.Key.Name,
		Ordinal:      o,
		Life:         state.Alive,
		NamespaceUID: s.modelUID(),
		Saved:        &state.Saved{InSetup: true},
		Hooks:        s.Hooks.Source,
		Storage:      s.storageFor(o, nil),
		Settings:     s.settings(),
		Endpoints:    s.endpointNames(),
		Relations:    s.relationsFor(s.acceptedRelations(), s.restoredRelations()),
	}}
}

func (s *Snapshot) unitOwner() []metav1.OwnerReference {
	return []metav1.OwnerReference{{
		APIVersion: state.GroupVersion.String(), Kind: "Application", Name: s.App.Name, UID: s.App.UID, Controller: new(true),
	}}
}

// modelUID returns the UID that hooks see as their Juju model's. It is the namespace's UID, or what that was
// before a restore. All units have the same one.
func (s *Snapshot) modelUID() types.UID {
	if first := s.Units[s.firstOrdinal()]; first != nil && first.Spec.NamespaceUID != "" {
		return first.Spec.NamespaceUID
	}
	return s.NamespaceUID
}

// newObjectMeta returns the metadata of an object that winddown creates for the application. It has no owner
// reference, because a foreground deletion of the owner would delete the object while pods still need it.
func (s *Snapshot) newObjectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Key.Namespace, Name: name, Labels: state.Labels(s.Key.Name), Annotations: state.Stamp()}
}
