package plan

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

func (f fixture) startHook(o state.Ordinal) {
	f.Units[o].Status.History.Record(state.Attempt{ID: "id", Outcome: state.Running})
}

func TestLeadershipMovesBetweenHooksAndBeforeTheTeardown(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.checksLeadership = true
	f.dropAgentReadiness(1)
	f.startHook(0)
	f.Units[0].Spec.Destroy = &state.DestroyRequest{}
	f.requirePlan("db/0 dying")
	f.requireIdle(state.Reconciling, "handing over the leadership")

	f.Units[0].Status.History.Close()
	f.Units[0].Status.Shared = state.Shared{Version: 1, Data: map[string]state.Bag{"peers": {"primary": "db-0"}}}
	f.requirePlan("save the leader's shared data")
	f.requirePlan("update db/0 to end its leadership")
	f.requirePlan("name db/2 as the next leader")
	f.requirePlan("update db/2 to make it the leader")
	f.requirePlan("update db/0 to let its teardown begin")
	f.requireIdle(state.Reconciling, "draining")
	if got := f.App.Status.Shared.Data["peers"]["primary"]; got != "db-0" {
		t.Errorf("the Application has kept %q", got)
	}
}

func TestLeaderThatRunsUpdateStatusSaysWhenItMayBeDeposed(t *testing.T) {
	for name, end := range map[string]func(fixture){
		"the run has ended":   func(f fixture) { f.Units[0].Status.RunsUpdateStatus = false },
		"the agent is silent": func(f fixture) { f.passTime(leaderTimeout) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newManagedFixture(t, 2)
			f.checksLeadership = true
			f.Units[0].Status.RunsUpdateStatus = true
			f.Units[0].Spec.Destroy = &state.DestroyRequest{}
			f.requirePlan("db/0 dying")
			f.dropAgentReadiness(0)
			f.requireIdle(state.Reconciling, "handing over the leadership")
			end(f)
			f.requirePlan("update db/0 to end its leadership")
		})
	}
}

func TestLastLeaderStaysLeaderUntilItIsDead(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.checksLeadership = true
	f.scaleTo(0)
	f.requirePlan("db/1 dying", "db/0 dying")
	f.finishTeardown(0)
	f.requirePlan("db/0 dead")
	f.requireIdle(state.Reconciling, "waiting for db/1")
}

func TestHandoverEndsIfNobodySurvivesAfterAll(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.checksLeadership = true
	f.startHook(0)
	f.Units[0].Spec.Destroy = &state.DestroyRequest{}
	f.requirePlan("db/0 dying")
	f.scaleTo(0)
	f.requirePlan("update db/0 to let its teardown begin")
	if !f.Units[0].Leads() {
		t.Error("it has given up the leadership, to a unit that is leaving too")
	}
}

func TestLeaderWhosePodIsNotAdmittedIsReplaced(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.checksLeadership = true
	f.startHook(0)
	f.createPod(0).CreationTimestamp = metav1.NewTime(f.Now)
	f.requirePlan()
	f.Now = f.nextDeadline()
	if f.Now.Sub(f.Pods[0].CreationTimestamp.Time) != time.Minute {
		t.Fatalf("the next deadline is %v", f.Now)
	}
	f.requirePlan("update db/0 to end its leadership")
	f.requirePlan("name db/1 as the next leader")
}

func TestAssignedTermStartsBeforeAnotherIsAssigned(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.checksLeadership = true
	// Another controller may be just about to write this to the Unit.
	f.Units[0].Spec.Deposed, f.App.Status.Leadership = true, state.Leadership{Peer: f.Units[2].Peer(), Term: 2}
	f.requirePlan("update db/2 to make it the leader")
	f.requirePlan()
}

func TestUnitThatHasBecomeDyingDoesNotStartItsTerm(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.scaleTo(2)
	f.requirePlan("db/2 dying")
	f.checksLeadership = true
	f.Units[0].Spec.Deposed, f.App.Status.Leadership = true, state.Leadership{Peer: f.Units[2].Peer(), Term: 2}
	f.requirePlan("name db/0 as the next leader")
	f.requirePlan("update db/0 to make it the leader")
}

func TestAbsentLeaderDoesNotHandOverToALeavingUnit(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.checksLeadership = true
	f.createPod(0).CreationTimestamp = metav1.NewTime(f.Now.Add(-time.Hour))
	f.scaleTo(1)
	f.requirePlan("db/1 dying")
}

func TestNobodyWaitsToJoinAUnitThatCannotStart(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.App.Spec.Teardown.WaitForPeers = true
	status := &f.Units[1].Status
	status.DepartureHooks, status.Stage = []state.Hook{"peers-relation-departed"}, state.StageRestart
	f.scaleTo(1)
	f.requirePlan()
	status.Hook = &state.HookRun{Name: state.Start, Failures: 1}
	f.requirePlan("db/1 dying")
}
