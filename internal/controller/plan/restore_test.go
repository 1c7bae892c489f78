package plan

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"winddown.dev/winddown/state"
)

// restore simulates a restore from a backup. It gives every object a new UID, drops every status and owner,
// and creates new pods.
func (f fixture) restore() {
	f.App.UID, f.App.Status, f.Role.UID = uuid.NewUUID(), state.ApplicationStatus{}, uuid.NewUUID()
	for o, unit := range f.Units {
		unit.UID, unit.OwnerReferences, unit.Status = uuid.NewUUID(), nil, state.UnitStatus{}
		unit.CreationTimestamp = metav1.NewTime(f.Now)
		f.createPod(o)
	}
}

// resumeAll waits for restoreDelay, and then resumes every restored Unit.
func (f fixture) resumeAll() {
	f.t.Helper()
	if actions := Next(f.Snapshot); len(actions) > 0 {
		f.t.Fatalf("it does not wait for the rest of the restore: %v", actions)
	}
	f.Now = f.nextDeadline()
	for range 3 {
		if len(f.restoredUnits()) > 0 {
			f.apply(Next(f.Snapshot))
		}
	}
	if left := f.restoredUnits(); len(left) > 0 {
		f.t.Fatalf("%q are not resumed", unitNames(left))
	}
}

func stageOfNextPod(t *testing.T, unit *state.Unit) state.Stage {
	t.Helper()
	unit = unit.DeepCopy()
	if err := unit.Admit("pod"); err != nil {
		t.Fatal(err)
	}
	return unit.Status.Stage
}

func TestOnlyAUnitThatWasInSetupRunsInstallAfterARestore(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.Units[1].Spec.Saved = nil // As the first release stored it.
	f.Units[2].Spec.Saved = &state.Saved{InSetup: true}
	f.restore()
	f.resumeAll()
	for o, want := range []state.Stage{state.StageRestart, state.StageRestart, state.StageSetup} {
		unit := f.Units[state.Ordinal(o)]
		if got := stageOfNextPod(t, unit); got != want || !unit.Started() || !metav1.IsControlledBy(unit, f.App) {
			t.Errorf("db/%d goes on with %s, want %s; it has started: %t; its owners are %v", o, got, want, unit.Started(), unit.OwnerReferences)
		}
	}
}

func TestUnitOfTheFirstReleaseIsMigrated(t *testing.T) {
	f := newManagedFixture(t, 1)
	unit := f.Units[0]
	unit.Spec.Saved, unit.Status.State = nil, state.Bag{"token": "a"}
	f.App.Status.Shared = state.Shared{Version: 3, Data: map[string]state.Bag{"peers": {"cluster": "one"}}}
	f.apply(Next(f.Snapshot))
	if saved := f.Units[0].Spec.Saved; saved == nil || saved.UID != unit.UID || saved.InSetup || saved.State["token"] != "a" || saved.Shared.Version != 3 {
		t.Fatalf("it has saved %+v", saved)
	}

	f.restore()
	f.resumeAll()
	if token, shared := f.Units[0].Status.State["token"], f.App.Status.Shared; token != "a" || shared.Data["peers"]["cluster"] != "one" {
		t.Errorf("the restore has brought %q and %+v", token, shared)
	}
}

func TestRestoreThatKeepsOwnerReferencesIsDetected(t *testing.T) {
	f := newManagedFixture(t, 2)
	owner := f.Units[0].OwnerReferences
	f.Units[1].Spec.Saved = nil
	f.restore()
	f.Units[0].OwnerReferences, f.Units[1].OwnerReferences = owner, owner
	f.resumeAll()
	for _, unit := range f.Units {
		if stage := stageOfNextPod(t, unit); stage != state.StageRestart {
			t.Errorf("%s goes on with %s", unit.Name, stage)
		}
	}
}

func TestRestoreClearsEarlierRequests(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.App.Spec.Teardown.Storage = state.DeleteStorage
	f.Units[0].Spec.Actions = []state.ActionRequest{{ID: "1", Name: "wipe"}}
	f.Units[1].Spec.Destroy = &state.DestroyRequest{DestroyStorage: true}
	f.requirePlan("db/1 dying")
	f.restore()
	f.resumeAll()
	f.finishTeardown(1)
	if len(f.Units[0].Spec.Actions) > 0 || f.losesStorage(f.Units[1]) {
		t.Errorf("the actions are %v, and db/1 loses its storage: %t", f.Units[0].Spec.Actions, f.losesStorage(f.Units[1]))
	}
}

