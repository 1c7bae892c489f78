// Package relations decides whether two applications can be related, and how far their units have come. The controller
// and the facade share it. It does no I/O.
package relations

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// Namespace holds the objects that decisions about a relation depend on. Units needs only those of its two applications.
type Namespace struct {
	Applications map[string]*state.Application
	Units        []*state.Unit
	Relations    []*relation.Relation
}

// Check returns why the relation cannot begin, or nil. The error is NotFound if an application does not exist yet.
func (n Namespace) Check(r *relation.Relation) error {
	provided, err := n.endpoint(r.Spec.Provider, state.Provides)
	if err != nil {
		return err
	}
	required, err := n.endpoint(r.Spec.Requirer, state.Requires)
	if err != nil {
		return err
	}
	if provided.Interface != required.Interface {
		return errors.Errorf("%s has the interface %q, and %s has %q: choose two endpoints that have the same one",
			r.Spec.Provider, provided.Interface, r.Spec.Requirer, required.Interface)
	}
	earlier := n.begunBefore(r)
	for _, other := range earlier {
		if hasSameEnds(other, r) {
			return errors.NewAlreadyExists(nil, "the Relation "+other.Name+" connects these endpoints already")
		}
		if other.Spec.ID == r.Spec.ID {
			return errors.Errorf("the Relation %s has the same spec.id: create this one again without that field", other.Name)
		}
	}
	return cmp.Or(n.checkIDIsFree(r), checkLimit(r.Spec.Provider, provided.Limit, earlier), checkLimit(r.Spec.Requirer, required.Limit, earlier))
}

// checkIDIsFree keeps both sides out of the relation while a unit on either side has its ID in use. The other side would
// take that unit for a member.
func (n Namespace) checkIDIsFree(r *relation.Relation) error {
	for _, unit := range n.Units {
		own, remote, isOwn := r.Spec.Ends(unit.Spec.Application)
		if isOwn && r.Spec.ID != 0 && IsInOtherWithID(unit, state.UnitRelation{ID: r.Spec.ID, Endpoint: own.Endpoint, Remote: remote}) {
			return errors.Errorf("%s is in another relation with the same spec.id: create this one again without that field", unit.UnitName())
		}
	}
	return nil
}

// IsInOtherWithID reports whether the unit has yet to leave another relation that has this one's ID. Hooks know a relation
// by its ID, so a unit cannot be in both.
func IsInOtherWithID(u *state.Unit, related state.UnitRelation) bool {
	for key, progress := range u.Status.Relations {
		endpoint, id := state.SplitRelationKey(key)
		if id == related.ID && (endpoint != related.Endpoint || progress.Application != related.Remote.Application) {
			return true
		}
	}
	other, exists := u.Spec.RelationWithID(related.ID)
	return exists && !IsSame(other, related)
}

// IsSame reports whether the two have the same ID and the same endpoints.
func IsSame(a, b state.UnitRelation) bool {
	return a.ID == b.ID && a.Endpoint == b.Endpoint && a.Remote == b.Remote
}

// endpoint returns the declaration of one end, which must have the role.
func (n Namespace) endpoint(end relation.End, role state.EndpointRole) (state.Endpoint, error) {
	app := n.Applications[end.Application]
	if app == nil {
		return state.Endpoint{}, errors.NewNotFound(nil, "there is no application "+end.Application)
	}
	endpoint, isDeclared := app.Spec.Endpoints[end.Endpoint]
	switch {
	case app.DeletionTimestamp != nil:
		return endpoint, errors.NewNotFound(nil, "the application "+app.Name+" is being deleted")
	case len(app.Spec.Endpoints) == 0:
		return endpoint, errors.Errorf(`%s has no endpoints: declare them in metadata.yaml, and run "winddown refresh %[1]s", or set its spec.endpoints`, app.Name)
	case !isDeclared:
		return endpoint, errors.Errorf("%s has no endpoint %.100q: choose from %s", app.Name, end.Endpoint, strings.Join(slices.Sorted(maps.Keys(app.Spec.Endpoints)), ", "))
	case endpoint.Role != role:
		return endpoint, errors.Errorf("%s has the role %s, and this side needs one that %s", end, endpoint.Role, role)
	default:
		return endpoint, nil
	}
}

