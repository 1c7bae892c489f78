package resolver

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

func peer(ordinal state.Ordinal, uid types.UID) state.Peer {
	return state.Peer{Ordinal: ordinal, UID: uid}
}

// withPeers returns the input for a leader that has started, and has run relation-joined for the peers a and b.
func withPeers(t *testing.T) *Input {
	in := admitted(t, "dispatch")
	in.Hooks.Shape.Peers = []string{"ring"}
	in.Unit.Spec.LeaderTerm = 1
	in.Remote.Peers = map[string]map[state.Peer]string{"ring": {peer(1, "a"): "1", peer(2, "b"): "1"}}
	in.requireRuns(t, "data-storage-attached", "install", "ring-relation-created", "leader-elected", "config-changed", "start",
		"ring-relation-joined(a)", "ring-relation-changed(a)", "ring-relation-joined(b)", "ring-relation-changed(b)")
	return in
}

func TestPeersChangeAndAreReplaced(t *testing.T) {
	in := withPeers(t)
	in.Remote.Peers["ring"] = map[state.Peer]string{peer(1, "a"): "2", peer(2, "c"): "1"}
	in.Remote.Shared.Data = map[string]state.Bag{"ring": {"primary": "a"}}
	in.requireRuns(t, "ring-relation-departed(b)", "ring-relation-joined(c)", "ring-relation-changed(c)",
		"ring-relation-changed(a)", "ring-relation-changed")
	if err := in.Unit.Admit("next pod"); err != nil {
		t.Fatal(err)
	}
	in.requireRuns(t, "upgrade-charm", "config-changed", "start")
}

func TestDyingUnitDepartsFromEachPeerAfterItsDataHasMoved(t *testing.T) {
	in := withPeers(t)
	in.markDying(t, 0)
	in.ProbeFailedAt = noon
	in.Unit.Spec.Teardown.Handover = true
	in.requireRuns(t)
	in.Unit.Spec.Teardown.Handover = false
	in.Unit.Status.Enter(state.StageTeardown)
	in.failHook("data-storage-detaching", noon.Add(time.Minute))
	in.Remote.Peers["ring"][peer(3, "late")] = "1"
	in.Now = in.requireRuns(t).Until
	if !in.Unit.InRelation("ring") {
		t.Fatal("it left the relation before storage-detaching had succeeded")
	}
	in.requireRuns(t, "data-storage-detaching", "ring-relation-departed(a)", "ring-relation-departed(b)", "stop", "remove")
	if !in.Unit.Status.Left {
		t.Error("it never left the relation")
	}
}

func TestMembersAreTrackedWithoutTheirHooks(t *testing.T) {
	in := admitted(t, "peers-relation-departed")
	in.Hooks.Shape.Peers = []string{"peers"}
	in.Remote.Peers = map[string]map[state.Peer]string{"peers": {peer(1, "a"): "1"}}
	in.requireRuns(t)
	in.Remote.Peers["peers"][peer(1, "a")] = "2"
	if _, waits := Next(*in).(Wait); !waits {
		t.Error("a change that has no hook causes a status write")
	}
	in.Remote.Peers = nil
	in.requireRuns(t, "peers-relation-departed(a)")
}

func TestFailedReactionBlocksOtherReactionsButNoAction(t *testing.T) {
	in := withPeers(t)
	in.failEvent(Event{ReactionSlot, "ring-relation-changed", state.Subject{Peer: peer(1, "a"), Version: "1"}}, noon.Add(time.Minute))
	in.Unit.Spec.Config = `{"a":1}`
	in.Unit.Spec.Actions = []state.ActionRequest{{ID: "1", Name: "fix"}}
	in.Now = in.requireRuns(t, "fix-action").Until
	in.requireRuns(t, "ring-relation-changed(a)", "config-changed")
}

func TestLeaderElectedIsForOneTerm(t *testing.T) {
	in := withPeers(t)
	in.Unit.Spec.LeaderTerm = 3
	in.failEvent(Event{ReactionSlot, state.LeaderElected, state.Subject{Version: "3"}}, noon)
	in.Unit.Spec.Deposed = true
	in.requireRuns(t)
	in.Unit.Spec.LeaderTerm, in.Unit.Spec.Deposed = 5, false
	in.requireRuns(t, "leader-elected")
}

