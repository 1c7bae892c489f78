package rig

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// kubeletDelay is how long after a unit turns dying the kubelet may still publish the result of an earlier probe. It is
// the default drain delay, which the tests do without.
const kubeletDelay = 5 * time.Second

// checkReadiness checks guarantee 4 at a change of a pod, once the teardown hooks have begun.
//
// The kubelet sets a pod's readiness both when a probe's result changes and when it syncs the pod. A sync that has read
// the old result can write it after the new one, and the next sync corrects that. Only a pod that ran while its unit was
// alive has such a result.
func (a *audit) checkReadiness(previous, pod *corev1.Pod, unit *state.Unit) {
	if unit.Status.Stage != state.StageTeardown || podstatus.IsReady(previous) || !podstatus.IsReady(pod) {
		return
	}
	readyAt := podstatus.Condition(pod, corev1.PodReady).LastTransitionTime
	isOldResult := a.ranWhileAlive[pod.UID] && readyAt.Sub(unit.Spec.Teardown.Since.Time) < kubeletDelay
	a.require(4, isOldResult, "pod %s turned ready during its teardown", pod.Name)
}
