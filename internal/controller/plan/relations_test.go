package plan

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/relations"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// newRelatedFixture returns one unit, which has been given the relation 100 with web.
func newRelatedFixture(t *testing.T) fixture {
	f := newManagedFixture(t, 1)
	f.App.Spec.Endpoints = map[string]state.Endpoint{"sql": {Role: state.Provides, Interface: "pg"}}
	f.Relations = []*relation.Relation{{ObjectMeta: metav1.ObjectMeta{Name: "web-db"}, Spec: relation.Spec{
		Provider: relation.End{Application: "db", Endpoint: "sql"}, Requirer: relation.End{Application: "web", Endpoint: "db"}, ID: 100,
	}}}
	setVerdict(f.Relations[0], relations.JoiningReason)
	f.Role.Rules = f.AgentRules()
	f.requirePlan("update db/0 to give it the current relations")
	return f
}

func setVerdict(r *relation.Relation, reason string) {
	r.Status.Conditions = []metav1.Condition{{Type: string(state.Ready), Reason: reason}}
}

func (f fixture) requireRelationIDs(want ...relation.ID) {
	f.t.Helper()
	f.apply(updateRelations(f.Snapshot))
	if got := f.UnitRelationIDs(); !slices.Equal(got, want) {
		f.t.Errorf("the unit has the relations %v, want %v", got, want)
	}
}

func TestOnlyTheDeletionOfARelationEndsIt(t *testing.T) {
	f := newRelatedFixture(t)
	f.App.Spec.Endpoints = nil
	setVerdict(f.Relations[0], relations.InvalidReason)
	f.requireRelationIDs(100)
	f.Relations, f.AreRelationsUnknown = nil, true
	f.requireRelationIDs(100)
	f.App.Status = f.Status()

	f.AreRelationsUnknown = false
	f.requireRelationIDs()
	if got := f.Status().LastRelationID; got != 100 {
		t.Errorf("the last ID is %d", got)
	}
}

func TestIDOfARelationStaysTakenIfThatIsDeletedAtOnce(t *testing.T) {
	f := newRelatedFixture(t)
	f.Relations = nil
	// The controller has had no idle pass, in which it would have published the status.
	for actions := Next(f.Snapshot); len(actions) > 0 && len(f.UnitRelationIDs()) > 0; actions = Next(f.Snapshot) {
		f.apply(actions)
	}
	if ids, last := f.UnitRelationIDs(), f.App.Status.LastRelationID; len(ids) > 0 || last != 100 {
		t.Errorf("the unit has the relations %v, and the last ID is %d, want none and 100", ids, last)
	}
}

func TestUnitEntersARelationOnlyOnceItMayReadTheOtherApplication(t *testing.T) {
	f := newRelatedFixture(t)
	f.Units[0].Spec.Relations, f.Role.Rules = nil, nil
	f.requireRelationIDs()
	f.Role.Rules = f.AgentRules()
	f.requireRelationIDs(100)
}

func TestCopyOfARelationBeginsOnlyOnceItIsValidAndItsIDIsFree(t *testing.T) {
	f := newRelatedFixture(t)
	f.Units[0].Status.Relations = map[string]state.Relation{"sql:100": {Application: "web"}}
	copied := f.Relations[0]
	copied.Spec.Requirer.Application = "other"
	requireRefused := func() {
		t.Helper()
		f.Role.Rules = f.AgentRules()
		f.requireRelationIDs()
	}
	requireRefused()
	requireRefused()
	f.Units[0].Status.Relations, copied.Status.Conditions = nil, nil
	requireRefused()
	setVerdict(copied, relations.InvalidReason)
	requireRefused()

	setVerdict(copied, relations.JoiningReason)
	f.Role.Rules = f.AgentRules()
	f.requireRelationIDs(100)
}

func TestIDOfARelationStaysTakenIfItsLastUnitIsRemovedAtOnce(t *testing.T) {
	f := newRelatedFixture(t)
	f.Relations = nil
	f.Units[0].Spec.Destroy = &state.DestroyRequest{Force: true}
	clear(f.Pods)
	for actions := Next(f.Snapshot); len(actions) > 0 && len(f.UnitRelationIDs()) > 0; actions = Next(f.Snapshot) {
		f.apply(actions)
	}
	if got := f.App.Status.LastRelationID; got != 100 || len(f.UnitRelationIDs()) > 0 {
		t.Errorf("the last ID is %d, and the units have %v", got, f.UnitRelationIDs())
	}
}

func TestUnitIsNeverInTwoRelationsWithOneID(t *testing.T) {
	f := newRelatedFixture(t)
	entered := f.Units[0].Spec.Relations
	f.Units[0].Spec.Relations = nil
	f.Units[0].Status.Relations = map[string]state.Relation{"stats:100": {Application: "web"}}
	f.requireRelationIDs()

	// It stays out even if another unit is in the new relation.
	other := f.Units[0].DeepCopy()
	other.Spec.Ordinal, other.Spec.Relations, other.Status.Relations = 1, entered, nil
	f.Units[1] = other
	f.requireRelationIDs(100)
	if got := f.Units[0].Spec.Relations; len(got) > 0 {
		t.Errorf("db/0 has entered %v", got)
	}

	f.Units[0].Status.Relations = nil
	f.requireRelationIDs(100)
	if got := f.Units[0].Spec.Relations; !slices.Equal(got, entered) {
		t.Errorf("db/0 has the relations %v, want %v", got, entered)
	}
}

