//go:build e2e

package tests

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/tests/internal/rig"
)

func TestEveryStuckTeardownHasAWayOut(t *testing.T) {
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(4), rig.Hold("db-2.remove", "db-3.remove"),
		rig.Script("remove", `[ -e /test/fixed ] || { echo "peer is down"; exit 1; }`), func(a *rig.App) {
			a.Application.Spec.Teardown.Storage = state.DeleteStorage
			a.StatefulSet.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
			a.StatefulSet.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(2))
		})
	failing, hung, lost := db.Unit(1), db.Unit(2), db.Unit(3)
	db.Scale(1)
	hung.AwaitHook("remove", 1)
	lost.AwaitHook("remove", 1)

	// db-3 moves to a node that has no kubelet, where it can neither run nor be deleted.
	db.Kubectl(fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":%q},"spec":{"unschedulable":true}}`, db.Namespace), "create", "--filename=-")
	t.Cleanup(func() { kubectl("delete", "node", db.Namespace) })
	db.PatchStatefulSet(fmt.Sprintf(`{"spec":{"template":{"spec":{"nodeName":%q}}}}`, db.Namespace))
	lost.DeletePod()

	failing.AwaitEvent("remove", rig.Failed, 4)
	rig.Must(t, errors.Join(
		rig.Expect(len(db.Units()) == 4 && db.Replicas() == 4, "a unit was removed, though nobody skipped its hook"),
		rig.Contains(db.TryWinddown("resolved", "db/2").String(), "exit code 1", "has not failed", "--no-retry"),
		rig.Contains(db.TryWinddown("resolved", "db/0").String(), "exit code 1", "no hook"),
	))

	// Retry the hook. Wait until the agent's own next retry is far off, to be sure that the command caused
	// this one.
	rig.Await(t, func() error {
		hook := failing.Stored().Status.Hook
		return rig.Expect(hook.RetryAt != nil && time.Until(hook.RetryAt.Time) > 10*time.Second, "the next retry of db/1 is not more than 10 s away")
	})
	due := failing.Stored().Status.Hook.RetryAt.Time
	db.SetScript("remove", "true")
	rig.Must(t, rig.Contains(db.Winddown("resolved", "--all", "--as=ann", "--as-group=system:masters").Stdout, `retrying hook "remove" of db/1`+"\n"))
	failing.AwaitLife(state.Dead)
	attempts := failing.Stored().Status.History.Attempts
	rig.Must(t, rig.Expect(attempts[len(attempts)-1].StartedAt.Time.Before(due), "the retry waited for its delay"))

	lost.AllowSkippedHooks()
	rig.Await(t, func() error {
		pod := lost.Pod()
		return rig.Expect(pod != nil && pod.Spec.NodeName == db.Namespace, "db-3 is not on the node that has no kubelet")
	})
	rig.Must(t, rig.Contains(db.Winddown("resolved", "db/3", "--no-retry").Stderr, "warning: the agent of db/3 is not running"))
	forced := db.Winddown("remove-unit", "db/3", "--force", "--no-wait", "--wait", "--as=bob", "--as-group=system:masters")
	rig.Must(t, errors.Join(
		rig.Contains(forced.String(), "warning: db/3 will not wait for its hooks", "db/3: removed"),
		rig.Expect(lost.Pod() == nil && hung.Stored().Spec.Life == state.Dying, "the pod of db/3 still exists, or db/2 is no longer dying"),
	))

	hung.AllowSkippedHooks()
	rig.Equal(t, "warnings", []string{db.Winddown("resolved", "db/2", "--no-retry", "--as=cy", "--as-group=system:masters").Stderr}, "")
	db.AwaitScale(1)
	hung.AwaitEvent("remove", rig.Signalled, 1)

	for unit, want := range map[string][]string{
		"db/1": {"hook failed: exit status 1", "> peer is down", "hook retried by ann", "hook succeeded", "volume claims were deleted"},
		"db/2": {"hook interrupted", "hook skipped by cy", `with ["remove"] skipped`},
		"db/3": {"forced by bob", `without finishing ["remove"]`},
	} {
		rig.Must(t, rig.Contains(db.Winddown("show-status-log", unit).Stdout, want...))
	}
	rig.Equal(t, "claims", claimNames(db), "data-db-0", "data-db-2", "data-db-3")
}

func TestStatusShowsWhyAHookLasts(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(2), rig.Script("remove", `until [ -e /test/script/room ]; do echo "no space on peers"; sleep 1; done`))
	watch := db.StartInBackground("status", "--watch", "--format=json")
	watch.AwaitOutput(`"current":"active"`)
	interrupted := db.StartInBackground("scale-application", "db", "1", "--wait")
	interrupted.AwaitOutput("db/1  dying  remove#1> no space on peers")
	watch.AwaitOutput(`"last-output":"no space on peers"`)
	rig.Must(t, errors.Join(
		rig.Expect(interrupted.Interrupt() == 1 && watch.Interrupt() == 0, "Ctrl-C gave the wrong exit code"),
		rig.Contains(interrupted.Output(), "the work goes on"),
	))

	status := db.Winddown("status").Stdout
	if !regexp.MustCompile(`\ndb/1 +dying +\w+ +remove +1 +\d+s\n +> no space on peers\n`).MatchString(status) {
		t.Errorf("status shows:\n%s", status)
	}
	rig.Must(t, rig.Contains(db.TryWinddown("scale-application", "db", "1", "--wait", "--timeout=2s").String(), "exit code 1", "stopped waiting after 2s"))

	db.SetScript("room", "")
	db.AwaitScale(1)
	db.Unit(1).RequireHooks(rig.SetupHooks, rig.TeardownHooks)
	rig.Equal(t, "signalled", db.Journal().Of("remove", rig.Signalled).Pods())
}

