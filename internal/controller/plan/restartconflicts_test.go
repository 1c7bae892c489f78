package plan

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// These tests are of requests that compete: none of them may wait for ever, or be undone over and over.

func TestUnitThatAwaitsItsReplacementIsNotRestarted(t *testing.T) {
	f := newReplacingFixture(t, 1)
	f.requireEviction(0, false)
	f.requestRestart(0)
	f.requireIdle(state.Stalled, "no other unit could take over its data")
	f.Set.Status.UpdateRevision = "new"
	f.requirePlan()

	f.passTime(f.App.Spec.Restarts.CancelDelay())
	f.requirePlan("update db/0 to forget its eviction")
	f.requireTurn(0, state.ReasonRollout)
}

func TestNewTemplateReachesAFailingPostRestartThatAReplacementWaitsFor(t *testing.T) {
	f := newReplacingFixture(t, 2)
	f.requestRestart(1)
	f.requireTurn(1, state.ReasonRequest)
	f.prepare(1)
	f.replacePod(1)
	f.requirePlan("hold pod db-1")
	f.failRestartHook(1, state.PostRestart, 3)
	f.requireEviction(1, false)
	f.Set.Status.UpdateRevision = "fixed"
	f.requirePlan("update db/1 to begin its restart (rollout)")
	f.requirePlan()
}

func TestReplacementIsWithdrawnWhenTheOtherUnitMustLeave(t *testing.T) {
	f := newReplacingFixture(t, 2)
	f.requireEviction(0, false)
	f.requirePlan("update db/0 to replace it for its eviction")
	f.scaleTo(1)
	f.requirePlan("update db/0 to withdraw its replacement")
	f.requirePlan("db/1 dying")
}

func TestUnreadyUnitIsReplacedBeforeOneThatWaitsForIt(t *testing.T) {
	f := newReplacingFixture(t, 3)
	f.Pods[2].Status.Conditions = nil
	f.requireEviction(0, false)
	f.passTime(time.Second)
	f.requireEviction(2, false)
	f.requirePlan("update db/2 to replace it for its eviction")
}

func TestLowestUnreadyUnitOfAnOrderedSetRestartsFirst(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.makeOrdered()
	f.Pods[0].Status.Conditions, f.Pods[2].Status.Conditions = nil, nil
	f.requestRestart(0, 2)
	f.requireTurn(0, state.ReasonRequest)
}

// refuseEviction prepares the unit for an eviction, which a disruption budget then refuses for a minute.
func (f fixture) refuseEviction(o state.Ordinal) {
	f.t.Helper()
	f.requireEviction(o, false)
	f.requireTurn(o, state.ReasonEviction)
	f.prepare(o)
	f.requireEviction(o, true)
	f.passTime(postponeAfter)
	f.requireEviction(o, true)
}

const isPostponed = " to call off its restart, because it cannot go on, and other work waits"

func TestRefusedEvictionIsPostponedForAScaleDown(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.refuseEviction(2)
	f.requirePlan()
	f.scaleTo(2)
	f.requirePlan("update db/2" + isPostponed)
	f.Units[2].Status.Restart = nil
	f.requirePlan("db/2 dying")
	if f.Units[2].Spec.Eviction.AllowedAt != nil {
		t.Error("the eviction is still allowed, though the teardown has begun")
	}
}

func TestRefusedEvictionIsPostponedForThatOfAnUnreadyPod(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.Pods[2].Status.Conditions = nil
	f.refuseEviction(0)
	f.requireEviction(2, false)
	f.requirePlan("update db/0" + isPostponed)
	f.Units[0].Status.Restart = nil
	f.requireTurn(2, state.ReasonEviction)
}