func TestRestoredRelationWithAMissingApplicationCanBeEnded(t *testing.T) {
	f := newRelatedFixture(t)
	f.Units[0].Spec.Relations[0].Restored = true
	setVerdict(f.Relations[0], relations.ApplicationMissingReason)
	f.requireRelationIDs(100)
	f.Relations = nil
	f.requireRelationIDs()
}

func TestNewLeaderKeepsTheDataOfARelationWhoseOtherApplicationIsMissing(t *testing.T) {
	f := newRelatedFixture(t)
	setVerdict(f.Relations[0], relations.ApplicationMissingReason)
	clear(f.Units)
	if got := f.newUnit(0).Spec.Relations; len(got) > 0 {
		t.Errorf("with no data, a new unit would have %v", got)
	}
	f.App.Status.Shared.Data = map[string]state.Bag{"sql:100": {"database": "shop"}}
	if got := f.newUnit(0).Spec.Relations; len(got) != 1 {
		t.Errorf("a new unit would have %v", got)
	}
}

func TestUnitLeadsOnlyOnceItHasEachRelationWithData(t *testing.T) {
	f := newRelatedFixture(t)
	f.App.Status.Shared.Data = map[string]state.Bag{"sql:100": {"database": "shop"}, "sql:99": {"of": "an ended relation"}}
	f.Units[0].Spec.LeaderTerm, f.Units[0].Spec.Relations = 0, nil
	for _, f.AreRelationsUnknown = range []bool{true, false} {
		if f.applyLeadership(); f.Units[0].Leads() {
			t.Fatal("it leads without the relation")
		}
	}
	f.requireRelationIDs(100)
	if f.applyLeadership(); !f.Units[0].Leads() {
		t.Error("it does not lead")
	}
}

func TestDyingUnitKeepsARelationThatIsDeleted(t *testing.T) {
	f := newRelatedFixture(t)
	f.Units[0].Spec.Destroy = &state.DestroyRequest{}
	f.requirePlan("db/0 dying")
	f.Relations, f.App.Spec.Teardown.WaitForPeers = nil, true
	f.requireRelationIDs(100)
	if !f.Units[0].Spec.Relations[0].WaitsForRemote {
		t.Error("it does not wait for the other side")
	}
}

func TestNewUnitIsCreatedWithTheRelations(t *testing.T) {
	f := newRelatedFixture(t)
	if got := f.newUnit(1).Spec.Relations; !slices.Equal(got, f.Units[0].Spec.Relations) {
		t.Errorf("it has %v", got)
	}
}

func TestRestoredUnitKeepsARelationUntilThatIsRestoredToo(t *testing.T) {
	f := newRelatedFixture(t)
	saved := f.Relations
	f.restore()
	f.Relations = nil
	f.resumeAll()
	f.requireRelationIDs(100)
	if warning := f.restoredRelationWarning(); !strings.Contains(warning, `"winddown integrate db:sql web:db"`) {
		t.Errorf("the warning is %q", warning)
	}
	if got := f.newUnit(1).Spec.Relations; len(got) != 1 || !got[0].Restored {
		t.Errorf("a new unit would have %v", got)
	}
	f.Relations = saved
	f.requireRelationIDs(100)
	f.Relations = nil
	f.requireRelationIDs()
}

// The backup was taken while the controller gave the units a relation's successor.
func TestNewUnitGetsTheLatestOfTheRestoredRelations(t *testing.T) {
	f := newRelatedFixture(t)
	f.Relations, f.Units[0].Spec.Relations[0].Restored = nil, true
	f.Units[1] = f.newUnit(1)
	f.Units[1].Spec.Relations[0].ID = 101
	if got := f.newUnit(2).Spec.Relations; len(got) != 1 || got[0].ID != 101 {
		t.Errorf("it would have %v", got)
	}
}

func TestAgentsMayReadARelatedApplicationUntilTheyHaveLeft(t *testing.T) {
	f := newRelatedFixture(t)
	f.Relations = nil
	f.requireRelationIDs()
	f.Units[0].Status.Relations = map[string]state.Relation{"sql:100": {Application: "web"}, "sql:101": {Application: "forged"}}
	if got := f.readableApplications(); !slices.Equal(got, []string{"db", "web"}) {
		t.Errorf("they may read %q", got)
	}
	f.Units[0].Status.Relations = nil
	if got := f.readableApplications(); !slices.Equal(got, []string{"db"}) {
		t.Errorf("they may read %q", got)
	}
}

func TestRelationsAreDeletedOnlyWithProofThatTheApplicationIs(t *testing.T) {
	f := newRelatedFixture(t)
	app := f.App
	for _, f.App = range []*state.Application{app, nil} {
		if actions := deleteRelations(f.Snapshot); len(actions) > 0 {
			t.Errorf("the plan is %v", actions)
		}
	}
	f.App, app.DeletionTimestamp = app, new(metav1.NewTime(f.Now))
	if actions := deleteRelations(f.Snapshot); len(actions) != 1 {
		t.Errorf("the plan is %v", actions)
	}
}
