package plan

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

func TestStatusHasTheWaitThatItsMessageDescribes(t *testing.T) {
	runRemove := func(f fixture) {
		f.scaleDownToDying(1)
		f.Units[1].Status.Stage, f.Units[1].Status.Hook = state.StageTeardown, &state.HookRun{Name: state.Remove, Attempt: 1}
	}
	for name, test := range map[string]struct {
		arrange func(fixture)
		reason  state.WaitReason
		unit    string
	}{
		"ready":                            {func(fixture) {}, "", ""},
		"misconfigured":                    {func(f fixture) { f.Hooks.Err = errors.New("no ConfigMap") }, "", ""},
		"the drain delay":                  {func(f fixture) { f.scaleDownToDying(1) }, state.WaitDrainDelay, "db/1"},
		"a running hook":                   {runRemove, state.WaitHookRunning, "db/1"},
		"a silent hook":                    {func(f fixture) { runRemove(f); f.passTime(time.Hour) }, state.WaitAgent, "db/1"},
		"a dead unit's pod":                {func(f fixture) { f.scaleDownToDead(1) }, state.WaitPodDeletion, "db/1"},
		"a missing pod":                    {func(f fixture) { delete(f.Pods, 0) }, state.WaitPodMissing, "db/0"},
		"a starting pod":                   {func(f fixture) { f.createPod(1) }, state.WaitPodStarting, "db/1"},
		"an adoption":                      {func(f fixture) { f.Pods[1].Spec.InitContainers = nil }, state.WaitRollout, "db/1"},
		"a release":                        {func(f fixture) { f.App.DeletionTimestamp = new(metav1.Now()) }, state.WaitRollout, "db/1"},
		"an unready pod before a teardown": {func(f fixture) { f.scaleTo(1); f.dropAgentReadiness(1) }, state.WaitPodNotReady, "db/1"},
		"pre-teardown, whose message the CLI must print": {func(f fixture) {
			f.Units[1].Status.DepartureHooks = []state.Hook{state.PreTeardown}
			f.scaleTo(1)
			f.requirePlan("update db/1 to ask it to run pre-teardown")
		}, "", ""},
		"a refresh, whose message the CLI must print": {func(f fixture) {
			f.changeHooks()
			f.requirePlan("update db/1 to ask it to run pre-refresh")
		}, "", ""},
		"a peer": {func(f fixture) {
			f.scaleDownToDead(1)
			f.App.Spec.Teardown.WaitForPeers = true
			f.Units[0].Status.Relations = map[string]state.Relation{"peers": {Members: []state.Member{{Peer: f.Units[1].Peer()}}}}
		}, state.WaitPeer, "db/0"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newManagedFixture(t, 2)
			f.App.Status.WaitingFor = state.Wait{Reason: "Earlier"}
			test.arrange(f)
			status := f.Status()
			if want := (state.Wait{Reason: test.reason, Unit: test.unit}); status.WaitingFor != want {
				t.Errorf("%q has the wait %+v, want %+v", status.Summary, status.WaitingFor, want)
			}
		})
	}
}

func TestNewWaitIsRateLimitedLikeTheConditions(t *testing.T) {
	f := newManagedFixture(t, 2)
	delete(f.Pods, 1)
	before := f.Status()
	f.createPod(1)
	if after := f.Status(); after.WaitingFor == before.WaitingFor || !OnlyConditionsChanged(before, after) {
		t.Errorf("the change from %+v to %+v would be written at once", before.WaitingFor, after.WaitingFor)
	}
}

func TestFailingControllerReportsNoWait(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleDownToDying(1)
	f.App.Status = f.Status()
	status, ok := StatusWhileFailing(f.App, errors.New("timeout"), f.Now, f.Now.Add(time.Hour))
	if !ok || status.WaitingFor != (state.Wait{}) {
		t.Errorf("%q has the wait %+v", status.Summary, status.WaitingFor)
	}
}

func TestStalledWaitIsRecognisedWhateverItsWording(t *testing.T) {
	f := newManagedFixture(t, 2)
	delete(f.Pods, 1)
	f.passTime(time.Hour)
	f.App.Status, f.WaitingSince = f.Status(), nil
	for i := range f.App.Status.Conditions {
		f.App.Status.Conditions[i].Message = "as another release words it"
	}
	f.requireIdle(state.Stalled, "a quota or an admission policy")
}

func TestDifferentWaitWithTheSameReasonIsTimedFromItsStart(t *testing.T) {
	refuse := func(why string) func(fixture) {
		return func(f fixture) { delete(f.Pods, 1); f.Preflight.PodRefusal = why }
	}
	awaitPebble := func(container string) func(fixture) {
		return func(f fixture) { f.Units[1].Status.AwaitedPebble = container }
	}
	startInitContainer := func(f fixture) {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		f.Pods[1].Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: layout.InitContainer, State: running}}
	}
	for name, test := range map[string]struct{ first, second func(fixture) }{
		"another refusal":           {refuse("exceeded quota"), refuse("a policy says no")},
		"a refusal that has ended":  {refuse("exceeded quota"), refuse("")},
		"another container":         {awaitPebble("db"), awaitPebble("exporter")},
		"the next stage of a start": {func(f fixture) { f.createPod(1) }, startInitContainer},
	} {
		t.Run(name, func(t *testing.T) {
			f := newManagedFixture(t, 2)
			test.first(f)
			f.passTime(time.Hour)
			f.requireIdle(state.Stalled, "")
			f.App.Status = f.Status()

			test.second(f)
			f.passTime(time.Second)
			f.requireIdle(state.Reconciling, "")
			f.passTime(time.Hour)
			f.requireIdle(state.Stalled, "")
		})
	}
}

func TestProgressRestartsTheClock(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleDownToDying(1)
	f.passTime(50 * time.Second)
	f.Units[1].ResourceVersion = "later"
	f.passTime(50 * time.Second)
	f.requireIdle(state.Reconciling, "")
	f.passTime(50 * time.Second)
	f.requireIdle(state.Stalled, "cut off from the API server")
}
