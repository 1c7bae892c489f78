package plan

import (
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

func TestEachWaitThatCannotEndStallsWithAdvice(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	terminate := func(f fixture) { f.Pods[1].DeletionTimestamp, f.Pods[1].Spec.NodeName = new(metav1.Now()), "node-a" }
	for name, test := range map[string]struct {
		arrange func(fixture)
		advice  string
	}{
		"no pod":      {func(f fixture) { delete(f.Pods, 1) }, "a quota or an admission policy"},
		"refused pod": {func(f fixture) { delete(f.Pods, 1); f.Preflight.PodRefusal = "exceeded quota" }, "exceeded quota"},
		"no node": {func(f fixture) {
			f.createPod(1).Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "Insufficient cpu"}}
		}, "Insufficient cpu"},
		"no volume": {func(f fixture) { f.createPod(1) }, "kubectl describe pod db-1"},
		"init container cannot reach the API server": {func(f fixture) {
			f.createPod(1).Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: layout.InitContainer, State: running}}
		}, "NetworkPolicy"},
		"crash loop": {func(f fixture) {
			f.Pods[1].Status.ContainerStatuses[0] = corev1.ContainerStatus{Name: "db", ContainerID: "id", RestartCount: 3, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}
		}, "24717"},
		"port taken":        {func(f fixture) { f.dropAgentReadiness(1) }, "--agent-port"},
		"superseded":        {func(f fixture) { f.startPod(1) }, "delete the pod"},
		"no Pebble":         {func(f fixture) { f.Units[1].Status.AwaitedPebble = "db" }, "kubectl logs db-1 -c db"},
		"silent dying unit": {func(f fixture) { f.scaleDownToDying(1) }, "remove-unit db/1 --force"},
		"no answer to a check": {func(f fixture) {
			f.Units[1].Status.DepartureHooks = []state.Hook{state.PreTeardown}
			f.scaleTo(1)
			f.requirePlan("update db/1 to ask it to run pre-teardown")
		}, "cut off from the API server"},
		"silent peer": {func(f fixture) {
			f.scaleDownToDead(1)
			f.App.Spec.Teardown.WaitForPeers = true
			f.Units[0].Status.Relations = map[string]state.Relation{"peers": {Members: []state.Member{{Peer: f.Units[1].Peer()}}}}
		}, "waitForPeers"},
		"lost node":       {func(f fixture) { f.scaleDownToDead(1); terminate(f) }, `node "node-a"`},
		"pod's finalizer": {func(f fixture) { f.scaleDownToDead(1); terminate(f); f.Pods[1].Finalizers = []string{"example.com/a"} }, "example.com/a"},
		"claim's finalizer": {func(f fixture) {
			f.scaleDownToNoPod(1)
			claim := f.Claims["data-db-1"]
			claim.DeletionTimestamp, claim.Finalizers = new(metav1.Now()), []string{"example.com/b"}
			f.Units[1].Spec.Teardown.DeleteClaims = append(f.Units[1].Spec.Teardown.DeleteClaims, claim.UID)
		}, "example.com/b"},
		"OnDelete": {func(f fixture) {
			f.Set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
			f.Units[1].Spec.Adopted, f.Pods[1].Spec.InitContainers = true, nil
		}, "delete the pod"},
		"no StatefulSet controller": {func(f fixture) { f.scaleDownToDead(1); f.Set.Generation++ }, "kube-controller-manager"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newManagedFixture(t, 2)
			test.arrange(f)
			f.passTime(time.Second)
			f.requireIdle(state.Reconciling, "")
			f.passTime(time.Hour)
			f.requireIdle(state.Stalled, test.advice)

			// Another controller takes over.
			f.App.Status, f.WaitingSince = f.Status(), nil
			f.requireIdle(state.Stalled, test.advice)
		})
	}
}

