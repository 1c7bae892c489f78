package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"winddown.dev/winddown/state"
)

// newPostTeardownFixture returns three units that have a post-teardown hook. db/2 is dead, and still has its pod.
func newPostTeardownFixture(t *testing.T) fixture {
	f := newManagedFixture(t, 3)
	for _, unit := range f.Units {
		unit.Status.HasPostTeardown, unit.Status.RestartAwarePod = true, unit.Status.Pod
	}
	f.Units[2].Status.State = state.Bag{"id": "42"}
	f.scaleDownToDead(2)
	return f
}

// askFirstSurvivor deletes the dead unit's pod, and takes the steps that give db/0 the request.
func (f fixture) askFirstSurvivor() {
	f.t.Helper()
	delete(f.Pods, 2)
	f.apply(removeDeadUnits(f.Snapshot)) // This annotates the claim.
	f.requireAsked(0)
}

func (f fixture) requireAsked(o state.Ordinal) {
	f.t.Helper()
	f.requirePlan("update db/2 to choose where its post-teardown runs")
	f.requirePlan("update " + o.UnitName("db") + " to ask it to run post-teardown for db/2")
}

// reportPostTeardown has unit 0 report its progress.
func (f fixture) reportPostTeardown(progress state.PostTeardownStatus) {
	progress.ID = f.Units[0].Spec.PostTeardown.ID
	f.Units[0].Status.PostTeardown = &progress
}

func failedPostTeardown(failures int32) state.PostTeardownStatus {
	return state.PostTeardownStatus{Hook: &state.HookRun{Name: state.PostTeardown, Attempt: failures, Failures: failures, Error: "exit status 1"}}
}

func TestPostTeardownRunsAfterThePodAndBeforeTheNextUnit(t *testing.T) {
	f := newPostTeardownFixture(t)
	if actions := runPostTeardown(f.Snapshot); len(actions) > 0 {
		t.Fatalf("while the pod exists, the plan is %v", actions)
	}
	f.askFirstSurvivor()
	if request := f.Units[0].Spec.PostTeardown; request.Forced || request.Reason != state.ReasonScaleDown || request.State["id"] != "42" {
		t.Errorf("the request is %+v", request)
	}
	for _, scale := range []int32{1, 3} {
		f.scaleTo(scale)
		f.requireIdle(state.Reconciling, "stays until db/0 has run post-teardown for it")
	}

	f.reportPostTeardown(state.PostTeardownStatus{Outcome: state.Succeeded})
	f.requirePlan("update db/2 to record its post-teardown as succeeded")
	f.requirePlan("update db/0 to withdraw its post-teardown")
	if record := f.Units[2].Record().PostTeardown; record.Unit != f.Units[0].Peer() || record.Outcome != state.Succeeded {
		t.Errorf("the Departure would have %+v", record)
	}
	f.requirePlan("remove db/2")
	f.requirePlan("create db/2")
}

func TestPostTeardownMovesFromAUnitThatCannotRunIt(t *testing.T) {
	for name, makeUnable := range map[string]func(fixture){
		"its pod is deleted":   func(f fixture) { delete(f.Pods, 0) },
		"its node is lost":     func(f fixture) { f.Pods[0].Status.Conditions = nil },
		"it keeps failing":     func(f fixture) { f.reportPostTeardown(failedPostTeardown(failuresBeforeMove)) },
		"it has lost the file": func(f fixture) { f.Units[0].Status.HasPostTeardown = false },
	} {
		t.Run(name, func(t *testing.T) {
			f := newPostTeardownFixture(t)
			f.askFirstSurvivor()
			f.reportPostTeardown(failedPostTeardown(failuresBeforeMove - 1))
			f.requirePlan()
			makeUnable(f)
			f.requirePlan("update db/0 to withdraw its post-teardown")
			f.requireAsked(1)
		})
	}
}

func TestPostTeardownThatNoUnitCanRunWaitsUntilItIsSkipped(t *testing.T) {
	f := newPostTeardownFixture(t)
	clear(f.Pods)
	f.apply(removeDeadUnits(f.Snapshot))
	f.requirePlan("update db/2 to choose where its post-teardown runs")
	f.passTime(2 * time.Minute)
	f.requireIdle(state.Stalled, `"winddown resolved db/2 --no-retry"`)

	f.Units[2].Spec.Resolution = &state.Resolution{ID: 9, Hook: state.PostTeardown, Skip: true, By: "ann"}
	f.requirePlan("update db/2 to record its post-teardown as skipped")
	if record := f.Units[2].Record().PostTeardown; record.By != "ann" {
		t.Errorf("the Departure would have %+v", record)
	}
	f.requirePlan("remove db/2")
}

func TestPostTeardownWaitsForUnitsThatHaveNotLoadedItYet(t *testing.T) {
	f := newPostTeardownFixture(t)
	f.Units[0].Status.HasPostTeardown, f.Units[1].Status.HasPostTeardown = false, false
	if f.needsPostTeardown(f.Units[2]) {
		t.Error("it is needed, although no unit has the hook")
	}
	f.Hooks.files = state.HookFiles{"post-teardown": nil}
	if !f.needsPostTeardown(f.Units[2]) {
		t.Error("it is not needed, although the current hooks have it")
	}
	f.Units[0].Status.RestartAwarePod, f.Units[1].Status.RestartAwarePod = "", ""
	if f.needsPostTeardown(f.Units[2]) || f.postTeardownWarning() == "" {
		t.Error("the first release's agents must get a warning, and no wait")
	}
}

func TestVolumesAreDeletedOnlyAfterPostTeardownHasSucceeded(t *testing.T) {
	for outcome, want := range map[state.Outcome]string{state.Succeeded: "list the volume claims to delete", state.Skipped: "annotate"} {
		f := newPostTeardownFixture(t)
		f.App.Spec.Teardown.Storage = state.DeleteStorage
		delete(f.Pods, 2)
		f.requireAsked(0)
		f.requireIdle(state.Reconciling, "stays until db/0 has run post-teardown for it")
		f.reportPostTeardown(state.PostTeardownStatus{Outcome: outcome})
		f.requirePlan("update db/2 to record its post-teardown as " + string(outcome))
		f.apply(runPostTeardown(f.Snapshot))
		if got := fmt.Sprint(removeDeadUnits(f.Snapshot)); !strings.Contains(got, want) {
			t.Errorf("once the hook has %s, the plan is %s", outcome, got)
		}
	}
}

func TestRestoreWithoutStatusKeepsPostTeardown(t *testing.T) {
	f := newPostTeardownFixture(t)
	f.apply(saveUnitStatus(f.Snapshot))
	f.restore()
	f.resumeAll()
	if !f.needsPostTeardown(f.Units[2]) {
		t.Error("it is not needed, although the survivors had the hook")
	}
}

func TestDeadUnitIsReportedWhenItKeepsADyingOneFromGettingAPod(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.makeOrdered()
	f.Units[1].Status.HasPostTeardown, f.Units[1].Status.RestartAwarePod = true, f.Units[1].Status.Pod
	for _, o := range []state.Ordinal{0, 2} {
		f.Units[o].Spec.Life, f.Units[o].Spec.Teardown = state.Dying, &state.Teardown{}
	}
	f.Units[0].Spec.Life = state.Dead
	clear(f.Pods)
	if got := f.condition().message; !strings.Contains(got, `"winddown resolved db/0 --no-retry"`) {
		t.Errorf("the status does not give the way out: %s", got)
	}
}
