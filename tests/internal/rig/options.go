package rig

import (
	_ "embed"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

// Hook is the script that stands for every hook.
//
//go:embed hook.sh
var Hook string

// Two images that the sandbox has, with the same programs.
const (
	Busybox      = "local.test/busybox:debian"
	OtherBusybox = "local.test/pause:debian"
)

// The sequences of hooks that a test's application runs.
var (
	Setup    = []string{"data-storage-attached", "install", "config-changed", "start"}
	Restart  = []string{"upgrade-charm", "config-changed", "start"}
	Teardown = []string{"data-storage-detaching", "stop", "remove"}
)

// workload notes that it has started, runs any script, and idles.
const workload = `echo "$POD|$POD_UID|workload|began" >>/test/journal
trap 'exit 0' TERM
[ ! -e /test/script/workload ] || . /test/script/workload
sleep infinity & wait`

// An Option changes an application before it is created.
type Option func(*App)

// Replicas sets the starting size. The default is 3.
func Replicas(n int32) Option {
	return func(a *App) { a.Set.Spec.Replicas, a.Application.Spec.Scale = new(n), new(n) }
}

// Ordered makes the set OrderedReady. The default is Parallel.
func Ordered(a *App) { a.Set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement }

// Hold makes the hooks block until [App.Release]. "db-2.remove" holds one pod's.
func Hold(hooks ...string) Option { return func(a *App) { a.Hold(hooks...) } }

// Script gives a hook, or the Workload, shell commands to run. They fail the hook
// if they fail.
func Script(hook, commands string) Option { return func(a *App) { a.Script(hook, commands) } }

// With adds a hook that is not there by default, with these commands.
func With(hook, commands string) Option {
	return func(a *App) {
		a.Hooks[hook] = Hook
		a.Script(hook, commands)
	}
}

// PreTeardown adds that hook, with these commands.
func PreTeardown(commands string) Option { return With("pre-teardown", commands) }

// Pebble runs the workload under Pebble.
func Pebble(a *App) { a.Application.Spec.Pebble = []string{Name} }

// Unwatched spares the application the audit, for a test in which winddown is not
// always installed.
func Unwatched(a *App) { a.history.abandoned = true }

// Follow makes an edit of the replicas the scale.
func Follow(a *App) { a.Application.Spec.DirectScaling = state.FollowScaling }

// Batch sets how many units die together.
func Batch(n int32) Option { return func(a *App) { a.Application.Spec.Teardown.Batch = n } }

// ProbedWorkload gives the workload a probe that fails after [Unit.Sicken].
func ProbedWorkload(a *App) {
	a.Set.Spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", `[ ! -e "/test/hold/$POD.ready" ]`}}},
		PeriodSeconds: 1, FailureThreshold: 1, TimeoutSeconds: 10,
	}
}

func (a *App) setDefaults() {
	meta := metav1.ObjectMeta{Namespace: a.Namespace, Name: Name}
	a.Application = &state.Application{ObjectMeta: meta, Spec: state.ApplicationSpec{
		Scale:    new(int32(3)),
		Hooks:    state.HooksSpec{ConfigMap: "hooks"},
		Teardown: state.TeardownSpec{DrainDelay: &metav1.Duration{}},
	}}
	a.Hooks = map[string]string{}
	for _, sequence := range [][]string{Setup, Restart, Teardown} {
		for _, hook := range sequence {
			a.Hooks[hook] = Hook
		}
	}

	labels := map[string]string{"app": Name}
	field := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	a.Set = &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas:            new(int32(3)),
		PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:            &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: Name, Image: Busybox, Command: []string{"sh", "-c", workload},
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
