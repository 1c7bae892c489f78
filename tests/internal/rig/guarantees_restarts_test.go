package rig

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// A story builds the inputs of an audit, in the order in which things happen. It begins with two gated units, db-0 and
// db-1, in running pods whose UIDs are their names.
type story struct {
	audit
	latestUnits map[string]*state.Unit
	latestPods  map[string]*corev1.Pod
}

func newStory() *story {
	s := &story{latestUnits: map[string]*state.Unit{}, latestPods: map[string]*corev1.Pod{}}
	s.teardownHooks, s.restartHooks = []string{"remove"}, []string{PreRestart, PostRestart}
	s.changes = []change{newTemplateChange(2)}
	s.setGate(state.GateAuto)
	for ordinal, name := range []string{"db-0", "db-1"} {
		uid := types.UID(name)
		s.latestUnits[name] = &state.Unit{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid},
			Spec:       state.UnitSpec{Application: AppName, Ordinal: state.Ordinal(ordinal), Life: state.Alive},
			Status: state.UnitStatus{
				Pod: uid, RestartAwarePod: uid, Stage: state.StageIdle, Hooks: &state.HookSource{},
				RestartHooks: []state.Hook{state.PreRestart, state.PostRestart},
			},
		}
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		s.latestPods[name] = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid}, Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: AppName, State: running}, {Name: layout.AgentContainer, State: running}},
		}}
		s.editUnit(name, func(*state.Unit) {}).editPod(name, func(*corev1.Pod) {})
	}
	return s
}

func (s *story) add(object metav1.Object) *story {
	s.changes = append(s.changes, change{object: object, journalLength: len(s.journal)})
	return s
}

func (s *story) setGate(gate state.RestartGate) *story {
	spec := state.ApplicationSpec{Hooks: state.HooksSpec{Container: AppName}, Restarts: state.RestartsSpec{Gate: gate}}
	return s.add(&state.Application{ObjectMeta: metav1.ObjectMeta{Name: AppName}, Spec: spec})
}

func (s *story) editUnit(name string, edit func(*state.Unit)) *story {
	s.latestUnits[name] = s.latestUnits[name].DeepCopy()
	edit(s.latestUnits[name])
	return s.add(s.latestUnits[name])
}

func (s *story) editPod(name string, edit func(*corev1.Pod)) *story {
	s.latestPods[name] = s.latestPods[name].DeepCopy()
	edit(s.latestPods[name])
	return s.add(s.latestPods[name])
}

// hook writes the hook's events to the journal, and changes no object.
func (s *story) hook(name, hook string, events ...Event) *story {
	for _, event := range events {
		s.journal = append(s.journal, Entry{Pod: name, PodUID: types.UID(name), Hook: hook, Event: event, Text: "503"})
	}
	return s
}

func (s *story) setPhase(name string, phase state.RestartPhase) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Status.Restart = &state.RestartStatus{Pod: u.Status.Pod, Phase: phase} })
}

func (s *story) beginRestart(name string) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Spec.Restart = &state.Restart{Pod: u.Status.Pod} }).
		setPhase(name, state.RestartPreparing).hook(name, PreRestart, Began)
}

func (s *story) prepare(name string) *story {
	return s.beginRestart(name).hook(name, PreRestart, Succeeded).setPhase(name, state.RestartPrepared)
}

func (s *story) callOff(name string) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Spec.Restart = nil }).setPhase(name, state.RestartRecovering)
}

func (s *story) forgetRestart(name string) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Spec.Restart, u.Status.Restart = nil, nil })
}

func (s *story) finishRestart(name string) *story {
	return s.hook(name, PostRestart, Began, Succeeded).forgetRestart(name)
}

func (s *story) skip(name string, hook state.Hook) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Status.History.Attempts = []state.Attempt{{Hook: hook, Outcome: state.Skipped}} })
}

func (s *story) force(name string) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Spec.Destroy = &state.DestroyRequest{Force: true} })
}

func (s *story) beginTeardown(name string) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Spec.Life = state.Dying }).
		editUnit(name, func(u *state.Unit) { u.Status.Stage, u.Status.Restart = state.StageTeardown, nil })
}

