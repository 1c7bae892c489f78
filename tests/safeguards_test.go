//go:build e2e

package tests

import (
	"fmt"
	"os"
	"testing"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/tests/internal/rig"
)

// These tests check that winddown needs evidence before it skips a hook or lets a volume be deleted.

// hooksInAFolder takes the hooks from a path in the pod, as if they were in its image, instead of from a
// ConfigMap.
func hooksInAFolder(t *testing.T) rig.Option {
	return func(a *rig.App) {
		a.Application.Spec.Hooks = state.HooksSpec{Path: "/test/hooks"}
		rig.Must(t, os.Mkdir(a.Path("hooks"), 0o755))
		for name, script := range a.Hooks {
			rig.Must(t, os.WriteFile(a.Path("hooks", name), []byte(script), 0o755))
		}
	}
}

func TestTeardownWaitsForAHookThatHasGone(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(2), rig.Hold("remove"), withDeleteStorage, rig.Batch(1), hooksInAFolder(t))
	loseHook := func(unit rig.Unit) {
		unit.AwaitHook("remove", 1)
		rig.Must(t, os.Rename(db.Path("hooks", "remove"), db.Path("remove")))
		unit.DeletePod()
		db.AwaitStalled(`hook "remove" is missing`, "--no-retry")
		rig.Must(t, rig.Expect(unit.Stored().Spec.Life == state.Dying, "%s did not wait", unit.Name))
	}
	db.Scale(0)
	loseHook(db.Unit(1))
	db.Hold("db-0.remove")
	db.Resume("remove")
	rig.Must(t, os.Rename(db.Path("remove"), db.Path("hooks", "remove")))

	loseHook(db.Unit(0))
	db.Unit(0).AllowSkippedHooks()
	db.Winddown("resolved", "db/0", "--no-retry", "--yes")
	db.AwaitScale(0)
	rig.Equal(t, "who was torn down", removedPods(db), "db-1")
	rig.Equal(t, "what db/0 skipped", list(fmt.Sprint(db.Unit(0).Records()[0].Skipped)), "[remove]")
	rig.Equal(t, "claims", claimNames(db), "data-db-0")
}

func TestMisspeltHookBlocksTheTeardown(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(1), func(a *rig.App) { a.Hooks = map[string]string{"remvoe": rig.HookScript} })
	db.Scale(0)
	db.AwaitStalled("db/0 will not be torn down", `"remvoe"`, `"remove"`)
	db.Unit(0).AwaitReadiness(true)

	db.Hooks = map[string]string{"remove": rig.HookScript}
	db.UpdateHooks()
	db.AwaitScale(0)
	rig.Equal(t, "who was torn down", removedPods(db), "db-0")
}

func TestUnitLeavesWithNoHookOnlyIfThatIsAllowed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(1), func(a *rig.App) {
		a.Hooks = map[string]string{"stop": rig.HookScript}
		a.Application.Spec.Teardown.RequireHook = true
	})
	db.Scale(0)
	db.AwaitStalled("db/0 will not be torn down", "requireHook")

	db.Kubectl("", "patch", "wdapp/db", "--type=merge", `--patch={"spec":{"teardown":{"requireHook":false}}}`)
	db.AwaitScale(0)
	db.AwaitWarning("NoTeardownHook", "db/0 has left without any teardown hook")
	rig.Must(t, rig.Expect(db.Unit(0).Records()[0].NoTeardownHook, "the Departure does not record that there was no teardown hook"))
}

func TestWorkloadThatStartsAgainAfterItsTeardownIsReported(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Hold("db-1.remove"), rig.Script("remove", `[ $POD = db-1 ] || touch /data/removed`),
		rig.Script(rig.Workload, `until rm /data/removed 2>/dev/null; do sleep 0.2; done; exit 0`))
	waiting := db.StartInBackground("scale-application", "db", "1", "--wait")
	db.Unit(2).AwaitHook(rig.Workload, 2)
	db.AwaitWarning("WorkloadRestarted", `db/2: container "db" started again`)
	db.Resume("db-1.remove")
	waiting.AwaitOutput("db: 1 unit", `warning: db/2: container "db" started again`)
	rig.Equal(t, "restarted in db/2", db.Unit(2).Records()[0].RestartedContainers, "db")
	rig.Equal(t, "restarted in db/1", db.Unit(1).Records()[0].RestartedContainers)
}

