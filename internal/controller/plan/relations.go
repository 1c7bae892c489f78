package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"winddown.dev/winddown/internal/relations"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// A Relation has no finalizer. Each Unit's spec lists the relations that it is to be in, and its status holds all that it
// needs to leave one. So a relation ends when it is taken out of the Units' specs, and nothing waits for that.

// updateRelations gives each unit the application's endpoints and relations.
func updateRelations(s *Snapshot) []Action {
	var actions []Action
	endpoints, accepted := s.endpointNames(), s.acceptedRelations()
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return !u.Finished() && !s.AreRelationsUnknown }) {
		wanted := s.relationsFor(relationsOpenTo(unit, accepted), unit.Spec.Relations)
		if !isAlive(unit) {
			wanted = s.keptRelations(unit.Spec.Relations)
		}
		if !slices.Equal(wanted, unit.Spec.Relations) || !slices.Equal(endpoints, unit.Spec.Endpoints) {
			actions = append(actions, editUnit(unit, "give it the current relations", func(u *state.Unit) { u.Spec.Endpoints, u.Spec.Relations = endpoints, wanted }))
		}
	}
	return actions
}

func (s *Snapshot) endpointNames() []string { return slices.Sorted(maps.Keys(s.App.Spec.Endpoints)) }

// relationsFor returns the relations that a unit should have, in the order of their IDs. current is what it has now.
func (s *Snapshot) relationsFor(accepted, current []state.UnitRelation) (wanted []state.UnitRelation) {
	for _, related := range accepted {
		// An agent runs no hook until it has read the other Application, so it gets the right to do that first.
		if (s.mayReadApplication(related.Remote.Application) || overlapsAny(related, current)) && !overlapsAny(related, wanted) {
			wanted = append(wanted, related)
		}
	}
	for _, related := range current {
		if related.Restored && !overlapsAny(related, wanted) {
			related.WaitsForRemote = s.App.Spec.Teardown.WaitForPeers
			wanted = append(wanted, related)
		}
	}
	slices.SortFunc(wanted, func(a, b state.UnitRelation) int { return cmp.Compare(a.ID, b.ID) })
	return wanted
}

// acceptedRelations returns the Relations that the units may be in, oldest first. One can be created with an ID, so the ID
// does not show that it has been checked. One that the units are in stays whatever its status, because only its deletion
// ends a relation, and hooks may delete data then.
func (s *Snapshot) acceptedRelations() (accepted []state.UnitRelation) {
	for _, r := range relations.Begun(s.Relations) {
		own, remote, _ := r.Spec.Ends(s.Key.Name)
		related := state.UnitRelation{ID: r.Spec.ID, Endpoint: own.Endpoint, Remote: remote, WaitsForRemote: s.App.Spec.Teardown.WaitForPeers}
		isValid, awaitsApplication := relations.Verdict(r)
		isIn := s.anyUnitHas(func(other state.UnitRelation) bool {
			return relations.IsSame(other, related) && (!other.Restored || awaitsApplication)
		})
		// The units that were in it may all have been replaced. A leader that lacked it would drop the application's data in it.
		_, hasData := s.App.Status.Shared.Data[related.Key()]
		if isIn || (isValid || awaitsApplication && hasData) && !s.isIDInOtherUse(related) {
			accepted = append(accepted, related)
		}
	}
	return accepted
}

// relationsOpenTo leaves out each relation that the unit cannot enter yet. A Unit can be restored after the other units have
// entered a relation with an ID that it has in use.
func relationsOpenTo(u *state.Unit, accepted []state.UnitRelation) []state.UnitRelation {
	return slices.DeleteFunc(slices.Clone(accepted), func(related state.UnitRelation) bool {
		isIn := slices.ContainsFunc(u.Spec.Relations, func(own state.UnitRelation) bool { return relations.IsSame(own, related) })
		return !isIn && relations.IsInOtherWithID(u, related)
	})
}

func (s *Snapshot) anyUnitHas(matches func(state.UnitRelation) bool) bool {
	return s.countUnits(func(u *state.Unit) bool { return slices.ContainsFunc(u.Spec.Relations, matches) }) > 0
}

func (s *Snapshot) isIDInOtherUse(related state.UnitRelation) bool {
	return s.countUnits(func(u *state.Unit) bool { return relations.IsInOtherWithID(u, related) }) > 0
}

// keptRelations returns the relations of a dying unit. It enters no other, and it keeps one whose Relation is deleted, so
// that it still waits for the other side to drop it.
func (s *Snapshot) keptRelations(current []state.UnitRelation) []state.UnitRelation {
	kept := slices.Clone(current)
	for i := range kept {
		kept[i].WaitsForRemote = s.App.Spec.Teardown.WaitForPeers
	}
	return kept
}