func checkLimit(end relation.End, limit int32, others []*relation.Relation) error {
	var names []string
	for _, other := range others {
		if other.Spec.Provider == end || other.Spec.Requirer == end {
			names = append(names, other.Name)
		}
	}
	if limit > 0 && len(names) >= int(limit) {
		return errors.Errorf("%s has reached its limit of %d, with %s: remove a relation first", end, limit, strings.Join(names, ", "))
	}
	return nil
}

// begunBefore returns the other relations that have begun. If this one has begun too, it returns only the older ones.
func (n Namespace) begunBefore(r *relation.Relation) []*relation.Relation {
	return slices.DeleteFunc(Begun(n.Relations), func(other *relation.Relation) bool {
		return other.Name == r.Name || r.Spec.ID != 0 && byAge(other, r) > 0
	})
}

// Begun returns the relations that have an ID and are not being deleted, oldest first.
func Begun(all []*relation.Relation) []*relation.Relation {
	return slices.DeleteFunc(OldestFirst(all), func(r *relation.Relation) bool { return r.Spec.ID == 0 || r.DeletionTimestamp != nil })
}

// OldestFirst returns a sorted copy of the relations.
func OldestFirst(all []*relation.Relation) []*relation.Relation {
	return slices.SortedFunc(slices.Values(all), byAge)
}

func byAge(a, b *relation.Relation) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func hasSameEnds(a, b *relation.Relation) bool {
	return a.Spec.Provider == b.Spec.Provider && a.Spec.Requirer == b.Spec.Requirer
}

// IsDueForID reports whether the relation has no ID, and may get one now. It waits until both applications have their Units,
// because a restore may be about to bring those, with the ID that the relation had.
func (n Namespace) IsDueForID(r *relation.Relation) bool {
	return r.Spec.ID == 0 && r.DeletionTimestamp == nil && n.Check(r) == nil && n.applicationWithoutUnits(r) == ""
}

// ChooseID returns the ID for a relation that is due for one. If restored units have a relation between the same
// endpoints, it is that one's, so they keep its data. Otherwise, or if another Relation has taken that ID during the
// restore, it is one that none of the Applications has had.
func (n Namespace) ChooseID(r *relation.Relation) relation.ID {
	restored := n.restoredID(r)
	if restored != 0 && !slices.ContainsFunc(n.Relations, func(other *relation.Relation) bool { return other.Spec.ID == restored }) {
		return restored
	}
	return n.highestUsedID() + 1
}

// restoredID returns the ID that restored units have for a relation between the same endpoints, or 0. If they differ, it is
// the highest. The others are of relations that had ended, which a dying unit keeps.
func (n Namespace) restoredID(r *relation.Relation) (id relation.ID) {
	for _, unit := range n.Units {
		own, remote, _ := r.Spec.Ends(unit.Spec.Application)
		for _, related := range unit.Spec.Relations {
			isRestored := related.Restored || unit.AwaitsRestore()
			if isRestored && related.Endpoint == own.Endpoint && related.Remote == remote {
				id = max(id, related.ID)
			}
		}
	}
	return id
}

// highestUsedID returns the highest ID of which any object has a record, or the one before the first.
func (n Namespace) highestUsedID() relation.ID {
	last := relation.FirstID - 1
	for _, app := range n.Applications {
		last = max(last, app.Status.LastRelationID, highestID(app.Status.Shared.Data))
	}
	for _, other := range n.Relations {
		last = max(last, other.Spec.ID)
	}
	for _, unit := range n.Units {
		for _, related := range unit.Spec.Relations {
			last = max(last, related.ID)
		}
		last = max(last, highestID(unit.Status.Relations))
		// After a restore without status, only this copy shows a relation that has ended, and that the unit has yet to leave.
		if saved := unit.Spec.Saved; saved != nil {
			last = max(last, highestID(saved.Relations), highestID(saved.Shared.Data))
		}
	}
	return last
}

// highestID returns the highest ID in the keys, which are those of [state.RelationKey].
func highestID[T any](byRelation map[string]T) (highest relation.ID) {
	for key := range byRelation {
		_, id := state.SplitRelationKey(key)
		highest = max(highest, id)
	}
	return highest
}
