package plan

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

func TestEvictionsTakeTurnsOldestFirst(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.requireEviction(0, false)
	f.passTime(time.Second)
	f.requireEviction(2, false)
	f.requireTurn(0, state.ReasonEviction)
	f.requireEviction(0, false)
	f.prepare(0)
	f.requireEviction(0, true)

	// A disruption budget has refused that attempt.
	f.requireIdle(state.Reconciling, "restarting db/0 (eviction by admin): it is prepared")
	f.requireEviction(2, false)
	f.finishRestart(0)
	f.requirePlan("update db/0 to forget its eviction")
	f.requireTurn(2, state.ReasonEviction)
}

func TestTurnLastsUntilTheNewPodIsReady(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	f.requireEviction(1, false)
	f.replacePod(0)
	f.Pods[0].Status.Conditions = nil
	f.requirePlan("hold pod db-0")
	f.requireIdle(state.Reconciling, "restarting db/0 (eviction by admin): pod db-0 is not ready")

	f.Units[0].Spec.Eviction = nil // winddown restart --cancel
	f.requirePlan("update db/0 to end its restart")
	f.requireTurn(1, state.ReasonEviction)
}

func TestEvictionIsCalledOffAfterCancelAfter(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requireEviction(1, false)
	f.requireTurn(1, state.ReasonEviction)
	f.prepare(1)
	f.passTime(9 * time.Minute)
	f.requirePlan()
	if wait := f.nextDeadline().Sub(f.Now); wait != time.Minute {
		t.Fatalf("the next deadline is in %v", wait)
	}
	f.passTime(time.Minute)
	f.requirePlan("update db/1 to call off its restart, because nothing asks for it any more")
	f.requirePlan("update db/1 to forget its eviction")

	// Everything waits for its post-restart, unless the gate is opened.
	f.requireEviction(0, false)
	f.scaleTo(1)
	f.requireIdle(state.Reconciling, "no teardown begins until then")
	f.App.Spec.Restarts.Gate = state.GateNever
	f.apply(updatePodHolds(f.Snapshot))
	f.requirePlan("update db/0 to forget its eviction")
	f.requirePlan("db/1 dying")
}

func TestChosenUnitGetsItsTurnEvenIfTheCauseHasGone(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.Set.Status.UpdateRevision = "new"
	f.requirePlan("choose db/1 to restart")
	f.Set.Status.UpdateRevision = "old"
	f.requireEviction(0, false)
	f.requirePlan("update db/1 to begin its restart (rollout)")
	f.requirePlan("update db/1 to call off its restart, because nothing asks for it any more")
	f.requireTurn(0, state.ReasonEviction)
}

func TestRestartWaitsForATeardownUnlessItsCheckRefuses(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.Units[2].Status.DepartureHooks = []state.Hook{state.PreTeardown, state.Remove}
	f.scaleTo(2)
	f.requireEviction(0, false)
	f.requirePlan("update db/2 to ask it to run pre-teardown")
	f.requirePlan()
	f.Units[2].Status.Check = &state.CheckStatus{ID: f.Units[2].Spec.Check.ID, Hook: &state.HookRun{Name: state.PreTeardown, Failures: 1, Error: "no"}}
	f.requireTurn(0, state.ReasonEviction)
	f.requirePlan("update db/2 to withdraw its pre-teardown check")

	// pre-restart refuses too, so after a while the teardown is tried again.
	f.failRestartHook(0, state.PreRestart, 1)
	f.requirePlan()
	f.passTime(postponeAfter)
	f.requireEviction(0, false)
	f.requirePlan("update db/0 to call off its restart, because it cannot go on, and other work waits")
	f.requirePlan()
	f.Units[0].Status.Restart = nil
	f.requirePlan("update db/2 to ask it to run pre-teardown")
	f.Units[2].Status.Check = &state.CheckStatus{ID: f.Units[2].Spec.Check.ID, Passed: true}
	f.requirePlan("db/2 dying")
	f.requirePlan()
}