func TestRestoredPeersDepartOnlyFromLeavingUnits(t *testing.T) {
	f := newManagedFixture(t, 3)
	for _, unit := range f.Units {
		unit.Status.Relations = map[string]state.Relation{"peers": {Created: true}}
	}
	f.scaleTo(2)
	f.requirePlan("db/2 dying")
	f.restore()
	f.resumeAll()
	for o, want := range [][]state.Ordinal{{2}, {2}, {0, 1}} {
		var members []state.Ordinal
		for _, member := range f.Units[state.Ordinal(o)].Status.Relations["peers"].Members {
			if member.UID == f.Units[member.Ordinal].UID {
				members = append(members, member.Ordinal)
			}
		}
		if !slices.Equal(members, want) {
			t.Errorf("the members of db/%d are %v, want %v", o, members, want)
		}
	}
}

func TestUnitsWithHookDataAreWaitedForUntilAPersonGivesUp(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Units[0].Status.State = state.Bag{"token": "a"}
	f.requirePlan()
	f.restore()
	clear(f.Units)
	f.requireIdle(state.Stalled, withoutUnitsAnnotation)
	f.App.Annotations[withoutUnitsAnnotation] = "true"
	f.requirePlan("adopt db/0")
	f.requirePlan("record winddown as the agent's image")
	f.requirePlan("update the Application")
}

func TestMemberBeyondTheReplicasIsRecoveredForItsTeardown(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.restore()
	clear(f.Units)
	delete(f.Pods, 1)
	f.scaleTo(1)
	f.setReplicas(1)
	f.requirePlan("adopt db/0", "adopt db/1")
	f.requirePlan("replicas 2")
}

func TestNothingIsDeletedWithoutProofThatItsApplicationWasDeleted(t *testing.T) {
	for name, test := range map[string]struct {
		arrange  func(fixture)
		cleansUp bool
	}{
		"the original Role":    {func(fixture) {}, true},
		"a restored Role":      {func(f fixture) { f.Role.UID = "copy" }, false},
		"no Role":              {func(f fixture) { f.Role = nil }, false},
		"a deleted namespace":  {func(f fixture) { f.Role, f.NamespaceDeleted = nil, true }, true},
		"a forced uninstall":   {func(f fixture) { f.Role, f.ControllerImage = nil, "" }, true},
		"a Role with no proof": {func(f fixture) { f.Role.Annotations = nil }, false},
	} {
		f := newManagedFixture(t, 1)
		f.App = nil
		test.arrange(f)
		if actions := Next(f.Snapshot); len(actions) > 0 != test.cleansUp || strings.Contains(f.OrphanWarning(), "winddown release db") == test.cleansUp {
			t.Errorf("with %s, the plan is %v, and the warning %q", name, actions, f.OrphanWarning())
		}
	}
}

func TestTemplateLosesTheAgentOnlyWithProofThatItWasReverted(t *testing.T) {
	for name, test := range map[string]struct {
		arrange  func(fixture)
		isUndone bool
	}{
		"a last rollout without the agent": {func(fixture) {}, true},
		"a last rollout with the agent":    {func(f fixture) { f.PodTemplates["last"] = &f.Set.Spec.Template }, false},
		"a revision that is missing":       {func(f fixture) { clear(f.PodTemplates) }, false},
		"a spec that has never changed":    {func(f fixture) { f.Set.Generation = 1 }, false},
		"OnDelete":                         {func(f fixture) { f.Set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType }, false},
		"a pod without the agent": {func(f fixture) {
			clear(f.PodTemplates)
			f.Pods[0].Spec.InitContainers = nil
		}, true},
	} {
		f := newManagedFixture(t, 1)
		f.App, f.Role = nil, nil
		clear(f.Units)
		f.Set.Generation, f.Set.Status.CurrentRevision = 4, "last"
		f.PodTemplates = map[string]*corev1.PodTemplateSpec{}
		for _, revision := range f.RevisionsToRead() {
			f.PodTemplates[revision] = &patchTemplate(t, f.Set, nil).Spec.Template
		}
		test.arrange(f)
		var want []Action
		if test.isUndone {
			want = []Action{PatchTemplate{f.Set, nil}}
		}
		if actions := Next(f.Snapshot); !slices.Equal(actions, want) {
			t.Errorf("with %s, the plan is %v, want %v", name, actions, want)
		}
	}
}

func TestRevisionFromABackupIsKept(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.ConfigMaps = append(f.ConfigMaps, &metav1.ObjectMeta{Name: "older", Labels: map[string]string{revisionLabel: "true"}})
	f.requirePlan()
	f.App.Status.PreviousHookRevision = "old"
	f.requirePlan("delete ConfigMap older")
}

func TestTeardownStallsIfAnOldAgentSkipsAHook(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Units[0].Status.DepartureHooks = []state.Hook{state.Stop, state.Remove}
	f.scaleTo(0)
	f.requirePlan("db/0 dying")
	f.Units[0].Status.Stage, f.Units[0].Status.Finished, f.Units[0].Status.TeardownComplete = state.StageTeardown, []state.Hook{state.Stop}, true
	f.requireIdle(state.Stalled, `without running ["remove"]`)
}