func TestHookIsNeverStalledForTakingLong(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleDownToDying(1)
	f.createPod(0) // The teardown does not wait for this survivor.
	status := &f.Units[1].Status
	status.Stage, status.Hook = state.StageTeardown, &state.HookRun{Name: state.Remove, Attempt: 1}
	f.passTime(24 * time.Hour)
	f.requireIdle(state.Reconciling, "delete the pod to run it again")
	status.Hook.Failures, status.Hook.Error = 9, "exit status 1"
	f.passTime(24 * time.Hour)
	f.requireIdle(state.Reconciling, "winddown resolved db/1 --no-retry")
}

// refuseNextPlan records that the API server has been refusing the next plan's writes for an hour.
func (f fixture) refuseNextPlan() {
	f.FailedWrites = FailedWrites{}
	actions := Next(f.Snapshot)
	for _, at := range []time.Time{f.Now.Add(-time.Hour), f.Now} {
		for _, action := range actions {
			f.FailedWrites.Record(action, apierrors.NewForbidden(schema.GroupResource{}, "it", errors.New("a policy says no")), at)
		}
	}
}

func TestRefusedWriteBlocksOnlyWhatDependsOnIt(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.App.Spec.Teardown.Storage = state.DeleteStorage
	f.scaleDownToNoPod(2)
	f.requirePlan("update db/2 to list the volume claims to delete")
	f.refuseNextPlan()
	f.requireIdle(state.Stalled, "a policy says no")
	f.scaleTo(1)
	f.requirePlan("db/1 dying")

	f = newManagedFixture(t, 2)
	f.Hooks.Source.Revision = "new"
	f.scaleTo(3)
	f.refuseNextPlan()
	f.requireIdle(state.Stalled, "cannot create hook revision new")
	f.Units[1].Spec.Destroy = &state.DestroyRequest{Force: true}
	f.requirePlan("db/1 dying")
}

func TestRefusedBackgroundWriteIsOnlyAWarning(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Claims["data-db-0"].Annotations = nil
	f.refuseNextPlan()
	current, warnings := f.condition(), f.warnings()
	if current.conditionType != state.Ready || len(warnings) != 1 || !strings.Contains(warnings[0], "cannot annotate") {
		t.Errorf("the condition is %v, with the warnings %q", current, warnings)
	}
}

func TestReleaseDeletesAPodThatCannotStartButOnlyOnce(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.createPod(0)
	f.App.DeletionTimestamp = new(metav1.NewTime(f.Now))
	f.requirePlan("update db/1 to release it", "update db/0 to release it")
	f.Set = patchTemplate(t, f.Set, nil)
	f.requirePlan("delete pod db-0")
	f.Pods[0].CreationTimestamp = metav1.NewTime(f.Now.Add(time.Second))
	f.requirePlan()
}

func TestCheckThatCouldNotBeMadeStallsOnlyIfThatLasts(t *testing.T) {
	f := newPlainFixture(t, 1)
	f.Preflight = Preflight{Err: errors.New("too many requests"), FailingSince: f.Now}
	f.requireIdle(state.Reconciling, "too many requests")
	f.Now = f.Now.Add(outageTimeout)
	f.requireIdle(state.Stalled, "too many requests")
}

func TestResourcesThatAdmissionChangedAreNotFittedAgain(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Set.Spec.Template.Spec.Containers[1].Resources = corev1.ResourceRequirements{}
	if f.MayFitResources() {
		t.Error("a new controller would restart every pod")
	}
}

func TestAdviceOnABrokenPodBeyondTheReplicasBringsTheNewTemplate(t *testing.T) {
	f := newHeldFixture(t, 3)
	f.editReplicas(2)
	f.requirePlan("db/2 dying")
	f.editReplicas(1)
	f.Set.Status.UpdateRevision = "new"
	for o, want := range []string{"old template: delete it", "raise the scale to 2, and then delete it", "refreshDying to OnFailure"} {
		f.crashLoop(state.Ordinal(o), "db")
		if got := f.describeWait(f.Units[state.Ordinal(o)]); !strings.Contains(got, want) {
			t.Errorf("the wait of db/%d is %q, want %q", o, got, want)
		}
	}
}