func TestRequestsRestartTheLeaderLastAndOnlyWhileTheOthersAreReady(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.Units[0].Spec.Deposed, f.Units[2].Spec.LeaderTerm = true, 2
	f.requestRestart(0, 1, 2)
	for _, o := range []state.Ordinal{1, 0} {
		f.requireTurn(o, state.ReasonRequest)
		f.requirePlan()
		f.prepare(o)
		f.requirePlan("delete pod " + o.PodName("db"))
		f.finishRestart(o)
		f.requirePlan("update " + o.UnitName("db") + " to forget its restart request")
	}
	f.Pods[1].Status.Conditions = nil
	f.requireIdle(state.Reconciling, "waiting to restart db/2 until db/1 is ready")
}

func TestRequestRestartsAnUngatedUnitWithoutHooks(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.requestRestart(0, 1)
	f.requireTurn(1, state.ReasonRequest)
	f.requirePlan("delete pod db-1")
	f.Pods[1].DeletionTimestamp = new(metav1.Now())
	f.requireIdle(state.Reconciling, "pod db-1 is being replaced")
}

func TestNewHooksWaitForARestartUnlessItCannotFinish(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	f.prepare(0)
	f.replacePod(0)
	f.requirePlan("hold pod db-0")
	f.Hooks.Source.Revision, f.ConfigMaps = "fixed", append(f.ConfigMaps, &metav1.ObjectMeta{Name: "fixed"})
	f.Role.Rules = f.AgentRules()
	f.requirePlan()
	f.failRestartHook(0, state.PostRestart, 1)
	f.requirePlan("update db/0 to give it the current hooks")
	f.requirePlan()
}

func TestNewHooksReachARecoveringUnitWhoseHookFailedBeforeItsRestart(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.Units[0].Status.Hook = &state.HookRun{Name: state.UpgradeCharm, Attempt: 1, Failures: 1, Error: "exit status 1"}
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	f.prepare(0)
	f.Hooks.Source.Revision, f.ConfigMaps = "fixed", append(f.ConfigMaps, &metav1.ObjectMeta{Name: "fixed"})
	f.Role.Rules = f.AgentRules()
	f.requirePlan()
	f.replacePod(0)
	f.requirePlan("update db/0 to give it the current hooks")
	f.requirePlan("hold pod db-0")
}

func TestReleaseWaitsOnlyBrieflyForPostRestart(t *testing.T) {
	f := newGatedFixture(t, 1)
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	f.prepare(0)
	f.App.DeletionTimestamp = new(metav1.NewTime(f.Now))
	f.requirePlan("update db/0 to call off its restart, because the application is being released")
	f.requirePlan()
	// Another hook that is failing does not keep post-restart from running.
	f.Units[0].Status.Reaction = &state.HookRun{Name: "peers-relation-joined", Attempt: 1, Failures: 1, Error: "exit status 1"}
	f.Units[0].Status.Restart.Hook = nil
	f.requirePlan()
	f.passTime(releaseDelay)
	f.requirePlan("update db/0 to release it")
}

func TestOlderAgentIsNotGatedAndTheStatusSaysSo(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.Hooks.files = state.HookFiles{"pre-restart": nil}
	f.requirePlan()
	f.requireEviction(0, true)
	if warnings := strings.Join(f.warnings(), "\n"); !strings.Contains(warnings, "winddown upgrade-agent db") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestRestoreWithoutTheStatusStillRunsPostRestart(t *testing.T) {
	f := newGatedFixture(t, 1)
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	unit := f.Units[0]
	unit.UID, unit.Status = "restored", state.UnitStatus{}
	resumed := f.resumeUnit(unit).(ResumeUnit).Wanted
	if progress := resumed.Status.Restart; progress == nil || progress.Phase != state.RestartRecovering || resumed.Spec.Eviction != nil {
		t.Errorf("the restored unit has the restart %+v, and the eviction %+v", progress, resumed.Spec.Eviction)
	}
}