func TestHooksWaitForPebbleAndRunForEachBootAndNotice(t *testing.T) {
	in := admitted(t, "start", "remove", "db-pebble-ready", "db-pebble-check-failed")
	in.Pebbles = []Pebble{{Container: "db"}}
	in.requireRuns(t)
	if in.Unit.Status.AwaitedPebble != "db" || in.Unit.Status.Stage != state.StageSetup {
		t.Fatalf("the status is %+v", in.Unit.Status)
	}
	in.Pebbles[0].Boot = "1"
	in.Pebbles[0].Notices = []PebbleNotice{
		{Kind: state.PebbleCustomNotice, Name: "unwanted", At: 1},
		{Kind: state.PebbleCheckFailed, Name: "up", At: 2},
	}
	in.requireRuns(t, "start", "db-pebble-ready", "db-pebble-check-failed(up)")
	in.Pebbles[0].Boot = "2"
	in.requireRuns(t, "db-pebble-ready")

	in.markDying(t, 0)
	in.ProbeFailedAt = noon
	in.Pebbles[0].Boot = ""
	in.requireRuns(t)
	in.Pebbles[0].Boot = "3"
	in.requireRuns(t, "db-pebble-ready", "remove")
}

func TestUnitCanLeaveIfItsPebbleNeverRan(t *testing.T) {
	in := admitted(t, "dispatch")
	in.Pebbles = []Pebble{{Container: "db"}}
	in.Unit.Spec.Check = &state.Check{ID: 1, Reason: state.ReasonScaleDown}
	in.requireRuns(t, "pre-teardown")
	in.markDying(t, 0)
	in.ProbeFailedAt = noon
	in.requireRuns(t, "data-storage-detaching", "stop", "remove")
}

func TestSecretHookRunsOnceForEachCause(t *testing.T) {
	in := withPeers(t)
	in.Remote.SecretsKnown, in.Remote.NextSecretEventAt = true, noon.Add(time.Hour)
	for _, revision := range []string{"2", "3"} {
		in.Remote.SecretEvents = []SecretEvent{{SeenSecret: state.SeenSecret{Hook: state.SecretChanged, ID: "id", Version: revision}, Label: "db"}}
		until := in.requireRuns(t, "secret-changed(db)").Until
		if until != in.Remote.NextSecretEventAt || len(in.Unit.Status.Seen.Secrets) != 1 {
			t.Errorf("it waits until %v, having seen %v", until, in.Unit.Status.Seen.Secrets)
		}
	}
}

func TestActionInterruptedByAnAgentRestartHasFailed(t *testing.T) {
	in := withPeers(t)
	in.Unit.Spec.Actions = []state.ActionRequest{{ID: "1", Name: "backup"}, {ID: "2", Name: "verify"}}
	in.Unit.Status.Action = &state.HookRun{Name: "backup-action", Subject: state.Subject{ID: "1"}}
	in.Unit.Status.History.Record(state.Attempt{ID: "1", Outcome: state.Running})
	in.requireRuns(t, "verify-action")
	if in.Unit.Status.Result("1").Failure == "" || in.Unit.Busy() {
		t.Errorf("the status is %+v", in.Unit.Status)
	}
	in.Unit.Spec.Actions = nil
	in.requireRuns(t)
	if len(in.Unit.Status.Results) > 0 {
		t.Error("a result is kept after its request was deleted")
	}
}

func TestPebbleReadyDoesNotBlockATeardown(t *testing.T) {
	for name, arrange := range map[string]func(*Input){
		"it has never run": func(*Input) {},
		"it is failing": func(in *Input) {
			in.requireRuns(t, "db-pebble-ready")
			in.Pebbles[0].Boot = "2"
			in.failEvent(Event{ReactionSlot, "db-pebble-ready", state.Subject{Version: "2"}}, noon.Add(time.Minute))
		},
	} {
		in := admitted(t, "remove", "db-pebble-ready")
		in.Pebbles = []Pebble{{Container: "db", Boot: "1"}}
		arrange(in)
		in.markDying(t, 0)
		in.ProbeFailedAt = noon
		t.Run(name, func(t *testing.T) { in.requireRuns(t, "remove") })
	}
}

func TestRetriedConfigChangedIsRecordedWithTheConfigThatItHasRead(t *testing.T) {
	in := admitted(t, "config-changed")
	in.requireRuns(t, "config-changed")
	in.Unit.Spec.Config = `{"a":1}`
	in.failEvent(Next(*in).(RunHook).Event, in.Now)
	in.Unit.Spec.Config = `{"a":2}`
	retry := NewAttempt(in.Unit, Next(*in).(RunHook).Event, in.Now)
	in.Unit.Spec.Config = `{"a":1}`
	retry.RecordOutcome(&in.Unit.Status, state.Attempt{Outcome: state.Succeeded}, state.ActionResult{})
	in.requireRuns(t, "config-changed")
}
