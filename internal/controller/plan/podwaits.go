package plan

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/internal/plaintext"
	"winddown.dev/winddown/state"
)

// These are the waits for Kubernetes to create, start, replace or delete a pod.

// missingPodWait returns the wait for the StatefulSet to create the pod at the ordinal.
func (s *Snapshot) missingPodWait(o state.Ordinal) wait {
	name := o.PodName(s.Key.Name)
	if lower, blocked := s.unreadyBelow(o); blocked {
		w := newWait(state.WaitPodMissing, "pod %s does not exist%s", name, s.describeOrderingBlock(o)).withDetails("ordered", lower)
		if s.Units[lower] == nil && s.podBlockedInInit(lower) != nil {
			return w.stallsAfter(time.Minute, state.PodStuckReason, "%s waits in init, and has no unit", lower.PodName(s.Key.Name))
		}
		return w
	}
	if refusal := s.Preflight.PodRefusal; refusal != "" {
		return newWait(state.WaitPodMissing, "pod %s cannot be created: %s", name, refusal).
			withDetails("refused", refusal).
			stallsAfter(refusalTimeout, state.PodStuckReason, "the StatefulSet tries again by itself once that is fixed")
	}
	w := newWait(state.WaitPodMissing, `pod %s does not exist (if that lasts, "kubectl describe statefulset" says why)`, name)
	w.progress = fmt.Sprint(len(s.Pods))
	timeout := 2 * time.Minute
	if s.Set != nil {
		// An OrderedReady StatefulSet waits this long after the pod below has become ready.
		timeout += time.Duration(s.Set.Spec.MinReadySeconds) * time.Second
	}
	return w.stallsAfter(timeout, state.PodStuckReason, "a quota or an admission policy may refuse it")
}

// unreadyBelow returns the lowest unready ordinal below o, if the StatefulSet is OrderedReady. Such a
// StatefulSet creates no pod above it.
func (s *Snapshot) unreadyBelow(o state.Ordinal) (lower state.Ordinal, blocked bool) {
	if unit := s.Units[o]; s.isHolding() && s.isBeyondReplicas(o) && (unit == nil || !unit.Spec.Stopped) {
		return 0, false // winddown creates that pod.
	}
	for lower = s.firstOrdinal(); lower < o && s.Set != nil && s.isOrdered(); lower++ {
		if !podstatus.IsReady(s.Pods[lower]) {
			return lower, true
		}
	}
	return 0, false
}

// unitThatBlocksPodOf returns the lower unit that must be ready, or gone, before this one's missing pod is created, or nil.
func (s *Snapshot) unitThatBlocksPodOf(u *state.Unit) *state.Unit {
	if lower, blocked := s.unreadyBelow(u.Spec.Ordinal); blocked && s.Pods[u.Spec.Ordinal] == nil {
		return s.Units[lower]
	}
	return nil
}

// describeOrderingBlock returns the end of a message about a missing pod, if unreadyBelow explains it, and
// otherwise "".
func (s *Snapshot) describeOrderingBlock(o state.Ordinal) string {
	if lower, blocked := s.unreadyBelow(o); blocked {
		return fmt.Sprintf(", and an OrderedReady StatefulSet creates no pod above %s until that is ready", lower.PodName(s.Key.Name))
	}
	return ""
}

// terminationWait adds a timeout and advice to a wait for a pod that is terminating.
func terminationWait(w wait, pod *corev1.Pod) wait {
	timeout := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0))*time.Second + time.Minute
	w = w.withDetails(pod.Spec.NodeName)
	w.progress = string(pod.UID)
	if len(pod.Finalizers) > 0 {
		return w.stallsAfter(timeout, state.HeldByFinalizerReason, "it is held by the finalizers %q: remove them, if the cleanup that they wait for is done", pod.Finalizers)
	}
	return w.stallsAfter(timeout, state.PodStuckReason, `its grace period is over, and node %q has not confirmed that it has stopped: `+
		`bring the node back, or make sure that it is down and delete the Node`, pod.Spec.NodeName)
}

