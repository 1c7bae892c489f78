//go:build e2e

package tests

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/tests/internal/fakekubelet"
	"winddown.dev/winddown/tests/internal/rig"
)

// requestsPerSample multiplies the samples of a figure that is a single request.
const requestsPerSample = 10

// The baseline is a pod whose name has no ordinal, about which the API server does not ask winddown.
func TestMeasureEvictingAnUnmanagedPod(t *testing.T) {
	requireSamples(t)
	db := cluster.Start(t, rig.WithoutAudit, rig.Replicas(0))
	pods := db.Kube.CoreV1().Pods(db.Namespace)
	var took [2]durations
	for n := range *samples * requestsPerSample {
		for i, name := range []string{fmt.Sprintf("web-%dx", n), fmt.Sprintf("web-%d", n)} {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
				SchedulerName: fakekubelet.SchedulerName, Containers: []corev1.Container{{Name: "web", Image: rig.Busybox}},
			}}
			rig.Await(t, func() error {
				_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
				return err
			})
			took[i] = append(took[i], timeRequest(t, func() error { return pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: pod.ObjectMeta}) }))
		}
	}
	logComparison(t, "evicting a pod that winddown does not manage", took[1], took[0], 1.5)
}

// emptyGuard is a policy that matches nothing. Like the scaling guard, it is evaluated for each Application of a namespace,
// so it shows the least that this can cost.
const emptyGuard = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: empty-guard}
spec:
  paramKind: {apiVersion: winddown.dev/v1alpha1, kind: Application}
  matchConstraints:
    namespaceSelector: {matchLabels: {empty-guard: "true"}}
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [statefulsets]}]
  matchConditions: [{name: never, expression: "false"}]
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: empty-guard}
spec:
  policyName: empty-guard
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
`

func TestMeasureAWriteToAStatefulSet(t *testing.T) {
	requireSamples(t)
	var namespaces [3]*rig.App
	for i, applications := range []int{2, 200, 200} {
		namespaces[i] = prepareFleetNamespace(t)
		for n := range applications {
			addApplication(namespaces[i], fmt.Sprint("db", n))
		}
	}
	doubled := namespaces[2]
	doubled.Kubectl("", "label", "namespace", doubled.Namespace, "empty-guard=true")
	doubled.Kubectl(emptyGuard, "apply", "--filename=-")
	defer doubled.Kubectl(emptyGuard, "delete", "--filename=-")
	for _, in := range namespaces {
		in.AwaitNoWrites(3 * time.Second)
	}
	var took [3]durations
	for range *samples * requestsPerSample {
		for i, in := range namespaces {
			took[i] = append(took[i], annotate(t, in.Kube.AppsV1().StatefulSets(in.Namespace).Patch, "db0"))
		}
	}
	logComparison(t, "a write to a StatefulSet among 200 Applications, against 2", took[1], took[0], 1.2)
	t.Logf("among 200, with a second policy that matches nothing: %v", took[2])
}
