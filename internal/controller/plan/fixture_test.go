package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"winddown.dev/winddown/internal/kube/claimnote"
	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// fixture is a snapshot that a test arranges. No controller runs in it: a test describes the cluster, and
// checks the one plan that follows.
type fixture struct {
	*Snapshot
	t *testing.T
	// checksLeadership makes requirePlan check the steps of a change of leader, instead of applying them first.
	checksLeadership bool
}

// newPlainFixture returns a Parallel StatefulSet whose pods have no agent, and an Application that has just
// been initialized.
func newPlainFixture(t *testing.T, replicas int32) fixture {
	f := fixture{NewSnapshot(types.NamespacedName{Namespace: "prod", Name: "db"}, time.Now()), t, false}
	f.ControllerImage = "winddown"
	f.App = &state.Application{
		ObjectMeta: metav1.ObjectMeta{Name: "db", UID: "app", Finalizers: []string{state.Finalizer}, CreationTimestamp: metav1.NewTime(f.Now), Annotations: state.Stamp()},
		Status:     state.ApplicationStatus{AgentImage: "winddown"},
		Spec:       state.ApplicationSpec{AgentImage: "winddown", Scale: new(replicas), Hooks: state.HooksSpec{Container: "db"}},
	}
	f.Set = &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db", ResourceVersion: "1", CreationTimestamp: metav1.NewTime(f.Now.Add(-time.Hour))},
		Spec: appsv1.StatefulSetSpec{
			Replicas:             new(replicas),
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			Template:             corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db:1"}}}},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
		},
	}
	f.Hooks.Source.Revision, f.ConfigMaps = "hooks", []*metav1.ObjectMeta{{Name: "hooks"}}
	for _, o := range f.ordinals(replicas) {
		f.startPod(o)
	}
	return f
}

// newManagedFixture returns a Parallel StatefulSet of alive, ready units, with nothing to do.
func newManagedFixture(t *testing.T, replicas int32) fixture {
	f := newPlainFixture(t, 0)
	f.Set = patchTemplate(t, f.Set, updateSidecar(f.Snapshot)[0].(PatchTemplate).Sidecar)
	f.Role = &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{UID: uuid.NewUUID()}, Rules: f.AgentRules()}
	f.Binding = &rbacv1.RoleBinding{RoleRef: f.RoleRef(), Subjects: f.AgentAccounts()}
	f.App.Spec.Scale, f.Set.Spec.Replicas = new(replicas), new(replicas)
	for _, o := range f.ordinals(replicas) {
		unit := f.newUnit(o)
		unit.UID = uuid.NewUUID()
		unit.Status = state.UnitStatus{Admitted: true, Pod: f.startPod(o).UID, Stage: state.StageIdle, Hooks: new(unit.Spec.Hooks)}
		f.Units[o] = unit
	}
	f.applyLeadership()
	f.applyBackgroundWrites()
	return f
}

// createPod creates a pod from the template, and its volume claim. The pod has not run anything yet.
func (f fixture) createPod(o state.Ordinal) *corev1.Pod {
	f.Pods[o] = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: o.PodName("db"), UID: uuid.NewUUID()}, Spec: f.Set.Spec.Template.Spec}
	f.Pods[o].Annotations = f.Set.Spec.Template.Annotations
	f.Pods[o].Labels = map[string]string{appsv1.StatefulSetRevisionLabel: f.Set.Status.UpdateRevision}
	if name := o.ClaimName("db", "data"); f.Claims[name] == nil {
		f.Claims[name] = &metav1.ObjectMeta{Name: name, UID: uuid.NewUUID(), CreationTimestamp: metav1.NewTime(f.Now)}
	}
	return f.Pods[o]
}

func (f fixture) startPod(o state.Ordinal) *corev1.Pod {
	pod := f.createPod(o)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, ContainerID: "id", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}})
	}
	return pod
}

// removeUnit deletes the Unit and annotates its claim, as the removal of a dead unit does.
func (f fixture) removeUnit(o state.Ordinal) {
	f.apply([]Action{AnnotateClaim{Claim: f.Claims[o.ClaimName("db", "data")], Note: claimnote.Note{Application: "db", Unit: f.Units[o].UID, Life: state.Dead}}})
	delete(f.Units, o)
}

func (f fixture) scaleTo(n int32)     { f.App.Spec.Scale = &n }
func (f fixture) setReplicas(n int32) { f.Set.Spec.Replicas = &n }
func (f fixture) makeOrdered()        { f.Set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement }

// requirePlan checks the next plan, and applies it to the fixture.
func (f fixture) requirePlan(want ...string) {
	f.t.Helper()
	if !f.checksLeadership {
		f.applyLeadership()
	}
	f.applyBackgroundWrites()
	if got := f.apply(Next(f.Snapshot)); !slices.Equal(got, want) {
		f.t.Fatalf("the plan is\n     %q\nwant %q", got, want)
	}
}

func (f fixture) applyLeadership() {
	for steps := ensureLeader(f.Snapshot); len(steps) > 0; steps = ensureLeader(f.Snapshot) {
		f.apply(steps)
	}
}

