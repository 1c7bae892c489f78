//go:build simulation

package simulation

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/relations"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// This file has the Relation objects: what users do with them, and the controller's worker that gives each its ID
// and its status.

// relationSpecs are the relations that the two applications can have. Each application is the provider of one.
var relationSpecs = [...]relation.Spec{
	{Provider: relation.End{Application: mainApplication, Endpoint: "sql"}, Requirer: relation.End{Application: otherApplication, Endpoint: "backend"}},
	{Provider: relation.End{Application: otherApplication, Endpoint: "stats"}, Requirer: relation.End{Application: mainApplication, Endpoint: "monitor"}},
}

// relationSlots has the Relation, if any, for each of relationSpecs.
type relationSlots [len(relationSpecs)]*relation.Relation

func (slots relationSlots) existing() (all []*relation.Relation) {
	for _, r := range slots {
		if r != nil {
			all = append(all, r)
		}
	}
	return all
}

// storedRelations is the API server's Relations, and the checker's record of them.
type storedRelations struct {
	relations relationSlots
	// pendingRelations holds those that a restore has not created yet.
	pendingRelations relationSlots
	// relationDeletedAt holds the value of version when a Relation with each ID was first deleted.
	relationDeletedAt map[relation.ID]int
	// relationsCheckedAt is the value of version when the worker last had nothing to write.
	relationsCheckedAt int
}

// endpointsOf returns the application's spec.endpoints.
func endpointsOf(application string) map[string]state.Endpoint {
	endpoints := map[string]state.Endpoint{}
	for _, spec := range relationSpecs {
		own, _, _ := spec.Ends(application)
		role := state.Requires
		if own == spec.Provider {
			role = state.Provides
		}
		endpoints[own.Endpoint] = state.Endpoint{Role: role, Interface: spec.Provider.Endpoint}
	}
	return endpoints
}

func slotOf(r *relation.Relation) int {
	return slices.IndexFunc(relationSpecs[:], func(spec relation.Spec) bool { return spec.Provider == r.Spec.Provider })
}

// changeRelation deletes a random Relation, or creates it if it does not exist.
func (sim *simulator) changeRelation(n int) string {
	slot := []int{0, 0, 1}[n%3]
	switch other := sim.other(); {
	case other == nil || sim.pendingRelations[slot] != nil:
		return noEffect
	case sim.relations[slot] != nil:
		name := sim.relations[slot].Name
		_ = sim.deleteRelation(sim.relations[slot]) // It was just read, so there is no conflict.
		return "a user deletes Relation " + name
	case sim.app == nil || other.app == nil:
		return noEffect
	default:
		return sim.createRelation(slot, 0)
	}
}

// replaceRelation deletes a Relation and creates it again, or the other way round, with some rounds after each.
// Independent random events seldom produce this sequence.
func (sim *simulator) replaceRelation(n int) string {
	if sim.other() == nil {
		return noEffect
	}
	sim.trace(sim.changeRelation(n))
	sim.trace(sim.runRounds(n / 3 % 4))
	sim.trace(sim.changeRelation(n))
	return sim.runRounds(n / 12 % 4)
}

// createRelation creates a Relation. With an ID of 0, the controller chooses one.
func (ns *namespace) createRelation(slot int, id relation.ID) string {
	r := &relation.Relation{ObjectMeta: metav1.ObjectMeta{Name: relationSpecs[slot].Provider.Endpoint}, Spec: relationSpecs[slot]}
	r.Spec.ID = id
	ns.storeRelation(r)
	return "a user creates Relation " + r.Name
}

func (ns *namespace) storeRelation(r *relation.Relation) {
	ns.assignVersion(&r.ObjectMeta)
	ns.relations[slotOf(r)] = r
}

func (ns *namespace) deleteRelation(seen *relation.Relation) error {
	if seen != ns.relations[slotOf(seen)] {
		return errConflict
	}
	ns.relations[slotOf(seen)] = nil
	ns.version++
	if ns.relationDeletedAt[seen.Spec.ID] == 0 {
		ns.relationDeletedAt[seen.Spec.ID] = ns.version
	}
	return nil
}

