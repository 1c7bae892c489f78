package rig

import (
	_ "embed"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/kube/names"
	"winddown.dev/winddown/state"
)

// HookScript is the script that is installed as every hook. It logs each run to the journal, a file
// that the test reads to learn what really ran. It then blocks if [Hold] says so, and runs the commands from [Script].
//
//go:embed hook.sh
var HookScript string

// Two images that the sandbox has loaded. Both are busybox, even the one named pause, so a test can change
// the image and nothing else.
const (
	Busybox      = "local.test/busybox:debian"
	OtherBusybox = "local.test/pause:debian"
)

// The hooks that a test's unit runs, in order: when it is new, after a restart or an adoption, and in its
// teardown.
var (
	SetupHooks    = []string{"data-storage-attached", "install", "config-changed", "start"}
	RestartHooks  = []string{"upgrade-charm", "config-changed", "start"}
	TeardownHooks = []string{"data-storage-detaching", "stop", "remove"}
)

// The hooks that [WithRestartHooks] adds.
const (
	PreRestart  = string(state.PreRestart)
	PostRestart = string(state.PostRestart)
)

// workloadScript is the command of the workload container. It writes its start to the journal, runs the test's
// script if there is one, and then sleeps.
const workloadScript = `echo "$POD|$POD_UID|workload|began" >>/test/journal
trap 'exit 0' TERM
[ ! -e /test/script/workload ] || . /test/script/workload
sleep infinity & wait`

// An Option changes an application before it is created.
type Option func(*App)

// Replicas sets the starting size. The default is 3.
func Replicas(n int32) Option {
	return func(a *App) { a.StatefulSet.Spec.Replicas, a.Application.Spec.Scale = new(n), new(n) }
}

// OrderedReady gives the StatefulSet that pod management policy. The default is Parallel.
func OrderedReady(a *App) { a.StatefulSet.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement }

// Hold makes the hooks block, just after they begin, until [App.Resume]. "remove" holds that hook in every
// pod, and "db-2.remove" holds it in one.
func Hold(hooks ...string) Option { return func(a *App) { a.Hold(hooks...) } }

// Script gives a hook, or the [Workload], shell commands to run. If they fail, the hook fails.
func Script(hook, commands string) Option { return func(a *App) { a.SetScript(hook, commands) } }

// WithHook adds a hook or an action that the application does not have by default, and gives it these
// commands.
func WithHook(hook, commands string) Option {
	return func(a *App) {
		a.Hooks[hook] = HookScript
		a.SetScript(hook, commands)
	}
}

// PreTeardown adds a pre-teardown hook that runs these commands.
func PreTeardown(commands string) Option { return WithHook("pre-teardown", commands) }

// WithRestartHooks adds the hooks pre-restart and post-restart, so that the application's restarts are gated.
// [Hold] and [Script] work for them as for any other hook.
func WithRestartHooks(a *App) { a.Hooks[PreRestart], a.Hooks[PostRestart] = HookScript, HookScript }

// Pebble runs the workload under Pebble.
func Pebble(a *App) { a.Application.Spec.Pebble = []string{a.Name} }

// WithoutAudit turns off the audit, which checks at the end of each test that docs/guarantees.md held throughout.
// It is for benchmarks, for tests that check the journal themselves, and for tests in which winddown is not always
// installed.
func WithoutAudit(a *App) { a.history.auditDisabled = true }

// WithRacingEvictions tells the audit that an eviction may be allowed in the very moment before its unit becomes dying.
func WithRacingEvictions(a *App) { a.history.hasRacingEvictions = true }

// FollowDirectScaling makes winddown take an edit of the StatefulSet's replicas as the new scale, instead of
// refusing it.
func FollowDirectScaling(a *App) { a.Application.Spec.DirectScaling = state.FollowScaling }

// HoldDirectScaling makes the StatefulSet's replicas the scale, and makes winddown hold the surplus pods. Call
// [App.AwaitHolding] before the first edit of the replicas.
func HoldDirectScaling(a *App) { a.Application.Spec.DirectScaling = state.HoldScaling }

// ManagedFromTheStart labels the StatefulSet so that its first pods wait for the Application.
func ManagedFromTheStart(a *App) {
	a.StatefulSet.Labels = map[string]string{names.ManagedLabel: "true"}
}

// WithoutScale leaves the scale out of the Application, so that the StatefulSet's replicas set it. Give it after
// [Replicas].
func WithoutScale(a *App) { a.Application.Spec.Scale = nil }

// SuspendAtZero makes a scale of 0 stop the pods, and keep the units alive.
func SuspendAtZero(a *App) { a.Application.Spec.ScaleToZero = state.SuspendAtZero }

// MinScale sets the fewest units that a teardown may leave.
func MinScale(n int32) Option { return func(a *App) { a.Application.Spec.Teardown.MinScale = n } }

// Batch sets how many units are torn down at the same time.
func Batch(n int32) Option { return func(a *App) { a.Application.Spec.Teardown.Batch = n } }

// WithReadinessProbe gives the workload a readiness probe of its own, which fails after [Unit.MakeUnready].
func WithReadinessProbe(a *App) {
	a.StatefulSet.Spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", `[ ! -e "/test/hold/$POD.ready" ]`}}},
		PeriodSeconds: 1, FailureThreshold: 1, TimeoutSeconds: 10,
	}
}

// setDefaults fills in the manifests that the options then change: three busybox pods, each with one volume,
// and no drain delay.
func (a *App) setDefaults() {
	meta := metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name}
	a.Application = &state.Application{ObjectMeta: meta, Spec: state.ApplicationSpec{
		Scale:    new(int32(3)),
		Hooks:    state.HooksSpec{ConfigMap: "hooks"},
		Teardown: state.TeardownSpec{DrainDelay: &metav1.Duration{}},
	}}
	a.Hooks = map[string]string{}
	for _, sequence := range [][]string{SetupHooks, RestartHooks, TeardownHooks} {
		for _, hook := range sequence {
			a.Hooks[hook] = HookScript
		}
	}

	labels := map[string]string{"app": a.Name}
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	a.StatefulSet = &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas:            new(int32(3)),
		PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:            &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: a.Name, Image: Busybox, Command: []string{"sh", "-c", workloadScript},
				Env:          []corev1.EnvVar{field("POD", "metadata.name"), field("POD_UID", "metadata.uid")},
				VolumeMounts: []corev1.VolumeMount{{Name: "test", MountPath: "/test"}, {Name: "data", MountPath: "/data"}},
			}},
			Volumes: []corev1.Volume{{Name: "test", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: a.Path()}}}},
		}},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec: corev1.PersistentVolumeClaimSpec{
				StorageClassName: &a.Namespace,
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:        corev1.VolumeResourceRequirements{Requests: oneGiB()},
			},
		}},
	}}
}

func oneGiB() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
}
