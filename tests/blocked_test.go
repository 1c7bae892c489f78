//go:build e2e

package tests

import (
	"fmt"
	"testing"
	"time"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/tests/internal/rig"
)

// In these tests, something outside winddown refuses its requests, or never answers them.

const denyPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [%[2]s]
  validations: [{expression: "%[3]s", reason: Forbidden, message: the cluster's rules forbid it}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

// denyRequests makes the API server refuse the requests, in the application's namespace, that match the rule
// and fail the CEL expression. It waits until a dry run of the kubectl command trial is refused. The returned
// function deletes the policy.
func denyRequests(t *testing.T, db *rig.App, rule, expression string, trial ...string) (allow func()) {
	t.Helper()
	policy := fmt.Sprintf(denyPolicy, db.Namespace, rule, expression)
	db.Kubectl(policy, "apply", "--filename=-")
	allow = func() { db.Kubectl(policy, "delete", "--filename=-", "--ignore-not-found") }
	t.Cleanup(allow)
	rig.Await(t, func() error {
		return rig.Contains(db.TryKubectl("", append(trial, "--dry-run=server")...).Stderr, "rules forbid it")
	})
	return allow
}

func TestRefusedDeletionOfAClaimStallsNothingElse(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(2), withDeleteStorage)
	allow := denyRequests(t, db, `{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [persistentvolumeclaims]}`, "false", "delete", "pvc/data-db-1")
	db.Scale(1)
	db.AwaitStalled("cannot delete volume claim data-db-1", "the cluster's rules forbid it", "Retain")

	db.Scale(3)
	db.Unit(2).AwaitReadiness(true)
	db.AwaitStalled("cannot delete volume claim data-db-1")
	allow()
	db.AwaitScale(3)
}

func TestLeadershipLeavesAUnitWhosePodCannotBeCreated(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(2), rig.WithHook("leader-elected", "true"))
	db.Unit(0).AwaitHook("leader-elected", 1)
	db.Kubectl("", words("create quota pods --hard=pods=1")...)
	rig.Await(t, func() error {
		return rig.Contains(db.Kubectl("", "get", "quota/pods", "--output=jsonpath={.status.used.pods}"), "2")
	})
	db.Unit(0).DeletePod()
	db.Unit(1).AwaitHook("leader-elected", 1)
	db.AwaitStalled("pod db-0 cannot be created", "exceeded quota")
}

func TestHalfMarkedBatchIsNeverWidened(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(4), rig.Hold("remove"))
	allow := denyRequests(t, db, `{apiGroups: [winddown.dev], apiVersions: [v1alpha1], operations: [UPDATE], resources: [units], resourceNames: [db-2]}`,
		"!has(object.spec.teardown)", "patch", "wdunit/db-2", "--type=merge", `--patch={"spec":{"teardown":{"reason":"scale-down","since":"2026-01-01T00:00:00.000000Z"}}}`)
	survivors := func(want state.Ordinals) {
		rig.Await(t, func() error {
			teardown := db.Unit(3).Stored().Spec.Teardown
			return rig.Expect(teardown != nil && teardown.Roster.Survivors == want, "the teardown of db/3 is %+v", teardown)
		})
	}
	db.Scale(2)
	survivors("0-1")
	db.Scale(3)
	survivors("0-2")
	allow()
	db.Unit(3).AwaitHook("remove", 1)
	db.Scale(2)
	survivors("0-1")
	rig.Throughout(t, 10*time.Second, func() error {
		return rig.Expect(db.Unit(2).Stored().Spec.Life == state.Alive, "db/2 is dying, while db/3 may be sending it data")
	})
	db.Resume("remove")
	db.AwaitScale(2)
}

func TestAgentThatIsCutOffIsNamedWithItsWayOut(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.Start(t, rig.Replicas(1))
	// The rule is in the pod's own network namespace, and leaves the kubelet's probe alone.
	firewall := func(verb string) {
		mustRun(t, "nsenter", "--target", fmt.Sprint(db.Unit(0).PID(layout.AgentContainer)), "--net",
			"iptables", verb, "OUTPUT", "-p", "tcp", "--dport", "443", "-j", "REJECT")
	}
	firewall("--append")
	db.Scale(0)
	db.AwaitStalled("waiting for db/0: draining", "cut off from the API server", "remove-unit db/0 --force")
	firewall("--delete")
	db.AwaitScale(0)
}

func TestTemplateThatIsPutBackAfterAReleaseLosesTheAgent(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	db := cluster.StartUnmanaged(t, rig.Replicas(2))
	template := db.StoredStatefulSet().Spec.Template
	adoptAndRelease(db)
	db.Kubectl("", "rollout", "undo", "statefulset/db")
	awaitRolloutWithoutAgent(t, db, 2)
	requireOriginalTemplate(t, db, template, 2)
}

func TestTemplateThatIsPutBackLosesTheAgentAfterItHasReachedEveryPod(t *testing.T) {
	skipIfShort(t)
	db := cluster.StartUnmanaged(t, rig.Replicas(1), rig.OrderedReady)
	template := db.StoredStatefulSet().Spec.Template
	adoptAndRelease(db)
	awaitRolloutWithoutAgent(t, db, 1)
	start := cluster.StopController(t)
	db.Kubectl("", "rollout", "undo", "statefulset/db")
	rig.Await(t, func() error {
		containers := db.TryKubectl("", "get", "pod", "db-0", "--output=jsonpath={.status.initContainerStatuses[*].name}")
		return rig.Contains(containers.Stdout, layout.InitContainer)
	})
	start()
	awaitRolloutWithoutAgent(t, db, 1)
	requireOriginalTemplate(t, db, template, 1)
}

// adoptAndRelease leaves a template with the agent as the previous one in the StatefulSet's history.
func adoptAndRelease(db *rig.App) {
	db.Winddown("adopt", "db", "--hooks", db.HooksDir(), "--yes", "--wait")
	db.Winddown("release", "db", "--wait")
	db.EndAudit()
}

func awaitRolloutWithoutAgent(t *testing.T, db *rig.App, replicas int32) {
	t.Helper()
	rig.Await(t, func() error {
		set := db.StoredStatefulSet()
		settled := set.Status.ObservedGeneration == set.Generation && set.Status.ReadyReplicas == replicas && set.Status.UpdatedReplicas == replicas
		return rig.Expect(settled && !layout.HasInitContainer(&set.Spec.Template.Spec), "the StatefulSet's status is %+v", set.Status)
	})
}