func TestRefusedEvictionsTakeTurnsEverMoreSlowly(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.refuseEviction(0)
	f.requireEviction(1, false)
	f.requirePlan("update db/0" + isPostponed)
	f.Units[0].Status.Restart = nil
	f.refuseEviction(1)
	f.requireEviction(0, false)
	f.requirePlan("update db/1" + isPostponed)
	f.Units[1].Status.Restart = nil
	f.refuseEviction(0)
	f.requireEviction(1, false)
	f.requireIdle(state.Reconciling, "unless a disruption budget refuses it")
}

func TestSlowPreRestartDoesNotCountAsARefusal(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	f.scaleTo(2)
	f.passTime(2 * postponeAfter)
	f.requireEviction(0, false)
	f.prepare(0)
	f.requireIdle(state.Reconciling, "the next attempt to evict pod db-0 will pass")
}

func TestLeavingUnitThatCannotComeBackGetsTheNewTemplate(t *testing.T) {
	awaited := map[string]func(*state.Unit){
		"from a suspension": func(u *state.Unit) { u.Spec.Stopped = true },
		"from a restart": func(u *state.Unit) {
			u.Spec.Restart = &state.Restart{ID: 1, Pod: "earlier", Reason: state.ReasonRollout}
			u.Status.RestartAwarePod = u.Status.Pod
			u.Status.Restart = &state.RestartStatus{ID: 1, Pod: "earlier", Phase: state.RestartRecovering}
		},
	}
	for name, await := range awaited {
		t.Run(name, func(t *testing.T) {
			f := newHeldFixture(t, 3)
			await(f.Units[2])
			f.crashLoop(2, "db")
			f.Set.Status.UpdateRevision = "fixed"
			f.editReplicas(2)
			f.requirePlan("update db/2 to restart it from the latest pod template")
			f.requirePlan("delete pod db-2")
		})
	}
}

func TestUnitThatIsForcedBeforeItsRestartKeepsItsPod(t *testing.T) {
	f := newHeldFixture(t, 3)
	f.Units[2].Spec.Stopped = true
	f.crashLoop(2, "db")
	f.Set.Status.UpdateRevision = "fixed"
	f.editReplicas(2)
	f.requirePlan("update db/2 to restart it from the latest pod template")
	f.Units[2].Spec.Destroy = &state.DestroyRequest{At: metav1.NewMicroTime(f.Now), Force: true, MaxWaitSeconds: 60}
	f.requirePlan("db/2 dying")
	if got := restartLeavingPods(f.Snapshot); len(got) > 0 {
		t.Errorf("the plan is %v", got)
	}
}

func TestRefusingPreRestartIsPostponedForTheRestartOfASickUnit(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.Set.Status.UpdateRevision = "new"
	f.requireTurn(2, state.ReasonRollout)
	f.Pods[0].Status.Conditions = nil
	f.failRestartHook(2, state.PreRestart, 1)
	f.passTime(postponeAfter)
	f.requirePlan()

	// An attempt that is running is left to end.
	f.requestRestart(0)
	f.Units[2].Status.Restart.Hook.Error = ""
	f.requirePlan()
	f.failRestartHook(2, state.PreRestart, 2)
	f.requirePlan("update db/2" + isPostponed)
	f.Units[2].Status.Restart = nil
	f.requireTurn(0, state.ReasonRequest)
}

func TestRestartIsNotPostponedForATeardownThatCannotBegin(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.App.Spec.Teardown.MinScale = 2
	f.Units[1].Spec.Destroy = &state.DestroyRequest{}
	f.requireEviction(0, false)
	f.requireTurn(0, state.ReasonEviction)
	f.failRestartHook(0, state.PreRestart, 1)
	f.passTime(postponeAfter)
	f.requirePlan()
}

func TestAbandonedEvictionIsPostponedForALiveOne(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.requireEviction(0, false)
	f.requireEviction(1, false)
	f.requireTurn(1, state.ReasonEviction)
	f.prepare(1)
	f.passTime(postponeAfter)
	f.requirePlan("update db/0 to forget its eviction")
	f.requirePlan()
	f.requireEviction(2, false)
	f.requirePlan("update db/1" + isPostponed)
	f.requirePlan("update db/1 to forget its eviction")
	f.requirePlan("update db/1 to forget its postponed restart")
	f.Units[1].Status.Restart = nil
	f.requireTurn(2, state.ReasonEviction)
}