const deleteWhenScaled = `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`

func TestDeleteWhenScaledIsDeniedAsSoonAsHoldIsAskedFor(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(2), rig.Hold("remove"))
	// Hold does not come into effect during a teardown.
	db.Scale(1)
	db.Unit(1).AwaitHook("remove", 1)
	tryPolicy := func() string {
		return db.TryKubectl("", "patch", "statefulset/db", "--dry-run=server", "--patch="+deleteWhenScaled).String()
	}
	rig.Must(t, rig.Contains(tryPolicy(), "exit code 0"))
	db.Kubectl("", "patch", "wdapp/db", "--type=merge", `--patch={"spec":{"directScaling":"Hold"}}`)
	rig.Await(t, func() error { return rig.Contains(tryPolicy(), "exit code 1", "would delete the volumes") })
	rig.Must(t, rig.Expect(!db.StoredApplication().Status.Holding, "Hold is already in effect"))
	db.Resume("remove")
	db.AwaitScale(1)
}

func TestDeleteWhenScaledIsDeniedUntilHoldHasEnded(t *testing.T) {
	skipIfShort(t)
	db := cluster.Start(t, rig.Replicas(1))
	db.Kubectl("", "patch", "wdapp/db", "--type=merge", `--patch={"spec":{"directScaling":"Hold"}}`)
	rig.Await(t, func() error { return rig.Expect(db.StoredApplication().Status.Holding, "Hold is not in effect") })
	tryDryRun := func(patch string) string {
		return db.TryKubectl("", "patch", "statefulset/db", "--dry-run=server", "--patch="+patch).String()
	}

	resume := cluster.PauseControllers(t)
	db.Kubectl("", "patch", "wdapp/db", "--type=merge", `--patch={"spec":{"directScaling":"Refuse"}}`)
	// This denial shows that the admission policy has seen the change.
	rig.Await(t, func() error { return rig.Contains(tryDryRun(`{"spec":{"replicas":0}}`), "exit code 1") })
	rig.Must(t, rig.Contains(tryDryRun(deleteWhenScaled), "exit code 1", "would delete the volumes"))
	resume()
	rig.Await(t, func() error { return rig.Contains(tryDryRun(deleteWhenScaled), "exit code 0") })
}

func TestForcedUnitKeepsItsVolumeWhateverTheRetentionPolicy(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(2), rig.Hold("remove"))
	db.Scale(1)
	db.Unit(1).AwaitHook("remove", 1)
	db.PatchStatefulSet(deleteWhenScaled)
	db.AwaitStalled("whenScaled: Delete")

	// The finalizer keeps the pod terminating, which is when the retention policy would take effect.
	db.Kubectl("", "patch", "pod/db-1", `--patch={"metadata":{"finalizers":["example.com/hold"]}}`)
	db.Unit(1).AllowSkippedHooks()
	db.Winddown("remove-unit", "db/1", "--force", "--no-wait")
	rig.Await(t, func() error { return rig.Expect(db.Replicas() == 1, "the replicas have not been lowered") })
	again := db.TryKubectl("", "patch", "statefulset/db", "--patch="+deleteWhenScaled)
	db.Kubectl("", "patch", "pod/db-1", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	rig.Await(t, func() error { return rig.Expect(db.Unit(1).Stored() == nil, "db/1 is still there") })

	owners := db.TryKubectl("", "get", "pvc/data-db-1", "--output=jsonpath={.metadata.name}{.metadata.ownerReferences}{.metadata.deletionTimestamp}")
	rig.Equal(t, "the claim, and any owner or deletion timestamp", list(owners.Stdout), "data-db-1")
	rig.Must(t, rig.Contains(again.String(), "exit code 1", "would delete the volumes"))
	db.AwaitWarning("RetentionPolicyReset", "back to Retain")
}
