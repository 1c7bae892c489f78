package uniter

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// admitted returns a new unit with one volume, whose pod has just passed the gate.
func admitted(t *testing.T, files ...string) *situation {
	s := &situation{now: noon, hooks: hookSet{source: state.HookSource{Revision: "a"}, files: map[string]bool{}, shape: state.Shape{Storage: []string{"data"}}}}
	for _, file := range files {
		s.hooks.files[file] = true
	}
	s.unit = &state.Unit{Spec: state.UnitSpec{Life: state.Alive, Storage: []state.Storage{{Name: "data"}}}}
	if err := s.unit.Admit("pod"); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *situation) doom(t *testing.T, drainDelay time.Duration) {
	if err := s.unit.Doom(state.Teardown{DrainDelay: metav1.Duration{Duration: drainDelay}}); err != nil {
		t.Fatal(err)
	}
}

// requireRuns follows the resolver, with hooks that all succeed, until it waits.
func (s *situation) requireRuns(t *testing.T, want ...state.Hook) await {
	t.Helper()
	var ran []state.Hook
	for range 100 {
		switch step := resolve(*s).(type) {
		case record:
			s.unit.Status = step.status
		case run:
			ran = append(ran, describe(step.event))
			if finish(&s.unit.Status, step.event); step.lane == actionLane {
				endAction(&s.unit.Status, state.ActionResult{ID: step.subject.ID})
			}
		case await:
			if !slices.Equal(ran, want) {
				t.Fatalf("ran %q, want %q", ran, want)
			}
			return step
		}
	}
	t.Fatal("the resolver never waits")
	return await{}
}

func (s *situation) fail(hook state.Hook, retryAt time.Time) {
	e := event{hook: hook}
	if hook == state.PreTeardown {
		e.lane = checkLane
	}
	s.failEvent(e, retryAt)
}

func (s *situation) failEvent(e event, retryAt time.Time) {
	*e.lane.slot(&s.unit.Status) = &state.HookRun{
		Name: e.hook, Subject: e.subject, Attempt: 1, Failures: 1, Error: "exit status 1", RetryAt: &metav1.MicroTime{Time: retryAt},
	}
}

// describe writes "peers-relation-joined(b)", where b is the peer's UID.
func describe(e event) state.Hook {
	if about := string(e.subject.Peer.UID) + e.subject.Name; about != "" {
		return e.hook + state.Hook("("+about+")")
	}
	return e.hook
}

func TestWholeLife(t *testing.T) {
	s := admitted(t, "dispatch")
	s.requireRuns(t, "data-storage-attached", "install", "config-changed", "start")
	if err := s.unit.Admit("next pod"); err != nil {
		t.Fatal(err)
	}
	s.requireRuns(t, "upgrade-charm", "config-changed", "start")
	s.unit.Spec.Check = &state.Check{ID: 1}
	s.requireRuns(t, "pre-refresh")
	s.hooks.source.Revision, s.unit.Spec.Check = "b", nil
	s.requireRuns(t, "upgrade-charm", "config-changed", "post-refresh")

	s.doom(t, 5*time.Second)
	s.now = noon.Add(time.Hour)
	s.requireRuns(t) // No probe has been refused yet.
	s.refusedAt = s.now
	s.now = s.requireRuns(t).until
	if s.now.Sub(s.refusedAt) != 5*time.Second {
		t.Errorf("drained for %v", s.now.Sub(s.refusedAt))
	}
	s.requireRuns(t, "data-storage-detaching", "stop", "remove")
	if !s.unit.Status.TeardownComplete {
		t.Error("the teardown is not complete")
	}
}

func TestMissingHookCountsAsDone(t *testing.T) {
	s := admitted(t, "remove")
	s.requireRuns(t)
	s.doom(t, 0)
	s.refusedAt = noon
	s.requireRuns(t, "remove")
}

func TestFailedHookWaitsForItsRetry(t *testing.T) {
	s := admitted(t, "install", "start")
	s.fail("install", noon.Add(time.Minute))
	s.now = s.requireRuns(t).until
	s.requireRuns(t, "install", "start")
}

func TestNewHooksRetryAFailureAtOnce(t *testing.T) {
	s := admitted(t, "install")
	s.fail("install", noon.Add(time.Minute))
	s.requireRuns(t)
	s.hooks.source.Revision = "mended"
	s.requireRuns(t, "install")
}