func (s *story) beginRemove(name string) *story {
	return s.beginTeardown(name).editUnit(name, func(u *state.Unit) { u.Status.Hook = &state.HookRun{Name: "remove"} }).hook(name, "remove", Began)
}

func (s *story) refresh(name string) *story {
	return s.editUnit(name, func(u *state.Unit) { u.Spec.Hooks.Revision = "new" })
}

func (s *story) deletePod(name string) *story {
	return s.editPod(name, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) })
}

func (s *story) evict(name string) *story {
	return s.editPod(name, func(pod *corev1.Pod) {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Reason: "EvictionByEvictionAPI"})
	}).deletePod(name)
}

// crash makes a container of db-0 keep exiting.
func (s *story) crash(container string) *story {
	return s.editPod("db-0", func(pod *corev1.Pod) {
		for i := range pod.Status.ContainerStatuses {
			if status := &pod.Status.ContainerStatuses[i]; status.Name == container {
				status.RestartCount = 3
			}
		}
	})
}

func (s *story) byTest(name string) *story {
	s.podsDeletedByTest = map[types.UID]bool{types.UID(name): true}
	return s
}

func (s *story) racing() *story {
	s.hasRacingEvictions = true
	return s
}

func (s *story) ungated(name string) *story {
	s.podsEvictedUngated = map[types.UID]bool{types.UID(name): true}
	return s
}