func TestRequestDeletesNoReadyPodWhileAnotherIsDown(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.requestRestart(2)
	f.requireTurn(2, state.ReasonRequest)
	f.Pods[0].Status.Conditions = nil
	f.prepare(2)
	f.requireIdle(state.Reconciling, "its pod is deleted once db/0 is ready")
}

func TestTeardownWaitsForTheNewPodAfterASlowPreRestart(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.requestRestart(0)
	f.requireTurn(0, state.ReasonRequest)
	f.scaleTo(2)
	f.passTime(time.Hour)
	f.comeBackUnready(0)
	f.requirePlan()
	f.passTime(readinessPatience)
	f.requirePlan("update db/0 to end its restart")
}

// comeBackUnready gives the unit a new pod that runs, has no hook left to run, and is not ready.
func (f fixture) comeBackUnready(o state.Ordinal) {
	f.t.Helper()
	f.replacePod(o)
	f.Pods[o].CreationTimestamp.Time, f.Pods[o].Status.Conditions = f.Now, nil
	f.requirePlan("hold pod " + o.PodName("db"))
}

func TestUnreadyNewPodCanBeRestartedAgain(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requestRestart(1)
	f.requireTurn(1, state.ReasonRequest)
	f.comeBackUnready(1)
	f.requestRestart(1)
	f.requirePlan("update db/1 to begin its restart (request)")
	f.comeBackUnready(1)
	f.requireEviction(1, false)
	f.requirePlan("update db/1 to begin its restart (eviction)")
}

func TestPodWhoseAgentIsBrokenRestartsInTurnWithoutHooks(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.Set.Status.UpdateRevision = "more memory"
	f.requireTurn(1, state.ReasonRollout)
	f.crashLoop(0, layout.AgentContainer)
	f.crashLoop(1, layout.AgentContainer)
	f.requirePlan("update db/1 to begin its restart (rollout)")
	f.requirePlan("let the StatefulSet replace pod db-1")
	f.requirePlan()
}

func TestEvictionWaitsWhileAnOrderedSetWouldNotReplaceThePod(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.makeOrdered()
	f.Pods[0].Status.Conditions = nil
	f.requireEviction(2, false)
	f.requireIdle(state.Reconciling, "waiting to evict db/2 until db/0 is ready")
}

func TestReplacementDoesNotStopTheRolloutThatAddsTheAgent(t *testing.T) {
	f := newReplacingFixture(t, 2)
	f.Pods[0].Spec = corev1.PodSpec{Containers: []corev1.Container{{Name: "db"}}}
	f.Pods[0].Annotations, f.Units[0].Status.Pod = nil, ""
	f.Set.Status.UpdateRevision = "new"
	f.requireEviction(1, false)
	f.requireTurn(1, state.ReasonRollout)
}

func TestRestartWaitsForTheRefreshOfAnUnreadyUnitUnlessItsNodeIsLost(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.Pods[1].Status.Conditions = nil
	f.Pods[1].Status.ContainerStatuses[0].Ready = false
	f.Hooks.Source.Revision, f.ConfigMaps[0].Name = "fixed", "fixed"
	f.Role.Rules = f.AgentRules()
	f.requireEviction(0, false)
	f.requirePlan("update db/1 to ask it to run pre-refresh")
	f.requirePlan()

	f.Pods[1].Status.ContainerStatuses[0].Ready = true
	f.requirePlan("choose db/0 to restart")
}

func TestRestoredUnitKeepsItsTurnUntilItHasAPod(t *testing.T) {
	f := newGatedFixture(t, 3)
	unit := f.Units[0]
	unit.Spec.Restart = &state.Restart{ID: 1, Pod: unit.Status.Pod, Reason: state.ReasonRequest}
	rebuildStatus(unit)
	clearRequests(unit)
	delete(f.Pods, 0)
	f.scaleTo(2)
	f.requireIdle(state.Reconciling, "restarting db/0 (request)")
}