// restoredRelations returns the relations that alive units were restored with, and whose Relations are missing. A new unit
// gets them too, because as the leader it would otherwise drop their data. Of two between the same endpoints, it gets the
// one with the higher ID, which is the ID that a new Relation takes.
func (s *Snapshot) restoredRelations() (restored []state.UnitRelation) {
	var all []state.UnitRelation
	for _, unit := range s.unitsWhere(isAlive) {
		all = append(all, unit.Spec.Relations...)
	}
	slices.SortStableFunc(all, func(a, b state.UnitRelation) int { return cmp.Compare(b.ID, a.ID) })
	for _, related := range all {
		if related.Restored && !overlapsAny(related, restored) {
			restored = append(restored, related)
		}
	}
	return restored
}

// mayLackRelationWithData reports whether the application has data in a relation that the unit has yet to be given. As the
// leader, it would take that relation for one that has ended, and drop the data.
func (s *Snapshot) mayLackRelationWithData(u *state.Unit) bool {
	if !isAlive(u) || s.IsDeleted() {
		return false
	}
	for key := range s.App.Status.Shared.Data {
		_, id := state.SplitRelationKey(key)
		if _, isIn := u.Spec.RelationWithID(id); id == 0 || isIn {
			continue
		}
		if s.AreRelationsUnknown || slices.ContainsFunc(s.acceptedRelations(), func(r state.UnitRelation) bool { return r.ID == id }) {
			return true
		}
	}
	return false
}

// overlapsAny reports whether one of the others has the relation's ID, or its endpoints.
func overlapsAny(r state.UnitRelation, others []state.UnitRelation) bool {
	return slices.ContainsFunc(others, func(other state.UnitRelation) bool {
		return other.ID == r.ID || other.Endpoint == r.Endpoint && other.Remote == r.Remote
	})
}

// deleteRelations deletes the Relations of an Application that is being deleted. The units of the other applications
// then run relation-broken.
func deleteRelations(s *Snapshot) (actions []Action) {
	for _, r := range s.Relations {
		if s.App != nil && s.IsDeleted() && r.DeletionTimestamp == nil {
			actions = append(actions, DeleteRelation{r})
		}
	}
	return actions
}

// DeleteRelation deletes a Relation.
type DeleteRelation struct{ Relation *relation.Relation }

func (DeleteRelation) Name() Name       { return "deleteRelation" }
func (a DeleteRelation) String() string { return "delete Relation " + a.Relation.Name }

// UnitRelationIDs returns the IDs of the relations that the units are to be in.
func (s *Snapshot) UnitRelationIDs() (ids []relation.ID) {
	for _, unit := range s.Units {
		for _, related := range unit.Spec.Relations {
			if !slices.Contains(ids, related.ID) {
				ids = append(ids, related.ID)
			}
		}
	}
	return ids
}

// lastRelationID returns the highest ID that a relation of the application has had.
func (s *Snapshot) lastRelationID() relation.ID {
	return slices.Max(append(s.UnitRelationIDs(), s.App.Status.LastRelationID))
}

// recordLastRelationID stores the ID of a new relation while a Unit still has it, or a later Relation would get the same
// one. The rest of the status is written only when nothing else is due, which may be too late.
func recordLastRelationID(s *Snapshot) []Action {
	if s.IsDeleted() {
		return nil
	}
	last := s.lastRelationID()
	if last == s.App.Status.LastRelationID {
		return nil
	}
	return []Action{s.editStatus(fmt.Sprintf("record that the relation ID %d is taken", last), func(status *state.ApplicationStatus) {
		status.LastRelationID = last
	})}
}

// readableApplications returns the Applications that the agents may read: their own, and then those whose shared data
// they need, until they have left the relation.
func (s *Snapshot) readableApplications() []string {
	var names []string
	for _, related := range s.acceptedRelations() {
		names = append(names, related.Remote.Application)
	}
	for _, unit := range s.Units {
		for _, related := range unit.Spec.Relations {
			names = append(names, related.Remote.Application)
		}
	}
	// A pod writes its own status, so a name in there counts only if the Role has it already.
	for _, unit := range s.Units {
		for _, progress := range unit.Status.Relations {
			if progress.Application != "" && s.mayReadApplication(progress.Application) {
				names = append(names, progress.Application)
			}
		}
	}
	slices.Sort(names)
	return append([]string{s.Key.Name}, slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == s.Key.Name })...)
}

func (s *Snapshot) mayReadApplication(name string) bool {
	if s.Role == nil {
		return false
	}
	for _, rule := range s.Role.Rules {
		if slices.Contains(rule.Resources, "applications") && slices.Contains(rule.ResourceNames, name) {
			return true
		}
	}
	return false
}

// restoredRelationWarning warns of a relation that the units have, and whose Relation has not been restored.
func (s *Snapshot) restoredRelationWarning() string {
	restored := s.restoredRelations()
	if len(restored) == 0 {
		return ""
	}
	return fmt.Sprintf(`the units were restored with a relation to %s, and its Relation is missing: restore that, or run "winddown integrate %s:%s %[1]s"`,
		restored[0].Remote, s.Key.Name, restored[0].Endpoint)
}
