package plan

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

func TestBatchIsRemovedTogether(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.requireIdle(state.Ready, "3 of 3 units are ready")
	f.scaleTo(1)
	f.requirePlan("db/2 dying", "db/1 dying")
	f.requireIdle(state.Reconciling, "waiting for db/2: draining (and for 1 more)")
	f.finishTeardown(2)
	f.requirePlan("db/2 dead")
	f.requireIdle(state.Reconciling, "waiting for db/1")
	f.finishTeardown(1)
	f.requirePlan("db/1 dead")
	f.requirePlan("replicas 1")
	f.requirePlan("delete pod db-1", "delete pod db-2")
	delete(f.Pods, 2)
	f.Pods[1].DeletionTimestamp = new(metav1.Now())
	f.requirePlan("annotate volume claim data-db-2")
	f.requirePlan("remove db/2")
	f.requireIdle(state.Reconciling, "pod db-1 has not been deleted yet")
}

func TestOrderedReadyUsesBatchesOfOne(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.makeOrdered()
	f.scaleTo(0)
	f.requirePlan("db/2 dying")
	f.requireIdle(state.Reconciling, "then db/1, db/0 will be removed, for a scale of 0")
}

func TestDeadPodIsKeptUntilTheLowerReplicasAreObserved(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleTo(0)
	f.requirePlan("db/0 dying")
	f.finishTeardown(0)
	f.requirePlan("db/0 dead")
	f.requirePlan("replicas 0")
	f.Set.Generation++
	f.requirePlan()
}

func TestHalfMarkedBatchIsCompletedButNotWidened(t *testing.T) {
	f := newManagedFixture(t, 4)
	f.scaleTo(2)
	unmarked := f.Units[3]
	f.requirePlan("db/3 dying", "db/2 dying")
	f.Units[3] = unmarked
	f.scaleTo(1)
	f.requirePlan("update db/2 to give it the current survivors")
	f.requirePlan("db/3 dying")
	f.requirePlan()
}

func TestUnitIsCheckedBeforeItIsMarked(t *testing.T) {
	for name, test := range map[string]struct {
		arrange   func(fixture)
		condition state.ConditionType
		message   string
	}{
		"no agent": {func(f fixture) {
			f.Units[1].Spec.Adopted, f.Units[1].Status, f.Pods[1].Spec.InitContainers = true, state.UnitStatus{}, nil
		}, state.Reconciling, "pod db-1 must restart once"},
		"old hooks": {func(f fixture) { f.Units[1].Status.Hooks.Revision = "old" }, state.Reconciling, "has not loaded the current hooks"},
		"old image": {func(f fixture) {
			f.Hooks.Source, f.Set.Status.UpdateRevision = state.HookSource{Path: "/hooks"}, "new"
			for _, unit := range f.Units {
				unit.Spec.Hooks, *unit.Status.Hooks = f.Hooks.Source, f.Hooks.Source
			}
			f.Role.Rules = f.AgentRules()
		}, state.Reconciling, "pod db-2 was created from an old template"},
		"bad hooks":     {func(f fixture) { f.Units[1].Status.Problem = "no bash" }, state.Stalled, "db/1 cannot use its hooks: no bash"},
		"slow kubelet":  {func(f fixture) { f.dropAgentReadiness(1) }, state.Reconciling, "pod db-1 is not ready"},
		"bad ConfigMap": {func(f fixture) { f.Hooks.Err = errors.New("no ConfigMap") }, state.Stalled, "no ConfigMap"},
		"ordinals moved": {func(f fixture) {
			f.Set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1}
		}, state.Stalled, "leaves db/0 without a pod"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newManagedFixture(t, 3)
			f.scaleTo(1)
			test.arrange(f)
			f.requireIdle(test.condition, test.message)
		})
	}
}

func TestTeardownFinishesAfterTheConfigMapIsDeleted(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleTo(0)
	f.requirePlan("db/0 dying")
	f.Hooks.Err = errors.New("no ConfigMap")
	f.finishTeardown(0)
	f.requirePlan("db/0 dead")
	f.requirePlan("replicas 0")
}

func TestUnitThatNeverStartedDiesAtOnce(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleTo(2)
	f.requirePlan("create db/1")
	f.requirePlan("replicas 2")
	f.createPod(1)
	f.scaleTo(1)
	f.requirePlan("db/1 dead")
	f.requirePlan("replicas 1")
	f.requirePlan("delete pod db-1")
	delete(f.Pods, 1)
	f.requirePlan("remove db/1")
}

