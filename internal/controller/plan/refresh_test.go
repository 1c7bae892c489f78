package plan

import (
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

func (f fixture) changeHooks() {
	const revision = "new"
	f.Hooks.Source.Revision, f.ConfigMaps = revision, append(f.ConfigMaps, &metav1.ObjectMeta{Name: revision})
	f.Role.Rules = f.AgentRules()
}

func TestBrokenUnitIsRefreshedFirstAndAlone(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.changeHooks()
	f.requirePlan("update db/2 to ask it to run pre-refresh")
	f.Units[0].Status.Reaction = &state.HookRun{Name: state.ConfigChanged, Failures: 1}
	f.requirePlan("update db/0 to ask it to run pre-refresh", "update db/2 to withdraw its pre-refresh check")
	f.Units[0].Status.Check = &state.CheckStatus{ID: f.Units[0].Spec.Check.ID, Passed: true}
	f.requirePlan("update db/0 to give it the current hooks")
	f.Units[0].Status = state.UnitStatus{Admitted: true, Stage: state.StageRefresh, Hooks: &f.Hooks.Source, Refreshing: true}
	f.requireIdle(state.Reconciling, "new hooks have reached 0 of 3 units, and wait for db/0")
}

func TestPassedPreRefreshDoesNotCountAsPreTeardown(t *testing.T) {
	f := newManagedFixture(t, 1)
	unit := f.Units[0]
	unit.Status.DepartureHooks = []state.Hook{state.PreTeardown}
	unit.Spec.Check, unit.Status.Check = &state.Check{ID: 7}, &state.CheckStatus{ID: 7, Passed: true}
	f.scaleTo(0)
	f.requirePlan("update db/0 to withdraw its pre-refresh check")
	f.requirePlan("update db/0 to ask it to run pre-teardown")
	f.requirePlan()
}

func TestNewControllerLeavesTheAgentUntilAskedAndTeardownsEnd(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.ControllerImage = "next"
	f.requirePlan()
	f.scaleTo(1)
	f.requirePlan("db/1 dying")
	f.App.Spec.AgentImage = "next"
	f.requirePlan()
	f.removeUnit(1)
	delete(f.Pods, 1)
	f.requirePlan("record next as the agent's image")
	f.requirePlan("put the agent in the pod template")
}

func TestLaterFormatIsLeftAlone(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleTo(0)
	f.Units[0].Annotations[state.FormatAnnotation] = "2"
	f.requireIdle(state.Stalled, `db-0 is stored in format "2"`)
}

func TestHooksThatAreBeingAdoptedAreNotDeleted(t *testing.T) {
	f := newPlainFixture(t, 1)
	f.Role = &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{UID: "role", Annotations: map[string]string{RoleUIDAnnotation: "role"}}}
	f.App, f.ConfigMaps = nil, []*metav1.ObjectMeta{{Name: "db-hooks", CreationTimestamp: metav1.NewTime(f.Now)}}
	f.requirePlan()
	f.Now = f.nextDeadline()
	f.requirePlan("delete ConfigMap db-hooks")
}

func TestUnitThatBlocksAnothersPodIsRefreshedFirst(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.makeOrdered()
	f.changeHooks()
	f.Units[2].Spec.Hooks = f.Hooks.Source
	delete(f.Pods, 2)
	f.dropAgentReadiness(0)
	f.Units[0].Status.Hook = &state.HookRun{Name: state.Start, Failures: 1}
	f.requirePlan("update db/0 to ask it to run pre-refresh")
}

func TestFailingPreRestartGetsNewHooksBeforeAUnitThatHasNoPod(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.makeOrdered()
	f.Pods[0].Status.Conditions = nil
	f.requestRestart(0)
	f.requireTurn(0, state.ReasonRequest)
	f.failRestartHook(0, state.PreRestart, 1)
	f.changeHooks()
	f.Units[1].Spec.Hooks = f.Hooks.Source
	delete(f.Pods, 1)
	f.passTime(postponeAfter)
	f.requirePlan("update db/0" + isPostponed)
	f.Units[0].Status.Restart = nil
	f.requirePlan("update db/0 to ask it to run pre-refresh")
}

func TestAgentIsNotUpgradedBetweenBatches(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleTo(1)
	f.App.Spec.AgentImage = "next"
	f.requirePlan("db/1 dying")
}

func TestRollbackEndsWhenTheConfigMapChanges(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.App.Spec.Hooks.Rollback, f.Hooks.rolledBack = state.Rollback{From: "bad", To: "hooks"}, true
	f.requirePlan()
	f.Hooks.rolledBack = false
	f.requirePlan("update the Application")
}

func TestRevisionIsCollectedOnlyWhenNothingRefersToIt(t *testing.T) {
	f := newManagedFixture(t, 1)
	for _, name := range []string{"pinned", "unused", "previous", "settled", "current"} {
		f.ConfigMaps = append(f.ConfigMaps, &metav1.ObjectMeta{Name: name, Labels: map[string]string{revisionLabel: "true"}})
	}
	f.Units[0].Spec.Hooks.Revision, f.Hooks.Source.Revision = "pinned", "current"
	f.App.Status.PreviousHookRevision, f.App.Status.SettledHookRevision = "previous", "settled"
	if got := f.apply(deleteUnusedRevisions(f.Snapshot)); !slices.Equal(got, []string{"delete ConfigMap unused"}) {
		t.Errorf("the plan is %q", got)
	}
}