// podProblem returns what keeps the pod from running. It detects a crash loop even while the container is
// briefly up.
func (s *Snapshot) podProblem(pod *corev1.Pod) podstatus.Problem {
	return cmp.Or(podstatus.CrashLoop(pod, s.Now, podstatus.StableAfter), podstatus.CurrentProblem(pod))
}

// podProblemWait returns the wait for a pod that has a podProblem.
func (s *Snapshot) podProblemWait(pod *corev1.Pod) wait {
	problem := s.podProblem(pod)
	w := newWait(state.WaitPodCannotRun, "pod %s cannot run (%s)", pod.Name, problem).withDetails(problem.Reason, problem.Container)
	timeout := 2 * time.Minute
	if s.Set != nil && s.isOutdated(pod) {
		w.text += ", and was created from an old template: " + s.outdatedPodAdvice(pod)
		w = w.withDetails("outdated")
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse && condition.Message != "" {
			schedulerMessage := plaintext.Clip(strings.TrimSuffix(condition.Message, "."), 300)
			w.text += ": " + schedulerMessage
			w = w.withDetails(schedulerMessage)
			timeout = 5 * time.Minute // An autoscaler may be adding a node.
			if s.Set != nil && s.Set.Spec.Template.Spec.HostNetwork && strings.Contains(condition.Message, "free ports") {
				w.text += "; " + s.portAdvice()
				w = w.withDetails(s.agentPort())
			}
		}
	}
	if advice := localVolumeAdvice(pod); advice != "" {
		w.text += "; " + advice
	}
	if problem.IsPullOf(layout.InitContainer) && (s.Set == nil || !s.isOutdated(pod)) {
		w.text += "; " + pullAdvice(pod)
		w = w.withDetails(podtemplate.AgentPullSecrets(pod))
	}
	if problem.Reason == podstatus.CrashLoopBackOff && problem.Container != layout.AgentContainer && !podstatus.BeforeAdmission(pod) {
		w.text += "; " + s.portAdvice()
		w = w.withDetails(s.agentPort())
	}
	return w.stallsAfter(timeout, state.PodStuckReason, `see "kubectl describe pod %s"`, pod.Name)
}

// outdatedPodAdvice says how to replace a pod with one from the latest template. Beyond the replicas, deleting it would
// bring it back from the template that it has.
func (s *Snapshot) outdatedPodAdvice(pod *corev1.Pod) string {
	_, o, _ := state.SplitPodName(pod.Name)
	switch unit := s.Units[o]; {
	case unit == nil || !s.isHolding() || !s.isBeyondReplicas(o):
		return "delete it"
	case isDying(unit):
		return "set spec.hooks.refreshDying to OnFailure, so that it restarts from the latest one"
	default:
		return fmt.Sprintf("raise the scale to %d, and then delete it", s.replicasToReach(o))
	}
}

func (s *Snapshot) agentPort() int32 {
	if s.Set == nil || s.App == nil {
		return layout.ProbePort
	}
	return layout.AgentPort(&s.Set.Spec.Template.Spec, s.App.Spec.Hooks.Port)
}

func (s *Snapshot) portAdvice() string {
	return fmt.Sprintf(`if something else needs the agent's port, %d, choose another with spec.hooks.port or "winddown adopt --agent-port"`,
		s.agentPort())
}

// startWait returns the wait for a pod that has not been admitted as its unit.
func startWait(pod *corev1.Pod) wait {
	w := newWait(state.WaitPodStarting, "pod %s is starting", pod.Name)
	w.progress = string(pod.UID)
	switch {
	case !podstatus.BeforeAdmission(pod):
		return w.stallsAfter(time.Minute, state.PodStuckReason, "its Unit has admitted another pod, so this one runs no hooks: delete the pod")
	case podstatus.IsRunning(pod, layout.InitContainer):
		w.progress += " in init"
		return w.stallsAfter(45*time.Second, state.PodStuckReason, `%s cannot reach the API server, or is refused by it: see "kubectl logs %s -c %[1]s"; `+
			`a NetworkPolicy must allow that traffic, and a mesh must start its proxy first or leave that traffic alone`, layout.InitContainer, pod.Name)
	default:
		return w.stallsAfter(5*time.Minute, state.PodStuckReason, `its volumes or its image may be missing: see "kubectl describe pod %s"`, pod.Name)
	}
}