func TestPodWithoutTheInitContainerCountsAsStarted(t *testing.T) {
	f := newManagedFixture(t, 0)
	f.scaleTo(1)
	f.requirePlan("create db/0")
	f.requirePlan("replicas 1")
	f.startPod(0).Spec.InitContainers = nil
	f.scaleTo(0)
	f.requirePlan("update db/0 to record that it has started")
	f.requireIdle(state.Reconciling, "has no agent yet")
}

func TestScaleUpWaitsOnlyIfNoUnitSurvives(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleTo(1)
	f.requirePlan("db/1 dying")
	f.scaleTo(3)
	f.requirePlan("update db/1 to give it the current survivors")
	f.requirePlan("create db/2")

	f = newManagedFixture(t, 1)
	f.scaleTo(0)
	f.requirePlan("db/0 dying")
	f.scaleTo(3)
	f.requirePlan("update db/0 to give it the current survivors")
	f.requireIdle(state.Reconciling, "then new units will start, for a scale of 3")
}

func TestReplicasEditedDirectly(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.setReplicas(3)
	f.createPod(2)
	f.requireIdle(state.Ready, "held in init beyond the scale of 2: db-2")
	f.setReplicas(1)
	f.requirePlan("replicas 2")
}

func TestScaleDownKeepsAPodThatLostItsUnit(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.scaleTo(2)
	f.requirePlan("db/2 dying")
	f.finishTeardown(2)
	f.Hooks.Err = errors.New("so that nothing is adopted")
	delete(f.Units, 1)
	f.requirePlan("db/2 dead")
	f.requirePlan("replicas 2")
	f.Hooks.Err = nil
	f.requirePlan("adopt db/1")
	if !f.Units[1].RunsIn(f.Pods[1].UID) {
		t.Error("the running agent does not carry on as the new Unit")
	}
}

func TestAdoptionComesFirstWhateverTheScale(t *testing.T) {
	f := newPlainFixture(t, 3)
	f.scaleTo(1)
	delete(f.Pods, 1) // It is restarting, and its claim shows that it has run.
	f.setReplicas(4)  // The fourth has never been made.
	f.requirePlan("adopt db/0", "adopt db/1", "adopt db/2")
	f.requirePlan("write Role winddown-agent-db")
}

func TestClaimIsDeletedOnlyWhileThatIsAskedFor(t *testing.T) {
	for policy, want := range map[state.StoragePolicy]string{
		state.DeleteStorage: "delete volume claim data-db-0", state.RetainStorage: "annotate volume claim data-db-0",
	} {
		f := newManagedFixture(t, 1)
		f.App.Spec.Teardown.Storage = state.DeleteStorage
		f.scaleDownToNoPod(0)
		f.requirePlan("update db/0 to list the volume claims to delete")
		f.App.Spec.Teardown.Storage = policy
		f.requirePlan(want)
	}
}

func TestClaimChangesWhenItsDeletionIsCalledOff(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleDownToNoPod(0)
	f.requirePlan("annotate volume claim data-db-0")
	f.App.Spec.Teardown.Storage = state.DeleteStorage
	f.requirePlan("update db/0 to list the volume claims to delete")

	// Another controller may have planned the deletion. If the claim stayed as it is, that would reach the next unit's data.
	f.App.Spec.Teardown.Storage = state.RetainStorage
	f.requirePlan("annotate volume claim data-db-0")
	f.App.Spec.Teardown.Storage = state.DeleteStorage
	f.requirePlan("remove db/0")
}

func TestReleaseKeepsAccessUntilNoPodHasAnAgent(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Role.Name, f.Binding.Name = "agent", "agent"
	f.App.DeletionTimestamp = new(metav1.Now())
	f.requirePlan("update db/0 to release it")
	f.requirePlan("take the agent out of the pod template")
	f.Set = patchTemplate(t, f.Set, nil)
	f.requireIdle(state.Reconciling, "waiting for pod db-0 to restart without the agent")
	f.startPod(0)
	f.requirePlan("delete Role agent", "remove db/0", "annotate volume claim data-db-0", "delete ConfigMap hooks", "delete RoleBinding agent")
	f.Role, f.Binding, f.ConfigMaps = nil, nil, nil
	f.requirePlan("remove the Application's finalizer")
}

func TestSidecarThatArrivesDuringTheCleanupLowersNoReplicas(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.App.DeletionTimestamp = new(metav1.Now())
	f.requirePlan("update db/1 to release it", "update db/0 to release it")
	// The cleanup has got this far, and the template that has the sidecar has taken the pod.
	f.Role = nil
	delete(f.Units, 1)
	delete(f.Pods, 1)
	clear(f.Claims)
	f.requirePlan("take the agent out of the pod template")
}