// reconcileRelations does what the provisioner's relation worker does, from live reads. It makes the next write that
// each Relation needs.
func (ns *namespace) reconcileRelations() {
	if ns.relations == (relationSlots{}) || ns.relationsCheckedAt == ns.version {
		return
	}
	ns.relationsCheckedAt = ns.version
	read := relations.Namespace{Applications: map[string]*state.Application{}}
	for _, sim := range ns.applications {
		read.Units = append(read.Units, nonNil(sim.units)...)
		if sim.app != nil {
			read.Applications[sim.name] = sim.app
		}
	}
	for _, r := range relations.OldestFirst(ns.relations.existing()) {
		read.Relations = ns.relations.existing()
		wanted := *r
		if read.IsDueForID(r) {
			wanted.Spec.ID = read.ChooseID(r)
			wanted.Generation++
			ns.checkNewRelationID(wanted.Spec.ID, read.Units)
			ns.applications[0].trace(fmt.Sprintf("  Relation %s gets the ID %d", r.Name, wanted.Spec.ID))
		} else if wanted.Status = read.Status(r, ns.now); reflect.DeepEqual(wanted.Status, r.Status) {
			continue
		}
		ns.storeRelation(&wanted)
	}
}

// restoreRelations creates the saved Relations.
func (ns *namespace) restoreRelations() string {
	if ns.pendingRelations == (relationSlots{}) {
		return noEffect
	}
	for _, r := range ns.pendingRelations.existing() {
		clearIdentity(&r.ObjectMeta)
		ns.storeRelation(r)
	}
	ns.pendingRelations = relationSlots{}
	return "the Relations are restored"
}

const adviceRestoreRelation = "and its Relation is missing"

// followRelationAdvice does what docs/reference/relations.md says about a restored relation whose Relation is missing. If
// the other application is gone, the operator writes the Relation with its ID, and deletes it once the warning has gone.
func (sim *simulator) followRelationAdvice() {
	other := sim.other()
	if other == nil || sim.app == nil {
		return
	}
	hasWarning := slices.ContainsFunc(sim.app.Status.Warnings, func(warning string) bool { return strings.Contains(warning, adviceRestoreRelation) })
	isOtherGone := other.app == nil || other.app.DeletionTimestamp != nil
	for slot, spec := range relationSpecs {
		own, _, _ := spec.Ends(sim.name)
		id := sim.restoredRelationID(own.Endpoint)
		switch r := sim.relations[slot]; {
		case r == nil && id != 0 && hasWarning:
			sim.count(missingRelationCreated)
			if !isOtherGone {
				id = 0
			}
			sim.trace(sim.createRelation(slot, id))
		case r != nil && slices.ContainsFunc(r.Status.Conditions, advisesNewID):
			sim.trace("an operator creates Relation " + r.Name + " again, because another has its ID")
			_ = sim.deleteRelation(r) // It was just read, so there is no conflict.
			sim.trace(sim.createRelation(slot, 0))
		case r != nil && isOtherGone && (id == 0 || r.Spec.ID != id):
			sim.trace("an operator deletes Relation " + r.Name + ", whose other application is gone")
			_ = sim.deleteRelation(r) // It was just read, so there is no conflict.
		}
	}
}

// restoredRelationID returns the ID of a relation at the endpoint that an alive unit keeps because it was restored, or 0.
func (c *cluster) restoredRelationID(endpoint string) relation.ID {
	for _, unit := range nonNil(c.units) {
		for _, related := range unit.Spec.Relations {
			if related.Restored && related.Endpoint == endpoint && unit.Spec.Life == state.Alive {
				return related.ID
			}
		}
	}
	return 0
}

func advisesNewID(condition metav1.Condition) bool {
	return strings.Contains(condition.Message, "create this one again without that field")
}
