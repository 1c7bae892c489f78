package provisioner

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

func TestDestroyedMiddleUnitIsReplaced(t *testing.T) {
	w := managedSet(t, 3)
	w.units[1].Spec.Destroy = &state.DestroyRequest{}
	w.next("db/1 dying")
	if teardown := w.units[1].Spec.Teardown; teardown.Reason != state.ReasonDestroyUnit || teardown.Roster != (state.Roster{PlannedUnits: 3, Survivors: "0,2", Departing: "1"}) {
		t.Fatalf("its teardown is %+v", teardown)
	}
	w.finish(1)
	w.next("db/1 dead")
	w.next("delete pod db-1")
	w.holdPod(1)
	w.next("annotate volume claim data-db-1")
	w.next("remove db/1")
	w.next("create db/1")
}

func TestNamedUnitGoesBeforeSurplusOnes(t *testing.T) {
	w := managedSet(t, 3)
	w.makeOrdered()
	w.scaleTo(2)
	w.units[0].Spec.Destroy = &state.DestroyRequest{}
	w.next("db/0 dying")
}

func TestPreTeardownAnswersOneRequestOnly(t *testing.T) {
	w := managedSet(t, 3)
	for _, unit := range w.units {
		unit.Status.DepartureHooks = []state.Hook{state.PreTeardown}
	}
	pass := func(o state.Ordinal) {
		w.units[o].Status.Check = &state.CheckStatus{ID: w.units[o].Spec.Check.ID, Passed: true}
	}
	w.scaleTo(1)
	w.next("update db/2 to ask it to run pre-teardown", "update db/1 to ask it to run pre-teardown")
	pass(2)
	w.idle(state.Reconciling, "db/1, which has not passed pre-teardown")

	w.scaleTo(2)
	w.next("update db/2 to ask it to run pre-teardown", "update db/1 to withdraw its pre-teardown check")
	w.idle(state.Reconciling, "db/2, which has not passed pre-teardown")
	pass(2)
	w.next("db/2 dying")
}

func TestForceWaitsForNothingButItsDeadline(t *testing.T) {
	w := managedSet(t, 3)
	w.app.Spec.Teardown = state.TeardownSpec{Batch: 1, Storage: state.DeleteStorage}
	w.scaleTo(1)
	w.next("db/2 dying")
	w.units[1].Status.Problem = "no bash"
	w.units[1].Spec.Destroy = &state.DestroyRequest{Force: true, MaxWaitSeconds: 60}
	w.next("db/1 dying")
	w.next()
	if wait := w.nextDeadline().Sub(w.now); wait != time.Minute {
		t.Fatalf("the worker would wake after %v", wait)
	}
	w.now = w.nextDeadline()
	w.next("db/1 dead")
	w.next("delete pod db-1")

	// No kubelet confirms that the pod has gone.
	w.pods[1].DeletionTimestamp, w.pods[1].DeletionGracePeriodSeconds = &metav1.Time{Time: w.now.Add(30 * time.Second)}, new(int64(30))
	w.next()
	w.now = w.nextDeadline()
	w.next("force-delete pod db-1")
	delete(w.pods, 1)
	w.next("annotate volume claim data-db-1")
	w.next("remove db/1")
}

func TestSecondForceCanOnlyShortenTheWait(t *testing.T) {
	w := managedSet(t, 1)
	w.units[0].Spec.Destroy = &state.DestroyRequest{Force: true, MaxWaitSeconds: 60}
	w.next("db/0 dying")
	w.units[0].Spec.Destroy.MaxWaitSeconds = 600
	w.next()
	w.units[0].Spec.Destroy.MaxWaitSeconds = 0
	w.next("update db/0 to set when it is forced out")
	w.next("db/0 dead")
}

func TestRemovalTearsDownAndThenReleases(t *testing.T) {
	w := managedSet(t, 1)
	w.app.DeletionTimestamp, w.app.Spec.OnDelete = new(metav1.Now()), state.TeardownOnDelete
	w.app.Spec.Removal = &state.DestroyRequest{By: "ann", DestroyStorage: true}
	w.next("update db/0 to pass on the application's removal")
	w.next("db/0 dying")
	w.finish(0)
	w.next("db/0 dead")
	w.next("replicas 0")
	delete(w.pods, 0)
	w.next("update db/0 to list the volume claims to delete")
	w.next("delete volume claim data-db-0")
	clear(w.claims)

	record := plan(w.snapshot)[0].(removeUnit).departure.Record
	if record.Reason != state.ReasonRemoveApplication || record.Destroy.By != "ann" || !record.StorageDestroyed || len(record.Unfinished) > 0 {
		t.Errorf("the record is %+v", record)
	}
	w.next("remove db/0")
	w.next("take the agent out of the pod template")
}

func TestDepartureNamesTheHooksThatADeletedSetSkipped(t *testing.T) {
	w := managedSet(t, 1)
	w.units[0].Status.DepartureHooks = []state.Hook{state.PreTeardown, state.Remove}
	w.app.DeletionTimestamp, w.set = new(metav1.Now()), nil
	clear(w.pods)
	if unfinished := plan(w.snapshot)[0].(removeUnit).departure.Record.Unfinished; !slices.Equal(unfinished, []state.Hook{state.Remove}) {
		t.Errorf("got %q", unfinished)
	}
}

func TestUnitsNamedTogetherGoTogether(t *testing.T) {
	w := managedSet(t, 3)
	request := &state.DestroyRequest{At: metav1.NewMicroTime(w.now), With: "0-1"}
	w.units[0].Spec.Destroy = request
	w.idle(state.Reconciling, "was named with other units")
	w.units[1].Spec.Destroy = request
	w.next("db/1 dying", "db/0 dying")

	w = managedSet(t, 3)
	w.units[0].Spec.Destroy = request
	w.now = w.nextDeadline() // The second request never comes.
	w.next("db/0 dying")
}

func TestForceWorksWithoutAStatefulSet(t *testing.T) {
	for _, removing := range []bool{false, true} {
		w := managedSet(t, 1)
		w.set = nil
		clear(w.pods)
		w.idle(state.Stalled, "there is no StatefulSet")
		request := &state.DestroyRequest{Force: true, DestroyStorage: true}
		if removing {
			w.app.DeletionTimestamp, w.app.Spec.OnDelete, w.app.Spec.Removal = new(metav1.Now()), state.TeardownOnDelete, request
			w.next("update db/0 to pass on the application's removal")
		} else {
			w.units[0].Spec.Destroy = request
		}
		w.next("db/0 dying")
		w.next("db/0 dead")
		w.next("update db/0 to list the volume claims to delete")
		w.next("delete volume claim data-db-0")
		clear(w.claims)
		w.next("remove db/0")
	}
}
