package plan

import (
	"testing"

	"winddown.dev/winddown/state"
)

// newKeptUnitFixture has the replicas edited to 1, below a minScale of 2. That keeps db/1, which is new and has no pod.
func newKeptUnitFixture(t *testing.T, replicas int32) fixture {
	f := newHeldFixture(t, replicas)
	f.App.Spec.Teardown.MinScale = 2
	f.removeUnit(1)
	delete(f.Pods, 1)
	f.requirePlan("create db/1")
	f.editReplicas(1)
	return f
}

func TestMinScaleIsReportedWhenAKeptUnitCannotStart(t *testing.T) {
	f := newKeptUnitFixture(t, 3)
	f.requireIdle(state.Stalled, "tearing down db/2 would leave fewer than the 2 units of spec.teardown.minScale")
}

func TestRestartDoesNotWaitForAKeptUnitThatCannotStart(t *testing.T) {
	f := newKeptUnitFixture(t, 2)
	f.requestRestart(0)
	f.requireTurn(0, state.ReasonRequest)
	f.requirePlan("delete pod db-0")
}
