package provisioner

import (
	"testing"

	"github.com/juju/errors"

	"winddown.dev/winddown/state"
)

func (w world) requireRoutine(want bool) premises {
	w.t.Helper()
	actions := plan(w.snapshot)
	premises, ok := w.routine(actions)
	if len(actions) == 0 || ok != want {
		w.t.Fatalf("%v is routine: %t, want %t", actions, ok, want)
	}
	return premises
}

func TestOnlyTheStepsOfAScaleDownAreRoutine(t *testing.T) {
	w := managedSet(t, 2)
	w.scaleTo(1)
	if premises := w.requireRoutine(true); !premises.request {
		t.Error("a unit is marked without a live read of the request")
	}
	w.next("db/1 dying")
	w.finish(1)
	w.requireRoutine(true)
	w.next("db/1 dead")

	premises, latest := w.requireRoutine(true), managedSet(t, 2)
	if !premises.holdIn(w.snapshot, w.snapshot) || premises.holdIn(w.snapshot, latest.snapshot) {
		t.Error("the replicas should be lowered past the dead unit, and not past its successor")
	}
	w.next("replicas 1")
	w.requireRoutine(false)
}

func TestCachesDoNotDecideForAUnitWhosePodTheyLack(t *testing.T) {
	w := managedSet(t, 2)
	w.scaleTo(1)
	delete(w.pods, 1)
	w.requireRoutine(false)
}

func TestCachesMustShowTheWorkersOwnWrites(t *testing.T) {
	w := managedSet(t, 2)
	w.scaleTo(1)
	mark := plan(w.snapshot)[0]
	known := recollect(w.snapshot).after(mark, nil)
	if !known.isAheadOf(w.snapshot) {
		t.Error("a cache that lacks the write is believed")
	}
	if w.next("db/1 dying"); known.isAheadOf(w.snapshot) || !known.recognises(w.snapshot) {
		t.Error("a cache that has the write is not believed")
	}
	if known.recognises(managedSet(t, 2).snapshot) || known.after(mark, errors.New("no reply")).recognises(w.snapshot) {
		t.Error("other Units, or these after a lost reply, are believed")
	}
}

func TestCachesNeverEndAWait(t *testing.T) {
	w := managedSet(t, 2)
	for _, step := range []struct {
		what        string
		arrange     func()
		publishable bool
	}{
		{"turning ready", func() {}, false},
		{"staying ready", func() { w.app.Status = w.status(nil) }, true},
		{"a new request that changes nothing", func() { w.app.Generation++ }, false},
		{"a unit that begins to leave", func() { w.scaleTo(1); w.next("db/1 dying") }, true},
		{"the last leaver gone", func() {
			w.app.Status, w.units[0].Status.Stage = w.status(nil), state.StageRestart
			delete(w.units, 1)
		}, false},
	} {
		if step.arrange(); w.publishable() != step.publishable {
			t.Errorf("%s: publishable is %t", step.what, !step.publishable)
		}
	}
}