func TestAuditCatchesEachBreachOfRestarts(t *testing.T) {
	const (
		a, b       = "db-0", "db-1"
		unprepared = "guarantee 12: pod db-0 was evicted before its pre-restart"
		unfinished = "guarantee 14: the restart of db-0 ended with no successful post-restart"
	)
	s := newStory
	failed := func(u *state.Unit) { u.Status.Hook.Error = "exit status 1" }
	withoutHooks := func(u *state.Unit) { u.Spec.Restart = &state.Restart{Pod: u.Status.Pod, WithoutHooks: true} }
	oldAgent := func(u *state.Unit) { u.Status.RestartAwarePod = "" }
	released := func(u *state.Unit) { u.Spec.Released = true }
	dyingFor := func(period time.Duration) func(*state.Unit) {
		return func(u *state.Unit) {
			u.Spec.Teardown = &state.Teardown{Since: metav1.NewMicroTime(time.Time{}.Add(-period))}
		}
	}
	onlyPreRestart := func(u *state.Unit) { u.Status.RestartHooks = []state.Hook{state.PreRestart} }
	for name, test := range map[string]struct {
		story *story
		want  string
	}{
		"11: evicted in mid-hook":          {s().beginRemove(a).evict(a), "guarantee 11: pod db-0 was evicted while its remove hook"},
		"11: evicted as it became dying":   {s().racing().beginRemove(a).editUnit(a, dyingFor(0)).evict(a), ""},
		"11: evicted later, in a race":     {s().racing().beginRemove(a).editUnit(a, dyingFor(time.Second)).evict(a), "guarantee 11"},
		"11: evicted by the test":          {s().beginRemove(a).byTest(a).evict(a), "guarantee 11"},
		"11: rolled in mid-hook":           {s().beginRemove(a).deletePod(a), "guarantee 11: pod db-0 was deleted while its remove hook"},
		"11: only the journal shows it":    {s().beginTeardown(a).evict(a).hook(a, "remove", Began, Signalled), "guarantee 11"},
		"11: deleted by the test":          {s().beginRemove(a).byTest(a).deletePod(a), ""},
		"11: the controller is down":       {s().beginRemove(a).ungated(a).evict(a), ""},
		"11: between attempts":             {s().beginRemove(a).hook(a, "remove", Failed).editUnit(a, failed).deletePod(a), ""},
		"11: forced":                       {s().beginRemove(a).force(a).evict(a), ""},
		"11: the agent keeps crashing":     {s().beginRemove(a).crash(layout.AgentContainer).evict(a), ""},
		"12: prepared":                     {s().prepare(a).evict(a).finishRestart(a), ""},
		"12: not asked":                    {s().evict(a), unprepared},
		"12: rolled":                       {s().deletePod(a), "guarantee 12: pod db-0 was deleted before its pre-restart"},
		"12: in mid-hook":                  {s().beginRestart(a).evict(a), unprepared},
		"12: only the Unit says prepared":  {s().beginRestart(a).hook(a, PreRestart, Failed).setPhase(a, state.RestartPrepared).evict(a), unprepared},
		"12: prepared for an earlier one":  {s().prepare(a).callOff(a).finishRestart(a).evict(a), unprepared},
		"12: skipped":                      {s().beginRestart(a).skip(a, state.PreRestart).setPhase(a, state.RestartPrepared).evict(a), ""},
		"12: deleted by the test":          {s().byTest(a).deletePod(a), ""},
		"12: the controller is down":       {s().ungated(a).evict(a), ""},
		"12: the workload keeps crashing":  {s().crash(AppName).evict(a), ""},
		"12: only the agent is crashing":   {s().crash(layout.AgentContainer).evict(a), unprepared},
		"12: the same, in its turn":        {s().crash(layout.AgentContainer).editUnit(a, withoutHooks).evict(a), ""},
		"12: no hooks, for no reason":      {s().editUnit(a, withoutHooks).evict(a), unprepared},
		"12: another unit is prepared":     {s().prepare(b).evict(a), unprepared},
		"12: called off":                   {s().prepare(b).callOff(b).evict(b), "guarantee 12: pod db-1 was evicted"},
		"12: the gate is open":             {s().setGate(state.GateNever).evict(a), ""},
		"12: an old agent":                 {s().editUnit(a, oldAgent).evict(a), ""},
		"12: released":                     {s().editUnit(a, released).deletePod(a), ""},
		"13: one after the other":          {s().prepare(a).finishRestart(a).prepare(b).finishRestart(b).refresh(a).beginTeardown(b), ""},
		"13: two at once":                  {s().prepare(a).beginRestart(b), "guarantee 13: the restart of db-1 began during that of db-0"},
		"13: only the journal shows it":    {s().prepare(a).forgetRestart(a).prepare(b).finishRestart(a), "guarantee 13: pre-restart began in db-1 before"},
		"13: a restart in a teardown":      {s().beginRemove(a).beginRestart(b), "guarantee 13: the restart of db-1 began during the teardown"},
		"13: the same, of a higher unit":   {s().beginRemove(b).beginRestart(a), "guarantee 13: the restart of db-0 began during the teardown"},
		"13: a teardown in a restart":      {s().prepare(a).beginTeardown(b), "guarantee 13: the teardown of db-1 began"},
		"13: its own teardown":             {s().prepare(a).beginTeardown(a), "guarantee 13: the teardown of db-0 began"},
		"13: a refresh in a restart":       {s().prepare(a).callOff(a).refresh(b), "guarantee 13: the refresh of db-1 began"},
		"13: its own refresh":              {s().prepare(a).refresh(a), "guarantee 13: the refresh of db-0 began"},
		"13: new hooks for post-restart":   {s().prepare(a).callOff(a).refresh(a), ""},
		"13: a forced teardown":            {s().prepare(a).force(b).beginTeardown(b), ""},
		"13: the gate is opened":           {s().prepare(a).setGate(state.GateNever).beginTeardown(b), ""},
		"14: called off":                   {s().beginRestart(a).callOff(a).finishRestart(a), ""},
		"14: called off, and forgotten":    {s().beginRestart(a).callOff(a).forgetRestart(a), unfinished},
		"14: post-restart failed":          {s().prepare(a).hook(a, PostRestart, Began, Failed).forgetRestart(a), unfinished},
		"14: the second is forgotten":      {s().prepare(a).finishRestart(a).prepare(a).forgetRestart(a), unfinished},
		"14: the test ends in mid-restart": {s().prepare(a), ""},
		"14: skipped":                      {s().prepare(a).skip(a, state.PostRestart).forgetRestart(a).prepare(b), ""},
		"14: the unit leaves":              {s().prepare(a).force(a).beginTeardown(a).forgetRestart(a), ""},
		"14: there is no such hook":        {s().editUnit(a, onlyPreRestart).prepare(a).forgetRestart(a).prepare(b), ""},
	} {
		if got := strings.Join(test.story.run(), "\n"); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
