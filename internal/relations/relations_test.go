package relations

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

func newApplication(name string, endpoints map[string]state.Endpoint) *state.Application {
	return &state.Application{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: state.ApplicationSpec{Endpoints: endpoints}}
}

// newNamespace returns db, which provides sql, and web, which requires one such relation at db.
func newNamespace() Namespace {
	return Namespace{Applications: map[string]*state.Application{
		"db":  newApplication("db", map[string]state.Endpoint{"sql": {Role: state.Provides, Interface: "pg"}, "stats": {Role: state.Provides, Interface: "http"}}),
		"db2": newApplication("db2", map[string]state.Endpoint{"sql": {Role: state.Provides, Interface: "pg"}}),
		"web": newApplication("web", map[string]state.Endpoint{"db": {Role: state.Requires, Interface: "pg", Limit: 1}}),
		"old": newApplication("old", nil),
	}}
}

func newRelation(name, provider, requirer string, id relation.ID) *relation.Relation {
	end := func(text string) relation.End {
		application, endpoint, _ := strings.Cut(text, ":")
		return relation.End{Application: application, Endpoint: endpoint}
	}
	return &relation.Relation{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: relation.Spec{Provider: end(provider), Requirer: end(requirer), ID: id}}
}

func newUnit(application string) *state.Unit {
	return &state.Unit{
		ObjectMeta: metav1.ObjectMeta{UID: types.UID(application), OwnerReferences: []metav1.OwnerReference{{}}},
		Spec:       state.UnitSpec{Application: application, Life: state.Alive},
	}
}