// applyBackgroundWrites makes the writes that only a restore or a hook depends on, so that tests need not list them.
func (f fixture) applyBackgroundWrites() {
	if !f.IsDeleted() && f.Set != nil && len(f.restoredUnits()) == 0 {
		f.apply(publishRoster(f.Snapshot))
		f.apply(saveUnitStatus(f.Snapshot))
		f.apply(annotateClaims(f.Snapshot))
		f.apply(recordRoleUID(f.Snapshot))
		f.apply(recordLastRelationID(f.Snapshot))
		f.apply(listRunVolume(f.Snapshot))
	}
}

// apply makes the actions' changes to the fixture, and returns a short description of each.
func (f fixture) apply(actions []Action) (got []string) {
	for _, action := range actions {
		summary := action.String()
		switch a := action.(type) {
		case UpdateUnit:
			unit, err := a.Result()
			if err != nil {
				f.t.Fatal(err)
			}
			if a.HoldPod != nil {
				f.apply([]Action{*a.HoldPod})
			}
			unit.Generation++
			f.Units[unit.Spec.Ordinal] = unit
			if unit.Spec.Life != a.Seen.Spec.Life {
				summary = fmt.Sprint(unit.UnitName(), " ", unit.Spec.Life)
			}
		case CreateUnit:
			f.Units[a.Unit.Spec.Ordinal] = a.Unit
			if a.Unit.Spec.Adopted {
				summary = "adopt " + a.Unit.UnitName()
			}
		case UpdateStatus:
			f.App.Status = a.Wanted.Status
		case RemoveUnit:
			delete(f.Units, a.Unit.Spec.Ordinal)
		case SetReplicas:
			f.setReplicas(a.Replicas)
			summary = fmt.Sprint("replicas ", a.Replicas)
		case UpdateApplication:
			f.App = a.Wanted
		case CopyScale:
			f.setReplicas(a.Replicas)
			metav1.SetMetaDataAnnotation(&f.Set.ObjectMeta, syncAnnotation, a.record.String())
			summary = fmt.Sprint("replicas ", a.Replicas)
		case AnnotatePod:
			annotate(&a.Pod.ObjectMeta, a.Annotations)
		case ResumeUnit:
			f.Units[a.Seen.Spec.Ordinal] = a.Wanted
		case PutRole:
			f.Role = a.Role
		case AnnotateClaim:
			annotate(a.Claim, a.Note.Annotations(a.Claim.Name))
		}
		got = append(got, summary)
	}
	return got
}

// annotate sets annotations of the object. An empty value removes one.
func annotate(object *metav1.ObjectMeta, annotations map[string]string) {
	object.Annotations = labels.Merge(object.Annotations, annotations)
	maps.DeleteFunc(object.Annotations, func(_, value string) bool { return value == "" })
}

// requireIdle checks that nothing is planned, and that the status has the condition and contains the
// fragment.
func (f fixture) requireIdle(condition state.ConditionType, fragment string) {
	f.t.Helper()
	f.requirePlan()
	if got := f.condition(); got.conditionType != condition || !strings.Contains(got.message, fragment) {
		f.t.Fatalf("the condition is %s: %q\nwant %s: %q", got.conditionType, got.message, condition, fragment)
	}
}

// finishTeardown records that the units' teardown hooks have succeeded, as their agents would.
func (f fixture) finishTeardown(ordinals ...state.Ordinal) {
	for _, o := range ordinals {
		unit := f.Units[o]
		unit.Status.Stage, unit.Status.Finished, unit.Status.TeardownComplete = state.StageTeardown, unit.Status.DepartureHooks, true
	}
}

func (f fixture) dropAgentReadiness(o state.Ordinal) {
	f.Pods[o].Status.Conditions = nil
	for i, container := range f.Pods[o].Status.ContainerStatuses {
		f.Pods[o].Status.ContainerStatuses[i].Ready = container.Name != layout.AgentContainer
	}
}

// passTime starts the clock of each current wait, and then advances the time.
func (f fixture) passTime(period time.Duration) {
	f.WaitingSince = f.WaitingSince.update(f.timedWaits(), f.Now)
	f.Now = f.Now.Add(period)
}

// scaleDownToDying lowers the scale to the ordinal, and marks the unit there dying.
func (f fixture) scaleDownToDying(o state.Ordinal) {
	f.scaleTo(int32(o))
	f.requirePlan(o.UnitName("db") + " dying")
}

// scaleDownToDead also finishes the unit's teardown, marks it dead, and lowers the replicas.
func (f fixture) scaleDownToDead(o state.Ordinal) {
	f.scaleDownToDying(o)
	f.finishTeardown(o)
	f.requirePlan(o.UnitName("db") + " dead")
	f.setReplicas(int32(o))
}

// scaleDownToNoPod also deletes the pod, as the StatefulSet controller then does.
func (f fixture) scaleDownToNoPod(o state.Ordinal) {
	f.scaleDownToDead(o)
	delete(f.Pods, o)
}
