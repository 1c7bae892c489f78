package plan

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// releaseWait returns what keeps a release from ending, once no unit is being torn down.
func (s *Snapshot) releaseWait() wait {
	waitForRestart := func(reason state.WaitReason, o state.Ordinal) wait {
		w := newWait(reason, "waiting for pod %s to restart without the agent", o.PodName(s.Key.Name))
		return w.forUnit(o.UnitName(s.Key.Name)).withDetails("remove-agent")
	}
	pods := s.podsWithAgent()
	for _, o := range pods {
		if pod := s.Pods[o]; pod.DeletionTimestamp != nil {
			w := waitForRestart(state.WaitPodDeletion, o)
			if s.Set == nil {
				w.text = fmt.Sprintf("waiting for pod %s to stop", pod.Name)
			}
			return terminationWait(w, pod)
		}
	}
	everyPod := newWait(state.WaitRollout, "waiting until no pod has the agent")
	switch {
	case s.Set == nil && len(pods) > 0:
		return everyPod.stallsAfter(time.Minute, state.RolloutStuckReason,
			"there is no StatefulSet to replace them: create it again, or delete the pods")
	case s.Set == nil:
		return everyPod
	case len(pods) == 0:
		return everyPod.stallsAfter(5*time.Minute, state.RolloutStuckReason,
			`the rollout has not ended: see "kubectl describe statefulset %s"`, s.Key.Name)
	default:
		highest := pods[len(pods)-1]
		return s.rolloutWait(highest, waitForRestart(state.WaitRollout, highest))
	}
}

// upgradeWait returns the wait for the highest pod that has an old agent, if there is one.
func (s *Snapshot) upgradeWait() (w wait, upgrading bool) {
	for _, o := range slices.Backward(s.podOrdinals()) {
		if s.Set != nil && s.hasOldAgent(o) {
			w = newWait(state.WaitRollout, "waiting for pod %s to restart with the new agent", o.PodName(s.Key.Name))
			return s.rolloutWait(o, w.withDetails("upgrade-agent")), true
		}
	}
	return w, false
}

// templateWait returns the wait for the highest pod that the Application's spec or hooks have not reached,
// because they are part of the pod template. Under Hold, or if restarts are gated, it waits for any rollout, since
// winddown paces that.
func (s *Snapshot) templateWait() wait {
	template := &s.Set.Spec.Template
	waitsForAnyRollout := s.isHolding() || s.Hooks.Source.Path != ""
	for _, unit := range s.unitsWhere(isAlive) {
		o, pod := unit.Spec.Ordinal, s.Pods[unit.Spec.Ordinal]
		if pod == nil || s.isSpecObserved() && !s.isOutdated(pod) {
			continue
		}
		hasOldSidecar := !podtemplate.HasSameSidecar(pod, template)
		isDue := s.rolloutReaches(o) && (hasOldSidecar || waitsForAnyRollout || s.isGatedUnit(unit))
		// A partition or OnDelete keeps a pod on an old template on purpose. That counts only if it holds back the spec.
		if isDue || hasOldSidecar && podtemplate.HasOldSettings(pod, template, s.App.Spec) {
			return s.rolloutWait(o, newWait(state.WaitRollout, "waiting for pod %s to restart from the new pod template", pod.Name))
		}
	}
	return wait{}
}

// rolloutWait completes a wait for the pod at the ordinal to be replaced. If the StatefulSet will not replace
// it by itself, it adds the cause and a timeout.
func (s *Snapshot) rolloutWait(o state.Ordinal, w wait) wait {
	w = w.forUnit(o.UnitName(s.Key.Name))
	needsPerson := func(cause string, timeout time.Duration, format string, args ...any) wait {
		w.text += fmt.Sprintf(format, args...)
		return w.withDetails(cause, args).stallsAfter(timeout, state.RolloutStuckReason, "the StatefulSet will not do that by itself")
	}
	if s.Set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		// The clock restarts whenever someone deletes another of the outdated pods.
		w.progress = fmt.Sprint(s.Set.Status.UpdatedReplicas)
		remedy := "delete the pod"
		if unit := s.Units[o]; unit != nil && s.isGatedUnit(unit) {
			remedy = fmt.Sprintf(`run "winddown restart %s"`, s.Key.Name)
		}
		return needsPerson("on-delete", 2*time.Minute, ", and the update strategy is OnDelete: %s", remedy)
	}
	if s.replicasToReach(o) <= s.partition() {
		w.progress = fmt.Sprint(s.Set.Status.UpdatedReplicas)
		return needsPerson("partition", 2*time.Minute, ", and it is below the rollout's partition of %d: lower the partition", s.partition())
	}
	for _, other := range slices.Backward(s.podOrdinals()) {
		switch pod := s.Pods[other]; {
		case podstatus.IsReady(pod), pod.DeletionTimestamp != nil, !s.rolloutNeedsReady(other, o) && (other != o || !s.isOrdered()):
			// This pod does not block the rollout.
		case s.isOutdated(pod):
			// Kubernetes does not replace such a pod, though the new template may fix it.
			return needsPerson("unready-outdated", 5*time.Minute, ", and the rollout waits for %s, which is unready and was created from an old template: if that lasts, delete it", pod.Name)
		case s.Units[other] == nil && !s.isWanted(other) && s.countUnits(func(u *state.Unit) bool { return u.Spec.Ordinal > other }) > 0:
			// The pod will never be ready, and the replicas cannot be lowered past the units above it.
			return needsPerson("no-unit", time.Minute, ", and the rollout cannot pass %s, which has no unit: raise the scale to include it", pod.Name)
		case s.Units[other] != nil && isDying(s.Units[other]) && s.Units[o] != nil && isDying(s.Units[o]):
			return needsPerson("both-dying", time.Minute, ", and the rollout cannot pass %s, which is dying too: delete %s", pod.Name, o.PodName(s.Key.Name))
		default:
			w.text += fmt.Sprintf(", and the rollout waits for %s to be ready", pod.Name)
			return w.withDetails("unready", pod.Name)
		}
	}
	return w
}
