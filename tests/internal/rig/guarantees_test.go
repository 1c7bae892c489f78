package rig

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

func statefulSetChange(replicas int32) change {
	return change{object: &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: &replicas}}}
}

// unitChange returns a version of db-0. Its teardown, if it has one, began at the zero time.
func unitChange(life state.Life, status state.UnitStatus) change {
	unit := &state.Unit{ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "unit"}, Spec: state.UnitSpec{Life: life}, Status: status}
	if life != state.Alive {
		unit.Spec.Teardown = &state.Teardown{}
	}
	return change{journalLength: 2, object: unit}
}

func podChange(ready corev1.ConditionStatus) change {
	return change{object: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "pod"},
		Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: layout.InitContainer}}},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
	}}
}

func leaderChange(name string) change {
	return change{object: &state.Unit{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "unit"}, Spec: state.UnitSpec{Life: state.Alive, LeaderTerm: 1}}}
}

func asDeletion(c change) change {
	c.deleted = true
	return c
}

// The audit is only worth running if each kind of violation makes it fail.
func TestAuditCatchesEachBreach(t *testing.T) {
	var (
		ready, unready = podChange(corev1.ConditionTrue), podChange(corev1.ConditionFalse)
		created        = unitChange(state.Alive, state.UnitStatus{})
		alive          = unitChange(state.Alive, state.UnitStatus{Pod: "pod"})
		dying          = unitChange(state.Dying, state.UnitStatus{Pod: "pod", Stage: state.StageTeardown})
		dead           = unitChange(state.Dead, state.UnitStatus{Pod: "pod", Stage: state.StageTeardown})
	)
	ran := func(probe string, end Event) Journal {
		return Journal{{PodUID: "pod", Hook: "remove", Event: Began, Text: probe}, {PodUID: "pod", Hook: "remove", Event: end}}
	}
	good := ran("503", Succeeded)
	readyLater := podChange(corev1.ConditionTrue)
	readyLater.object.(*corev1.Pod).Status.Conditions[0].LastTransitionTime.Time = time.Time{}.Add(kubeletDelay)
	for name, test := range map[string]struct {
		changes []change
		journal Journal
		want    string
	}{
		"no violation":       {[]change{alive, ready, dying, unready, dead, statefulSetChange(0), asDeletion(unready), asDeletion(dead)}, good, ""},
		"shrunk early":       {[]change{alive, dying, statefulSetChange(0)}, good, "guarantee 1: replicas were lowered"},
		"pod deleted early":  {[]change{alive, unready, dying, asDeletion(unready)}, good, "guarantee 1: pod db-0 was deleted"},
		"dead early":         {[]change{alive, dying, dead}, ran("503", Failed), "guarantee 1: db-0 was dead before remove"},
		"revived":            {[]change{alive, dying, alive}, good, "guarantee 3: db-0 went from dying to alive"},
		"removed early":      {[]change{alive, asDeletion(dying)}, good, "guarantee 3: db-0 was removed"},
		"ready again":        {[]change{alive, unready, dying, readyLater}, good, "guarantee 4: pod db-0 turned ready"},
		"new pod is ready":   {[]change{unready, dying, ready}, good, "guarantee 4: pod db-0 turned ready"},
		"kubelet is late":    {[]change{alive, ready, dying, unready, ready, unready}, good, ""},
		"hook before drain":  {[]change{alive, dying}, ran("200", Succeeded), "guarantee 4: the probe"},
		"two leaders":        {[]change{leaderChange("db-0"), leaderChange("db-1")}, nil, "were both the leader"},
		"ran without a unit": {[]change{unready}, good, "guarantee 5"},
		"admitted when dead": {[]change{unitChange(state.Dead, state.UnitStatus{}), dead, unready}, good, "guarantee 5"},
	} {
		a := audit{changes: append([]change{statefulSetChange(1), created}, test.changes...), journal: test.journal, teardownHooks: []string{"remove"}}
		if got := strings.Join(a.run(), "\n"); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func holdingChange(holding bool) change {
	return change{object: &state.Application{Status: state.ApplicationStatus{Holding: holding}}}
}

// newTemplateChange is a StatefulSet whose template is newer than that of podChange.
func newTemplateChange(replicas int32) change {
	c := statefulSetChange(replicas)
	c.object.(*appsv1.StatefulSet).Status.UpdateRevision = "new"
	return c
}

func TestAuditCatchesEachBreachOfHoldAndSuspend(t *testing.T) {
	unit := func(spec state.UnitSpec) change {
		c := unitChange(spec.Life, state.UnitStatus{Pod: "pod"})
		c.object.(*state.Unit).Spec = spec
		return c
	}
	var (
		held, pod    = holdingChange(true), podChange(corev1.ConditionFalse)
		podDeleted   = asDeletion(pod)
		alive        = unit(state.UnitSpec{Life: state.Alive})
		dying        = unit(state.UnitSpec{Life: state.Dying})
		dead         = unit(state.UnitSpec{Life: state.Dead})
		stopped      = unit(state.UnitSpec{Life: state.Alive, Stopped: true})
		stoppedDying = unit(state.UnitSpec{Life: state.Dying, Stopped: true})
		zero         = statefulSetChange(0)
	)
	replacing := func(pod types.UID) change { return unit(state.UnitSpec{Life: state.Dying, ReplacePod: pod}) }
	const lowered, deleted = "guarantee 1: replicas were lowered", "guarantee 1: pod db-0 was deleted"
	for name, test := range map[string]struct {
		changes []change
		want    string
	}{
		"held until dead":            {[]change{held, zero, dying, dead, podDeleted}, ""},
		"lowered before holding":     {[]change{zero, held}, lowered},
		"lowered after holding":      {[]change{held, holdingChange(false), zero}, lowered},
		"surplus pod deleted":        {[]change{held, zero, podDeleted}, deleted},
		"surplus pod rolled":         {[]change{held, newTemplateChange(0), podDeleted}, deleted},
		"dying pod rolled":           {[]change{held, zero, dying, newTemplateChange(1), podDeleted}, deleted},
		"survivor rolled":            {[]change{held, newTemplateChange(1), podDeleted}, ""},
		"replaced on request":        {[]change{held, zero, replacing("pod"), podDeleted}, ""},
		"request for another pod":    {[]change{held, zero, replacing("earlier"), podDeleted}, deleted},
		"suspended":                  {[]change{stopped, zero, podDeleted}, ""},
		"suspended while held":       {[]change{held, zero, stopped, podDeleted}, ""},
		"suspended before stopped":   {[]change{zero, stopped}, lowered},
		"suspended in mid-teardown":  {[]change{stoppedDying, zero}, lowered},
		"dying pod stopped and held": {[]change{held, zero, stoppedDying, podDeleted}, deleted},
	} {
		start := []change{statefulSetChange(1), unitChange(state.Alive, state.UnitStatus{}), alive, pod}
		a := audit{changes: append(start, test.changes...), journal: Journal{{PodUID: "pod", Hook: Workload}, {PodUID: "pod", Hook: "start"}}}
		if got := strings.Join(a.run(), "\n"); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
