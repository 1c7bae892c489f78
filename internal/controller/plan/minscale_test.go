package plan

import (
	"testing"

	"winddown.dev/winddown/state"
)

func TestMinScaleIsReportedWhenAKeptUnitCannotStart(t *testing.T) {
	f := newHeldFixture(t, 3)
	f.App.Spec.Teardown.MinScale = 2
	f.removeUnit(1)
	delete(f.Pods, 1)
	f.requirePlan("create db/1")
	f.editReplicas(1)
	f.requireIdle(state.Stalled, "tearing down db/2 would leave fewer than the 2 units of spec.teardown.minScale")
}

func TestRestartDoesNotWaitForAKeptUnitThatCannotStart(t *testing.T) {
	f := newHeldFixture(t, 2)
	f.App.Spec.Teardown.MinScale = 2
	f.removeUnit(1)
	delete(f.Pods, 1)
	f.requirePlan("create db/1")
	f.editReplicas(1)
	f.requestRestart(0)
	f.requireTurn(0, state.ReasonRequest)
	f.requirePlan("delete pod db-0")
}
