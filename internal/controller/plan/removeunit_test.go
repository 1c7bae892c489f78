package plan

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

func TestDestroyedMiddleUnitIsReplaced(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.Units[1].Spec.Destroy = &state.DestroyRequest{}
	f.requirePlan("db/1 dying")
	if teardown := f.Units[1].Spec.Teardown; teardown.Reason != state.ReasonDestroyUnit || teardown.Roster != (state.Roster{PlannedUnits: 3, Survivors: "0,2", Departing: "1"}) {
		t.Fatalf("its teardown is %+v", teardown)
	}
	f.finishTeardown(1)
	f.requirePlan("db/1 dead")
	f.requirePlan("delete pod db-1")
	f.createPod(1)
	f.requirePlan("annotate volume claim data-db-1")
	f.requirePlan("remove db/1")
	f.requirePlan("create db/1")
}

func TestNamedUnitGoesBeforeSurplusOnes(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.makeOrdered()
	f.scaleTo(2)
	f.Units[0].Spec.Destroy = &state.DestroyRequest{}
	f.requirePlan("db/0 dying")
}

func TestPreTeardownAnswersOneRequestOnly(t *testing.T) {
	f := newManagedFixture(t, 3)
	for _, unit := range f.Units {
		unit.Status.DepartureHooks = []state.Hook{state.PreTeardown}
	}
	pass := func(o state.Ordinal) {
		f.Units[o].Status.Check = &state.CheckStatus{ID: f.Units[o].Spec.Check.ID, Passed: true}
	}
	f.scaleTo(1)
	f.requirePlan("update db/2 to ask it to run pre-teardown", "update db/1 to ask it to run pre-teardown")
	pass(2)
	f.requireIdle(state.Reconciling, "db/1, which has not passed pre-teardown")

	f.scaleTo(2)
	f.requirePlan("update db/2 to ask it to run pre-teardown", "update db/1 to withdraw its pre-teardown check")
	f.requireIdle(state.Reconciling, "db/2, which has not passed pre-teardown")
	pass(2)
	f.requirePlan("db/2 dying")
}

func TestForceWaitsForNothingButItsDeadline(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.App.Spec.Teardown = state.TeardownSpec{Batch: 1, Storage: state.DeleteStorage}
	f.scaleTo(1)
	f.requirePlan("db/2 dying")
	f.Units[1].Status.Problem = "no bash"
	f.Units[1].Spec.Destroy = &state.DestroyRequest{Force: true, MaxWaitSeconds: 60}
	f.requirePlan("db/1 dying")
	f.requirePlan("hold pod db-1")
	f.requirePlan()
	if wait := f.nextDeadline().Sub(f.Now); wait != time.Minute {
		t.Fatalf("the next deadline is in %v", wait)
	}
	f.Now = f.nextDeadline()
	f.requirePlan("db/1 dead")
	f.requirePlan("delete pod db-1")

	// No kubelet confirms that the pod has stopped.
	f.Pods[1].DeletionTimestamp, f.Pods[1].DeletionGracePeriodSeconds = &metav1.Time{Time: f.Now.Add(30 * time.Second)}, new(int64(30))
	f.requirePlan()
	f.Now = f.nextDeadline()
	f.requirePlan("force-delete pod db-1")
	delete(f.Pods, 1)
	f.requirePlan("annotate volume claim data-db-1")
	f.requirePlan("remove db/1")
}

func TestSecondForceCanOnlyShortenTheWait(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Units[0].Spec.Destroy = &state.DestroyRequest{Force: true, MaxWaitSeconds: 60}
	f.requirePlan("db/0 dying")
	f.requirePlan("hold pod db-0")
	f.Units[0].Spec.Destroy.MaxWaitSeconds = 600
	f.requirePlan()
	f.Units[0].Spec.Destroy.MaxWaitSeconds = 0
	f.requirePlan("update db/0 to set when it is forced out")
	f.requirePlan("db/0 dead")
}

func TestRemovalTearsDownAndThenReleases(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.App.DeletionTimestamp, f.App.Spec.OnDelete = new(metav1.Now()), state.TeardownOnDelete
	f.App.Spec.Removal = &state.DestroyRequest{By: "ann", DestroyStorage: true}
	f.requirePlan("update db/0 to pass on the application's removal")
	f.requirePlan("db/0 dying")
	f.finishTeardown(0)
	f.requirePlan("db/0 dead")
	f.requirePlan("replicas 0")
	delete(f.Pods, 0)
	f.requirePlan("update db/0 to list the volume claims to delete")
	f.requirePlan("delete volume claim data-db-0")
	clear(f.Claims)

	record := Next(f.Snapshot)[0].(RemoveUnit).Departure.Record
	if record.Reason != state.ReasonRemoveApplication || record.Destroy.By != "ann" || !record.StorageDestroyed || len(record.Unfinished) > 0 {
		t.Errorf("the record is %+v", record)
	}
	f.requirePlan("remove db/0")
	f.requirePlan("take the agent out of the pod template")
}

func TestDepartureNamesTheHooksThatADeletedSetSkipped(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Units[0].Status.DepartureHooks = []state.Hook{state.PreTeardown, state.Remove}
	f.App.DeletionTimestamp, f.Set = new(metav1.Now()), nil
	f.Role = nil
	clear(f.Pods)
	if unfinished := Next(f.Snapshot)[0].(RemoveUnit).Departure.Record.Unfinished; !slices.Equal(unfinished, []state.Hook{state.Remove}) {
		t.Errorf("got %q", unfinished)
	}
}

func TestUnitsNamedTogetherGoTogether(t *testing.T) {
	f := newManagedFixture(t, 3)
	request := &state.DestroyRequest{At: metav1.NewMicroTime(f.Now), With: "0-1"}
	f.Units[0].Spec.Destroy = request
	f.requireIdle(state.Reconciling, "is to be removed with other units")
	f.Units[1].Spec.Destroy = request
	f.requirePlan("db/1 dying", "db/0 dying")

	f = newManagedFixture(t, 3)
	f.Units[0].Spec.Destroy = request
	f.Now = f.nextDeadline() // The second request never comes.
	f.requirePlan("db/0 dying")
}

func TestForceWorksWithoutAStatefulSet(t *testing.T) {
	for _, removing := range []bool{false, true} {
		f := newManagedFixture(t, 1)
		f.Set = nil
		clear(f.Pods)
		f.requireIdle(state.Stalled, "there is no StatefulSet")
		request := &state.DestroyRequest{Force: true, DestroyStorage: true}
		if removing {
			f.App.DeletionTimestamp, f.App.Spec.OnDelete, f.App.Spec.Removal = new(metav1.Now()), state.TeardownOnDelete, request
			f.requirePlan("update db/0 to pass on the application's removal")
		} else {
			f.Units[0].Spec.Destroy = request
		}
		f.requirePlan("db/0 dying")
		f.requirePlan("db/0 dead")
		f.requirePlan("update db/0 to list the volume claims to delete")
		f.requirePlan("delete volume claim data-db-0")
		clear(f.Claims)
		f.requirePlan("remove db/0")
	}
}