func TestLeavingUnitThatBlocksARefreshGetsTheNewTemplate(t *testing.T) {
	f := newHeldFixture(t, 3)
	f.App.Spec.Teardown.Batch = 1
	f.crashLoop(2, "db")
	f.Set.Status.UpdateRevision = "fixed"
	f.Hooks.Source.Revision, f.ConfigMaps[0].Name = "fixed", "fixed"
	f.Role.Rules = f.AgentRules()
	f.Units[0].Spec.Destroy = &state.DestroyRequest{}
	f.editReplicas(2)
	f.requirePlan("update db/2 to ask it to run pre-refresh")
	f.requirePlan("update db/2 to restart it from the latest pod template")
}

func TestPodThatRecoversInItsTurnIsNotEvictedWithoutPreRestart(t *testing.T) {
	f := newGatedFixture(t, 2)
	healthy := f.Pods[1].Status.DeepCopy()
	f.crashLoop(1, layout.AgentContainer)
	f.requireEviction(1, false)
	f.requireTurn(1, state.ReasonEviction)
	f.requireEviction(1, true)
	f.Pods[1].Status = *healthy
	f.requireEviction(1, false)
}

func TestNewTemplateReachesTheFailingPostRestartThatATeardownWaitsFor(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.Units[0].Status.Restart = &state.RestartStatus{ID: 1, Pod: f.Pods[0].UID, Reason: state.ReasonEviction, Phase: state.RestartRecovering}
	f.failRestartHook(0, state.PostRestart, 3)
	f.scaleTo(2)
	f.requirePlan()
	f.Set.Status.UpdateRevision = "fixed"
	f.requirePlan("update db/0 to begin its restart (rollout)")
}

func TestOutdatedPodStaysMarkedWhileHoldRetriesItsTeardown(t *testing.T) {
	f := newHeldFixture(t, 3)
	f.Set.Status.UpdateRevision = "new"
	f.editReplicas(2)
	f.apply([]Action{*f.holdForTeardown(f.Units[2])})
	f.requirePlan("db/2 dying")
}

func TestLaterTurnsGrowWithTheWaitForThem(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for waited, want := range map[time.Duration]time.Duration{time.Minute: 5 * time.Minute, 5 * time.Minute: 10 * time.Minute, 24 * time.Hour: 2 * time.Hour} {
		unit := &state.Unit{Spec: state.UnitSpec{
			Restart: &state.Restart{Since: metav1.NewMicroTime(noon)}, RestartPostponedAt: new(metav1.NewMicroTime(noon.Add(-waited))),
		}}
		if got := postponeAt(unit).Sub(noon); got != want {
			t.Errorf("after a wait of %v, the turn lasts %v, want %v", waited, got, want)
		}
	}
}

func TestRefusingPreRestartIsPostponedForAReplacement(t *testing.T) {
	f := newReplacingFixture(t, 3)
	f.Set.Status.UpdateRevision = "new"
	f.requireTurn(2, state.ReasonRollout)
	f.failRestartHook(2, state.PreRestart, 1)
	f.Pods[0].Status.Conditions = nil
	f.passTime(postponeAfter)
	f.requireEviction(0, false)
	f.requirePlan("update db/2" + isPostponed)
	f.Units[2].Status.Restart = nil
	f.requirePlan("update db/0 to replace it for its eviction")
}

func TestRestartOnALostNodeIsPostponed(t *testing.T) {
	f := newGatedFixture(t, 3)
	f.Pods[2].Status.Conditions = nil // Its containers are still reported as ready.
	f.requireEviction(2, false)
	f.requireTurn(2, state.ReasonEviction)
	f.passTime(postponeAfter)
	f.requireEviction(0, false)
	f.requirePlan("update db/2" + isPostponed)
}