func TestDyingDropsAFailedStartUpHook(t *testing.T) {
	s := admitted(t, "install", "remove")
	s.fail("install", noon.Add(time.Minute))
	s.doom(t, 0)
	s.refusedAt = noon
	s.requireRuns(t, "remove")
}

func TestTeardownResumesInOrderWithoutDrainingAgain(t *testing.T) {
	s := admitted(t, "dispatch")
	s.doom(t, time.Hour)
	s.unit.Status.Stage, s.unit.Status.Finished = state.StageTeardown, []state.Hook{"stop"}
	s.requireRuns(t, "remove")
}

func TestTeardownDoesNotPassOverHooksThatCannotBeUsed(t *testing.T) {
	s := admitted(t)
	s.hooks.problem = `"remove.sh" would never run`
	s.doom(t, 0)
	s.refusedAt = noon
	if s.requireRuns(t); s.unit.Status.Stage == state.StageTeardown || s.unit.Status.Problem == "" {
		t.Errorf("the status is %+v", s.unit.Status)
	}
}

func TestRetryDelayDoublesUpToFiveMinutes(t *testing.T) {
	for failures, want := range map[int32]time.Duration{1: time.Second, 2: 2 * time.Second, 9: 256 * time.Second, 10: 5 * time.Minute, 1 << 30: 5 * time.Minute} {
		if got := retryDelay(failures); got > want || got < want*9/10 {
			t.Errorf("after %d failures the delay is %v, want just under %v", failures, got, want)
		}
	}
}

func TestRefusedCheckHoldsUpNoOtherHook(t *testing.T) {
	s := admitted(t, "pre-teardown", "upgrade-charm")
	s.requireRuns(t)
	s.unit.Spec.Check, s.unit.Status.Check = &state.Check{ID: 1, Reason: state.ReasonScaleDown}, &state.CheckStatus{ID: 1}
	s.fail("pre-teardown", noon.Add(time.Minute))
	s.hooks.source.Revision = "b"
	s.now = s.requireRuns(t, "upgrade-charm").until
	if s.requireRuns(t, "pre-teardown"); !s.unit.PassedCheck() {
		t.Fatal("the check has not passed")
	}
	s.unit.Spec.Check.ID = 2
	s.requireRuns(t, "pre-teardown")
}

func TestCheckRunsThoughStartUpIsBroken(t *testing.T) {
	s := admitted(t, "install", "pre-teardown")
	s.fail("install", noon.Add(time.Minute))
	s.unit.Spec.Check = &state.Check{ID: 1, Reason: state.ReasonScaleDown}
	s.requireRuns(t, "pre-teardown")
}

func TestResolution(t *testing.T) {
	for name, test := range map[string]struct {
		resolution    state.Resolution
		runs, skipped []state.Hook
		summary       string
	}{
		"retry": {state.Resolution{Hook: "stop", Stage: "teardown"}, []state.Hook{"stop", "remove"}, nil, "hook retried by ann"},
		"skip":  {state.Resolution{Hook: "stop", Stage: "teardown", Skip: true}, []state.Hook{"remove"}, []state.Hook{"stop"}, "hook skipped by ann"},
		"late":  {state.Resolution{Hook: "start", Stage: "restart", Skip: true}, nil, nil, "hook skipped by ann: the unit had already moved on"},
	} {
		t.Run(name, func(t *testing.T) {
			s := admitted(t, "stop", "remove")
			s.doom(t, 0)
			s.unit.Status.Stage = state.StageTeardown
			s.fail("stop", noon.Add(time.Minute))
			test.resolution.ID, test.resolution.By = 7, "ann"
			s.unit.Spec.Resolution = &test.resolution
			s.requireRuns(t, test.runs...)
			if status := s.unit.Status; !slices.Equal(status.Skipped, test.skipped) || status.History.Attempts[0].Summary() != test.summary {
				t.Errorf("the status is %+v", status)
			}
		})
	}
}

func TestRestartDoesNotSkipPostRefresh(t *testing.T) {
	s := admitted(t, "start", "upgrade-charm", "post-refresh")
	s.requireRuns(t, "start")
	s.hooks.source.Revision = "b"
	s.unit.Status = resolve(*s).(record).status
	if err := s.unit.Admit("next pod"); err != nil {
		t.Fatal(err)
	}
	if s.requireRuns(t, "upgrade-charm", "start", "post-refresh"); s.unit.Status.Refreshing {
		t.Error("the refresh has not ended")
	}
}