func TestForceGivesHooksTheirTimeAndNoMore(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(1), rig.PreTeardown("false"), rig.Script("remove", "echo half done; sleep 1000 & wait"))
	db.Unit(0).AllowSkippedHooks()
	old := db.Unit(0).Stored().UID
	db.Winddown("remove-unit", "db/0", "--force")
	rig.Await(t, func() error { return rig.Contains(db.Winddown("status").Stdout, "> half done", "forced out in") })
	teardown := db.Unit(0).Stored().Spec.Teardown
	rig.Must(t, rig.Expect(teardown.ForceAt.Sub(teardown.Since.Time) == time.Minute, "its hooks get until %v", teardown.ForceAt))

	// A second request shortens the wait. The controller must act at that deadline, with no event to wake it.
	rig.Must(t, rig.Contains(newCaller(t, db, "*").post("DestroyUnits",
		`{"units":[{"unit-tag":"unit-db-0","force":true,"max-wait":2000000000,"destroy-storage":true}]}`), `"destroyed-storage":[{"tag":"storage-data-0"`))
	db.Unit(0).AwaitRemoval(old)
	db.AwaitScale(1)
	db.Unit(0).RequireHooks(rig.SetupHooks, rig.TeardownHooks, rig.SetupHooks)
	rig.Must(t, rig.Contains(db.Winddown("show-status-log", "db/0").Stdout, "> half done", "with 2 s for its hooks", "volume claims were deleted"))
}

func TestPreTeardownRefusesAndScalingBackCancels(t *testing.T) {
	t.Parallel()
	db := cluster.Start(t, rig.PreTeardown(`echo "quorum would be lost"; exit 1`))
	pod := db.Unit(2).Pod().ResourceVersion
	db.Scale(2)
	db.AwaitMessage("db/2", "has not passed pre-teardown", "quorum would be lost")
	db.Unit(2).AwaitEvent("pre-teardown", rig.Failed, 2)
	rig.Must(t, rig.Contains(db.Winddown("status").Stdout, "pre-teardown", "> quorum would be lost"))

	// Once the scale-down is cancelled, winddown does not wait for a pre-teardown hook that is still running.
	db.Hold("pre-teardown")
	rig.Await(t, func() error {
		journal := db.Journal()
		held := len(journal.Of("pre-teardown", rig.Began)) > len(journal.Of("pre-teardown", rig.Failed))
		return rig.Expect(held && db.Unit(2).Stored().CurrentHook().Error == "", "pre-teardown is not running")
	})
	db.ScaleAndWait(3)
	db.AwaitScale(3)
	rig.Await(t, func() error { return rig.Expect(db.Unit(2).Stored().Status.Check == nil, "the check is still open") })
	rig.Equal(t, "hooks", slices.Compact(db.Unit(2).Journal().Hooks()), append(slices.Clone(rig.SetupHooks), "pre-teardown")...)
	rig.Must(t, rig.Expect(db.Unit(2).Pod().ResourceVersion == pod && podstatus.IsReady(db.Unit(2).Pod()), "the pod changed"))

	// --cancel keeps a unit that was removed by name, and --no-retry overrides a pre-teardown hook that
	// refuses.
	db.Resume("pre-teardown")
	db.Winddown("remove-unit", "db/1")
	db.AwaitMessage("db/1", "quorum would be lost")
	db.Winddown("remove-unit", "db/1", "--cancel")
	db.AwaitScale(3)
	db.Scale(2)
	db.AwaitMessage("db/2", "quorum would be lost")
	db.Winddown("resolved", "db/2", "--no-retry")
	db.AwaitScale(2)
	rig.Equal(t, "removed", db.Journal().Of("remove", rig.Succeeded).Pods(), "db-2")
}

func TestPreTeardownDoesNotHoldAUnitThatNeverStarted(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.StartWithoutWaiting(t, rig.Replicas(2), rig.PreTeardown("false"),
		func(a *rig.App) { a.StatefulSet.Spec.Template.Spec.NodeSelector = map[string]string{"no": "where"} })
	db.AwaitMessage("Unschedulable")
	db.Winddown("remove-unit", "db/0", "--wait", "--timeout=3m")
	db.Winddown("remove-unit", "db", "--num-units=1", "--wait", "--timeout=3m")
	rig.Equal(t, "what ran", db.Journal().Pods())
	rig.Must(t, rig.Contains(db.Winddown("show-status-log", "db/1").Stdout, "having never started"))
}

func TestUnitStrandedAboveAGapIsShownItsWayOut(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.OrderedReady, rig.Hold("db-2.remove"))
	db.Scale(1)
	db.Unit(2).AwaitHook("remove", 1)
	db.Unit(1).AllowSkippedHooks()
	db.Winddown("remove-unit", "db/1", "--force", "--no-wait", "--wait", "--timeout=3m")
	db.Unit(2).DeletePod()
	db.AwaitMessage("creates no pod above db-1", "raise the scale")

	removal := db.StartInBackground("remove-application", "db", "--wait")
	db.AwaitMessage(`"winddown remove-unit db/2 --force"`)
	if message := db.StoredApplication().Message(); strings.Contains(message, "raise the scale") {
		t.Errorf("an application that is being removed cannot grow, yet status says %q", message)
	}
	db.Unit(2).AllowSkippedHooks()
	db.Winddown("remove-unit", "db/2", "--force", "--no-wait")
	removal.AwaitOutput("db: removed")
	db.Unit(0).RequireHooks(rig.SetupHooks, rig.TeardownHooks)
}