func TestRequestReplacesANewPodThatCannotRun(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requestRestart(1)
	f.requireTurn(1, state.ReasonRequest)
	f.prepare(1)
	f.comeBackUnready(1)
	f.requestRestart(1)
	f.requirePlan()
	f.crashLoop(1, "db")
	f.requirePlan("update db/1 to begin its restart (request)")
	f.requirePlan("delete pod db-1")
}

func TestNewTemplateReachesAFailingPostRestartThatIsNoLongerGated(t *testing.T) {
	f := newGatedFixture(t, 2)
	unit := f.Units[0]
	// The ID is one that a restored Unit's generation could give again.
	unit.Status.Restart = &state.RestartStatus{ID: unit.Generation + 1, Pod: "earlier", Reason: state.ReasonEviction, Phase: state.RestartRecovering}
	unit.Status.RestartHooks = nil
	f.failRestartHook(0, state.PostRestart, 3)
	f.Set.Status.UpdateRevision = "fixed"
	f.requirePlan("let the StatefulSet replace pod db-0")
	f.requirePlan("update db/0 to begin its restart (rollout)")
	if f.Units[0].Spec.Restart.ID == unit.Status.Restart.ID {
		t.Error("the new restart has the ID of the earlier one, so the agent would not begin it")
	}
	f.requirePlan("delete pod db-0")
}

func TestUnitWhoseRestartWasPostponedIsRefreshedFirst(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requestRestart(0)
	f.requireTurn(0, state.ReasonRequest)
	f.failRestartHook(0, state.PreRestart, 1)
	f.Hooks.Source.Revision, f.ConfigMaps[0].Name = "fixed", "fixed"
	f.Role.Rules = f.AgentRules()
	f.passTime(postponeAfter)
	f.requirePlan("update db/0" + isPostponed)
	f.Units[0].Status.Restart = nil
	f.requirePlan("update db/0 to ask it to run pre-refresh")
}

func TestSuspensionDeletesThePodsThatAreBlockedInInit(t *testing.T) {
	f := newManagedFixture(t, 0)
	f.makeOrdered()
	f.App.Spec.ScaleToZero = state.SuspendAtZero
	f.createPod(0)
	f.createPod(1)
	f.requirePlan("delete pod db-1")
}

func TestRestartIsReportedWhenAStoppedUnitWaitsBehindIt(t *testing.T) {
	f := newGatedFixture(t, 2)
	f.requestRestart(1)
	f.requireTurn(1, state.ReasonRequest)
	f.Units[0].Spec.Stopped, f.Pods[0].Status.Conditions = true, nil
	f.requireIdle(state.Reconciling, "waiting for db/0")
	f.requestRestart(0)
	f.requireIdle(state.Reconciling, "restarting db/1")
}

func TestSuspensionDeletesAnUnreadyPodThatAnOrderedStatefulSetKeeps(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.makeOrdered()
	f.App.Spec.ScaleToZero = state.SuspendAtZero
	f.scaleTo(0)
	f.requirePlan("update db/1 to mark it stopped", "update db/0 to mark it stopped")
	f.requirePlan("replicas 0")
	f.requirePlan()
	f.crashLoop(0, "db")
	f.crashLoop(1, "db")
	f.requirePlan("delete pod db-1")
}

func TestLeavingPodThatRecoversInItsTurnIsNotDeletedWithoutPreRestart(t *testing.T) {
	f := newGatedFixture(t, 2)
	healthy := f.Pods[1].Status.DeepCopy()
	f.crashLoop(1, "db")
	f.requestRestart(1)
	f.requireTurn(1, state.ReasonRequest)
	f.scaleTo(1)
	f.Units[1].Spec.ReplacePod, f.Pods[1].Status = f.Pods[1].UID, *healthy
	f.requirePlan("update db/1 to call off its restart, because it can now run pre-restart first")
}
