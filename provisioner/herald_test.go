package provisioner

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"

	"winddown.dev/winddown/state"
)

func TestEachFailureIsToldOnce(t *testing.T) {
	w, events := managedSet(t, 1), record.NewFakeRecorder(10)
	h := herald{events: events, metrics: newMetrics(prometheus.NewRegistry(), nil), since: w.now}
	unit := w.units[0]
	for id, ended := range []time.Duration{-time.Second, time.Second} {
		unit.Status.History.Record(state.Attempt{
			ID: fmt.Sprint(id), Hook: state.Remove, Outcome: state.Failed, Error: fmt.Sprint("exit status ", id), EndedAt: new(metav1.NewMicroTime(w.now.Add(ended))),
		})
	}
	h.saw(w.snapshot)
	clear(w.units)
	h.saw(w.snapshot)
	w.units[0] = unit // as a stale cache would have it
	h.saw(w.snapshot)

	if told := len(events.Events); told != 1 {
		t.Fatalf("%d failures were told, want only the one since this controller began", told)
	}
	if got, want := <-events.Events, `Warning HookFailed db/0: hook "remove" failed: exit status 1`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