func TestUnitsCreatedAfterAReleaseAreRemoved(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleTo(1)
	f.requirePlan("db/1 dying")
	f.Set = patchTemplate(t, f.Set, nil)
	f.App, f.Role = nil, nil
	for _, unit := range f.Units {
		unit.Status = state.UnitStatus{}
	}
	f.requirePlan("remove db/1", "remove db/0")
}

func TestSurvivorsOfAnOrderedSetLeaveOutPodsThatCannotStart(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.makeOrdered()
	f.scaleTo(1)
	f.requirePlan("db/1 dying")
	f.scaleTo(3)
	f.requirePlan("update db/1 to give it the current survivors")
	f.requirePlan("create db/2")
	if survivors := f.roster().Survivors; survivors != "0" {
		t.Errorf("the survivors are %s", survivors)
	}
}

func TestMovedOrdinalsGetTheirUnitsBeforeTheOldOnesLeave(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.removeUnit(0)
	delete(f.Pods, 0)
	f.scaleTo(1)
	f.requirePlan("create db/0")
	f.requirePlan("db/1 dying")
	if f.Units[1].Spec.Teardown.Roster.Survivors != "0" {
		t.Error("its roster has no survivor")
	}
}

func TestAnotherFinalizerIsWaitedForWithoutWriting(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleDownToNoPod(0)
	f.Units[0].DeletionTimestamp, f.Units[0].Finalizers = new(metav1.Now()), []string{"example.com/audit"}
	f.requireIdle(state.Reconciling, "example.com/audit")
}

func TestReleaseDoesNotStartAPodThatWasBlockedInInit(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.setReplicas(2)
	f.createPod(1)
	f.Set.Generation++
	f.App.DeletionTimestamp = new(metav1.Now())
	f.requirePlan("update db/0 to release it")
	f.requirePlan()
	f.Set.Status.ObservedGeneration++
	f.requirePlan("replicas 1")
}

func TestHalfDeadBatchDoesNotBlockNamespaceDeletion(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleTo(0)
	f.requirePlan("db/1 dying", "db/0 dying")
	f.finishTeardown(1)
	f.requirePlan("db/1 dead")
	f.App.DeletionTimestamp, f.Set, f.Pods, f.Claims, f.Role, f.Binding = new(metav1.Now()), nil, nil, nil, nil, nil
	f.requirePlan("remove db/1")
	f.requirePlan("remove db/0", "delete ConfigMap hooks")
}

func TestDyingUnitWithoutAPodHasTheGapsBelowItFilled(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.makeOrdered()
	f.scaleTo(1)
	f.requirePlan("db/1 dying")
	f.removeUnit(0)
	f.createPod(0)
	f.requirePlan("update db/1 to give it the current survivors")
	f.requirePlan()
	delete(f.Pods, 1)
	f.requirePlan("create db/0")
}

func TestStatusSuggestsForceIfAReleaseLeavesAUnitWithoutAPod(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.makeOrdered()
	f.scaleTo(0)
	f.requirePlan("db/1 dying")
	f.removeUnit(0)
	f.createPod(0)
	delete(f.Pods, 1)
	const force = `"winddown remove-unit db/1 --force"`
	before := f.condition().message
	f.App.DeletionTimestamp = new(metav1.NewTime(f.Now))
	if after := f.condition().message; strings.Contains(before, force) || !strings.Contains(after, force) {
		t.Errorf("the message is %q, and once the Application is deleted %q", before, after)
	}
}

func TestUnitsAboveAGapGoFirstIfItStallsAnAdoption(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.removeUnit(1)
	f.createPod(1)
	f.Units[0].Spec.Adopted, f.Units[0].Status = true, state.UnitStatus{}
	f.Pods[0].Spec.InitContainers = nil
	f.scaleTo(0)
	f.requirePlan("db/2 dying")
}

func TestPlanIsDroppedIfAUnitHasBeenReplaced(t *testing.T) {
	f := newManagedFixture(t, 1)
	same, successor := f.Units[0].ObjectMeta, f.newUnit(0).ObjectMeta
	if !f.IsUnchanged(f.App, []*metav1.ObjectMeta{&same}) || f.IsUnchanged(f.App, []*metav1.ObjectMeta{&successor}) || f.IsUnchanged(f.App, nil) {
		t.Error("the plan should hold for the same Unit, and only for that")
	}
}