func TestRelationThatCannotBeginSaysWhy(t *testing.T) {
	for want, test := range map[string]struct{ wanted, other *relation.Relation }{
		"":                              {newRelation("b", "db:sql", "web:db", 0), newRelation("a", "db2:sql", "web:db", 0)},
		"there is no application cache": {newRelation("b", "cache:sql", "web:db", 0), nil},
		"choose from sql, stats":        {newRelation("b", "db:sq", "web:db", 0), nil},
		"old has no endpoints":          {newRelation("b", "old:sql", "web:db", 0), nil},
		"web:db has the role requires":  {newRelation("b", "web:db", "db:sql", 0), nil},
		`has the interface "http"`:      {newRelation("b", "db:stats", "web:db", 0), nil},
		"connects these endpoints":      {newRelation("b", "db:sql", "web:db", 0), newRelation("a", "db:sql", "web:db", 100)},
		"its limit of 1, with a":        {newRelation("b", "db:sql", "web:db", 0), newRelation("a", "db2:sql", "web:db", 100)},
		"the same spec.id":              {newRelation("b", "db:sql", "web:db", 100), newRelation("a", "db2:sql", "web:db", 100)},
	} {
		in := newNamespace()
		if in.Relations = []*relation.Relation{test.wanted}; test.other != nil {
			in.Relations = append(in.Relations, test.other)
		}
		if err := in.Check(test.wanted); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRelationIsInvalidWhileAUnitHasItsIDForAnother(t *testing.T) {
	in, r := newNamespace(), newRelation("a", "db:sql", "web:db", 100)
	in.Units = []*state.Unit{newUnit("db")}
	unit := in.Units[0]
	for endpoint, isValid := range map[string]bool{"sql": true, "stats": false} {
		unit.Spec.Relations = []state.UnitRelation{{ID: 100, Endpoint: endpoint, Remote: r.Spec.Requirer, Restored: true}}
		unit.Status.Relations = nil
		if err := in.Check(r); (err == nil) != isValid {
			t.Errorf("with %s in the unit's spec, got %v", endpoint, err)
		}
		unit.Spec.Relations = nil
		unit.Status.Relations = map[string]state.Relation{endpoint + ":100": {Application: "web"}}
		if err := in.Check(r); (err == nil) != isValid {
			t.Errorf("with %s in the unit's status, got %v", endpoint, err)
		}
	}
}

func TestIDWaitsForUnitsThatARestoreMayBring(t *testing.T) {
	in, r := newNamespace(), newRelation("a", "db:sql", "web:db", 0)
	in.Units = []*state.Unit{newUnit("db")}
	require := func(when string, want bool) {
		t.Helper()
		if got := in.IsDueForID(r); got != want {
			t.Errorf("%s: got %t", when, got)
		}
	}
	require("web has no status", false)
	status := &in.Applications["web"].Status
	status.Conditions = []metav1.Condition{{Type: string(state.Ready), Status: metav1.ConditionTrue}}
	require("web wants no unit", true)
	status.Occupied = &state.Span{End: 1}
	require("web's status counts a unit that is missing", false)
	in.Units = append(in.Units, newUnit("web"))
	require("web has its unit", true)
}

func TestIDIsNewUnlessRestoredUnitsHaveOne(t *testing.T) {
	r := newRelation("a", "db:sql", "web:db", 0)
	unitWith := func(isRestored bool) []*state.Unit {
		unit := newUnit("web")
		unit.Spec.Relations = []state.UnitRelation{{ID: 104, Endpoint: "db", Remote: r.Spec.Provider, Restored: isRestored}}
		return []*state.Unit{unit}
	}
	for want, change := range map[relation.ID]func(*Namespace){
		100: func(*Namespace) {},
		108: func(in *Namespace) { in.Applications["web"].Status.LastRelationID = 107 },
		103: func(in *Namespace) { in.Relations = []*relation.Relation{newRelation("b", "x:y", "z:y", 102)} },
		105: func(in *Namespace) { in.Units = unitWith(false) },
		104: func(in *Namespace) { in.Units = unitWith(true) },
		107: func(in *Namespace) {
			in.Units = unitWith(true)
			in.Relations = []*relation.Relation{newRelation("b", "x:y", "z:y", 104), newRelation("c", "x:z", "z:z", 106)}
		},
		110: func(in *Namespace) { in.Applications["web"].Status.Shared.Data = map[string]state.Bag{"db:109": nil} },
		112: func(in *Namespace) {
			in.Units = unitWith(false)
			in.Units[0].Spec.Saved = &state.Saved{Relations: map[string]state.Relation{"cache:111": {}}}
		},
	} {
		in := newNamespace()
		change(&in)
		if got := in.ChooseID(r); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

// A dying unit keeps a relation whose Relation was deleted, while the alive units have entered its successor.
func TestRestoredUnitsKeepTheirLatestRelation(t *testing.T) {
	r := newRelation("a", "db:sql", "web:db", 0)
	for _, ids := range [][]relation.ID{{100, 101}, {101, 100}} {
		in := newNamespace()
		for _, id := range ids {
			unit := newUnit("web")
			unit.Spec.Relations = []state.UnitRelation{{ID: id, Endpoint: "db", Remote: r.Spec.Provider, Restored: true}}
			in.Units = append(in.Units, unit)
		}
		if got := in.ChooseID(r); got != 101 {
			t.Errorf("the units have %v, and the Relation gets %d", ids, got)
		}
	}
}

func TestRelationIsReadyOnceEveryUnitHasJoinedAndStaysSo(t *testing.T) {
	in, r := newNamespace(), newRelation("a", "db:sql", "web:db", 100)
	db, web := newUnit("db"), newUnit("web")
	require := func(want string) {
		t.Helper()
		r.Status = in.Status(r, time.Now())
		if got := meta.FindStatusCondition(r.Status.Conditions, string(state.Ready)).Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	join := func(unit, other *state.Unit, key string) {
		members := []state.Member{{Peer: other.Peer(), Version: "1"}}
		unit.Status.Relations = map[string]state.Relation{key: {Application: other.Spec.Application, Created: true, Members: members}}
	}
	in.Units = []*state.Unit{db}
	require("waiting for web to get its units")
	in.Units = append(in.Units, web)
	require("waiting for db/0 to join it")
	join(db, web, "sql:100")
	require("waiting for web/0 to join it")
	join(web, db, "db:100")
	require("web:db is related to db:sql")
	in.Units = append(in.Units, newUnit("web"))
	require("web:db is related to db:sql")

	db.Status.Relations = nil
	if got := in.LeaveWait(r.Spec); got != "waiting for web/0 to leave it" {
		t.Errorf("got %q", got)
	}
}
