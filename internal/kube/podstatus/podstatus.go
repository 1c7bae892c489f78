// Package podstatus interprets what the kubelet and the scheduler have reported in a pod's status.
// It does no I/O. The controller and the CLI use it.
package podstatus

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/layout"
)

// IsReady reports whether the pod exists, is not being deleted, and passes its probes.
func IsReady(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Condition returns the pod's condition of that type, or the zero value.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// BeforeAdmission reports whether the pod has winddown's init container and, as far as the
// kubelet has reported, has never got past it. Such a pod has not run its workload.
func BeforeAdmission(pod *corev1.Pod) bool {
	passed := slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == layout.InitContainer && c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
	})
	ran := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.ContainerID != "" })
	return layout.HasInitContainer(&pod.Spec) && !passed && !ran
}

// AgentReady reports whether the kubelet has reported the agent's container ready.
func AgentReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == layout.AgentContainer && c.Ready
	})
}

// HookContainer returns the name of the container in which the pod runs its hooks now.
func HookContainer(pod *corev1.Pod) string {
	if IsRunning(pod, layout.SetupContainer) {
		return layout.SetupContainer
	}
	return layout.AgentContainer
}

// IsAgentRunning reports whether the container in which the pod runs its hooks is running.
func IsAgentRunning(pod *corev1.Pod) bool { return IsRunning(pod, HookContainer(pod)) }

// IsRunning reports whether the named container or init container is running.
func IsRunning(pod *corev1.Pod, name string) bool {
	isMatch := func(c corev1.ContainerStatus) bool { return c.Name == name && c.State.Running != nil }
	return slices.ContainsFunc(pod.Status.ContainerStatuses, isMatch) || slices.ContainsFunc(pod.Status.InitContainerStatuses, isMatch)
}
