package facade

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

// Status describes a namespace's applications. Field names follow Juju's
// wherever Juju has them.
type Status struct {
	Model        Model                        `json:"model"`
	Applications map[string]ApplicationStatus `json:"applications"`
}

// Model is Juju's word for a namespace.
type Model struct {
	Name string `json:"name"`
}

// ApplicationStatus describes one application.
type ApplicationStatus struct {
	Scale int `json:"scale"`
	// Generation counts the changes to the application's spec.
	Generation int64 `json:"generation"`
	// AtScale is true when the application has the requested units and no
	// others, whether or not they are ready.
	AtScale bool `json:"at-scale"`
	// Status is Active, Waiting or Blocked. Its message says what is awaited.
	Status       StatusInfo `json:"application-status"`
	HookRevision string     `json:"hook-revision,omitempty"`
	Warnings     []string   `json:"warnings,omitempty"`
	// Units is keyed by names such as "db/2".
	Units map[string]UnitStatus `json:"units"`
}

// UnitStatus describes one unit.
type UnitStatus struct {
	// UID tells this unit from earlier and later ones of the same name.
	UID     string     `json:"uid"`
	Ordinal int        `json:"ordinal"`
	Life    state.Life `json:"life"`
	// Status is Allocating, Executing, Failing or Idle.
	Status StatusInfo `json:"juju-status"`
	// Pod is the name of the unit's pod.
	Pod string `json:"provider-id"`
	// PodStatus is a word or two for people, such as "ready" or "in init".
	PodStatus string `json:"pod-status"`
	Address   string `json:"address,omitempty"`
	// Hook is the hook that is running, or that is due to run again.
	Hook *HookStatus `json:"hook,omitempty"`
}

// HookStatus describes the latest attempt at a hook.
type HookStatus struct {
	Name       state.Hook `json:"name"`
	Attempt    int        `json:"attempt"`
	Since      time.Time  `json:"since"`
	Error      string     `json:"error,omitempty"`
	RetryAt    time.Time  `json:"retry-at,omitzero"`
	LastOutput string     `json:"last-output,omitempty"`
}

// StatusInfo is a state, and the reason for it.
type StatusInfo struct {
	Current Current `json:"current"`
	Message string  `json:"message,omitempty"`
}

// Current is the state of an application or a unit.
type Current string

// The states of an application, which are its conditions Ready, Reconciling and
// Stalled.
const (
	Active  Current = "active"
	Waiting Current = "waiting"
	Blocked Current = "blocked"
)

// The states of a unit.
const (
	Allocating Current = "allocating"
	Executing  Current = "executing"
	Failing    Current = "error"
	Idle       Current = "idle"
)

// Status describes the named application or, with no name, all of them.
func (f *Facade) Status(ctx context.Context, application string) (Status, error) {
	var apps []state.Application
	var err error
	if application == "" {
		apps, err = f.scope.Applications(ctx)
	} else if app, getErr := f.scope.Application(ctx, application); getErr == nil {
		apps = append(apps, *app)
	} else {
		err = errors.Annotatef(getErr, "cannot show %q", application)
	}
	if err != nil {
		return Status{}, err
	}
	options := metav1.ListOptions{LabelSelector: memberSelector(application)}
	units, err := f.scope.Store.Units(f.scope.Namespace).List(ctx, options)
	if err != nil {
		return Status{}, scope.Explain(err)
	}
	pods, err := f.scope.Kube.CoreV1().Pods(f.scope.Namespace).List(ctx, options)
	if err != nil {
		return Status{}, scope.Explain(err)
	}
	return describe(f.scope.Namespace, pointers(apps), pointers(units.Items), pointers(pods.Items)), nil
}

// memberSelector selects the units and pods of one application, whose name has
// been checked, or of all.
func memberSelector(application string) string {
	if application == "" {
		return state.ApplicationLabel
	}
	return metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: map[string]string{state.ApplicationLabel: application}})
}

func pointers[T any](items []T) []*T {
	result := make([]*T, len(items))
	for i := range items {
		result[i] = &items[i]
	}
	return result
}

func describe(namespace string, apps []*state.Application, units []*state.Unit, pods []*corev1.Pod) Status {
	status := Status{Model: Model{Name: namespace}, Applications: map[string]ApplicationStatus{}}
	for _, app := range apps {
		status.Applications[app.Name] = describeApplication(app)
	}
	podsByName := map[string]*corev1.Pod{}
	for _, pod := range pods {
		podsByName[pod.Name] = pod
	}
	for _, unit := range units {
		if app, ok := status.Applications[unit.Spec.Application]; ok {
			app.Units[unit.UnitName()] = describeUnit(unit, podsByName[unit.Name])
		}
	}
	return status
}

func describeApplication(app *state.Application) ApplicationStatus {
	scale := ptr.Deref(app.Spec.Scale, app.Status.Roster.PlannedUnits)
	status := ApplicationStatus{
		Scale:        int(scale),
		Generation:   app.Generation,
		AtScale:      app.Observed() && app.Status.Replicas == scale && app.Status.Roster.Departing == "",
		Status:       StatusInfo{Current: Waiting, Message: app.Message()},
		HookRevision: app.Status.HookRevision,
		Warnings:     app.Status.Warnings,
		Units:        map[string]UnitStatus{},
	}
	if app.Is(state.Ready) {
		status.Status.Current = Active
	} else if app.Is(state.Stalled) {
		status.Status.Current = Blocked
	}
	return status
}

func describeUnit(unit *state.Unit, pod *corev1.Pod) UnitStatus {
	status := UnitStatus{
		UID:       string(unit.UID),
		Ordinal:   int(unit.Spec.Ordinal),
		Life:      unit.Spec.Life,
		Status:    StatusInfo{Current: Idle, Message: unit.Activity()},
		Pod:       unit.Name,
		PodStatus: describePod(unit, pod),
	}
	if pod != nil {
		status.Address = pod.Status.PodIP
	}
	hook := unit.Status.Hook
	if hook != nil && !unit.Finished() {
		status.Hook = &HookStatus{
			Name: hook.Name, Attempt: int(hook.Attempt), Since: hook.StartedAt.UTC(), Error: hook.Error, LastOutput: hook.LastOutput,
			RetryAt: ptr.Deref(hook.RetryAt, metav1.MicroTime{}).UTC(),
		}
	}
	switch {
	case unit.Finished():
	case unit.Status.Problem != "", hook != nil && hook.Error != "":
		status.Status.Current = Failing
	case pod == nil || !unit.RunsIn(pod.UID):
		status.Status.Current = Allocating
	case hook != nil:
		status.Status.Current = Executing
	}
	return status
}

func describePod(unit *state.Unit, pod *corev1.Pod) string {
	switch {
	case pod == nil && unit.Spec.Adopted && !unit.Status.Admitted:
		return "no agent"
	case pod == nil:
		return "none"
	case pod.DeletionTimestamp != nil:
		return "terminating"
	case layout.IsReady(pod):
		return "ready"
	case layout.BeforeGate(pod):
		return cmp.Or(layout.Trouble(pod), "in init")
	default:
		return cmp.Or(layout.Trouble(pod), "unready")
	}
}