func TestRestartBeforeTheTeardownIsNotReported(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.scaleTo(0)
	f.requirePlan("db/0 dying")
	f.Units[0].Status.History.Attempts = []state.Attempt{{Hook: state.Remove, Reason: state.ReasonScaleDown, StartedAt: metav1.NewMicroTime(f.Now)}}
	container := &f.Pods[0].Status.ContainerStatuses[0]
	container.RestartCount, container.State.Running = 1, &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(f.Now.Add(-restoreDelay))}
	f.requirePlan()
	container.State.Running.StartedAt = metav1.NewTime(f.Now)
	f.requirePlan("update db/0 to record that its workload has restarted")
	f.requirePlan()
}

func TestBackupOfTheFirstReleaseWaitsForItsUnitsWhateverTheStatus(t *testing.T) {
	f := newManagedFixture(t, 2)
	status := f.App.Status
	f.restore()
	units := f.Units
	f.App.Status, f.Units = status, map[state.Ordinal]*state.Unit{}
	for _, claim := range f.Claims {
		claim.Annotations = nil
	}
	f.requireIdle(state.Stalled, "the volume claims of db/0, db/1 are here, but not the Units")
	f.Units = units
	f.resumeAll()
	f.requireIdle(state.Reconciling, "pod db-1 is starting")
}

func TestUnfinishedSetupWaitsForItsUnit(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Units[0].Status.Stage = state.StageSetup
	f.requirePlan()
	f.restore()
	clear(f.Units)
	f.requireIdle(state.Stalled, "but not the Units")
}

func TestRestoredUnitNeverDeletesItsVolume(t *testing.T) {
	f := newManagedFixture(t, 1)
	f.Units[0].Spec.Destroy = &state.DestroyRequest{Force: true, DestroyStorage: true}
	f.requirePlan("db/0 dying")
	f.requirePlan("db/0 dead")
	f.restore()
	f.Set, f.Pods, f.App.DeletionTimestamp = nil, nil, new(metav1.Now())
	f.requirePlan("annotate volume claim data-db-0")
	f.requirePlan("remove db/0")
}

func TestReleaseAfterARestoreFinishesATeardownFirst(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.Units[1].Status.DepartureHooks = []state.Hook{state.Remove}
	f.scaleDownToDying(1)
	f.requirePlan()
	f.restore()
	clear(f.Units)
	f.App.DeletionTimestamp = new(metav1.Now())
	f.requirePlan("adopt db/0", "adopt db/1")
	if leaving := f.Units[1]; !isDying(leaving) || !slices.Equal(leaving.Spec.Teardown.Hooks, []state.Hook{state.Remove}) {
		t.Errorf("db/1 is %s, with the teardown %+v", leaving.Spec.Life, leaving.Spec.Teardown)
	}
	f.requirePlan("hold pod db-1")
	f.requireIdle(state.Reconciling, "waiting for db/1")
}

func TestOutdatedClaimNoteRecoversNoUnit(t *testing.T) {
	for name, outdate := range map[string]func(fixture){
		"removed by the first release": func(f fixture) { f.Claims["data-db-1"].Annotations[state.UsedAnnotation] = "db" },
		"a copy of another claim":      func(f fixture) { f.Claims["data-db-1"].Annotations = f.Claims["data-db-0"].Annotations },
		"its template was dropped": func(f fixture) {
			templates := f.Set.Spec.VolumeClaimTemplates
			f.Set.Spec.VolumeClaimTemplates = nil
			f.apply(annotateDroppedClaims(f.Snapshot))
			f.Set.Spec.VolumeClaimTemplates = templates
		},
	} {
		f := newManagedFixture(t, 2)
		outdate(f)
		delete(f.Units, 1)
		if lost := f.lostMembers(); len(lost) > 0 {
			t.Errorf("%s: %v would be brought back", name, lost)
		}
	}
}

func TestDeadUnitOfAnOrderedSetWaitsForNoOther(t *testing.T) {
	f := newManagedFixture(t, 2)
	f.scaleTo(0)
	f.requirePlan("db/1 dying", "db/0 dying")
	f.makeOrdered() // A restore without Units can leave an OrderedReady set so.
	delete(f.Pods, 1)
	f.finishTeardown(0)
	f.requirePlan("db/0 dead")
	f.requirePlan("delete pod db-0")
}

func TestDyingUnitIsResumedBeforeItsPeers(t *testing.T) {
	f := newManagedFixture(t, 3)
	f.scaleDownToDying(2)
	f.restore()
	f.Now = f.nextDeadline()
	f.requirePlan("resume db/2 after its restore")
	f.requirePlan("resume db/1 after its restore", "resume db/0 after its restore")
}
