//go:build simulation

package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// This file has the workload's images, and what a user does with them.

// Each of these images is bad in its own way. Any other works.
const (
	// missingImage cannot be pulled, so neither the workload nor the agent starts.
	missingImage = "db:missing"
	// crashingImage has a workload that keeps exiting. The agent runs.
	crashingImage = "db:crashing"
	// unreadyImage has a workload that runs, and never passes its own readiness probe.
	unreadyImage = "db:unready"
	// unhealthyImage has a workload that is ready, and whose post-restart always fails.
	unhealthyImage = "db:unhealthy"
)

var (
	badImages = []string{missingImage, crashingImage, unreadyImage, unhealthyImage}
	images    = append([]string{"db:0", "db:1", "db:2", "db:3", "db:4"}, badImages...)
)

func imageOf(pod *corev1.PodSpec) string { return pod.Containers[0].Image }

func (c *cluster) isOutdated(pod *corev1.Pod) bool {
	return pod.Labels[appsv1.StatefulSetRevisionLabel] != templateRevision(c.set)
}

// changeImage starts a rollout. It waits for the adoption, so that every bad pod has winddown's containers.
func (sim *simulator) changeImage(n int) string {
	if sim.app == nil || sim.isRestoring() || !hasInitContainer(sim.set) {
		return noEffect
	}
	return sim.setImage(images[n%len(images)])
}

// revertImage undoes a rollout, by going back to the image of the lowest pod.
func (sim *simulator) revertImage(int) string {
	if sim.app == nil || sim.isRestoring() || !hasInitContainer(sim.set) || sim.pods[sim.firstOrdinal()] == nil {
		return noEffect
	}
	return sim.setImage(imageOf(&sim.pods[sim.firstOrdinal()].Spec))
}

// setImage changes the workload's image, and the agent's, which is the same.
func (sim *simulator) setImage(image string) string {
	sim.editStatefulSet(func(spec *appsv1.StatefulSetSpec) {
		spec.Template = *spec.Template.DeepCopy()
		for i := range spec.Template.Spec.Containers {
			spec.Template.Spec.Containers[i].Image = image
		}
	})
	return fmt.Sprint("a user sets the image to ", image)
}

// runsBadVersion reports whether a pod still has a bad image, or may come back with one, or a unit still has hooks that
// always fail.
func (c *cluster) runsBadVersion() bool {
	return slices.ContainsFunc(nonNil(c.pods), hasBadImage) || slices.ContainsFunc(nonNil(c.units), func(u *state.Unit) bool {
		template := c.podTemplates[u.Spec.PodRevision]
		return template != nil && slices.Contains(badImages, imageOf(&template.Spec)) || hookSets[u.Spec.Hooks.Revision].failing != ""
	})
}

func hasBadImage(pod *corev1.Pod) bool { return slices.Contains(badImages, imageOf(&pod.Spec)) }

// replaceStuckPods does what a user must, about the bad pods that a fixed template has not replaced. The documentation
// of StatefulSets says to delete them. Where restarts are gated, winddown must replace a pod that does not run, and
// "winddown restart" must replace one that runs and is unready. The other cases are the limits of that.
func (sim *simulator) replaceStuckPods() {
	for o, pod := range sim.pods {
		if pod == nil || podstatus.IsReady(pod) || !hasBadImage(pod) {
			continue
		}
		runs := imageOf(&pod.Spec) == unreadyImage
		isBeyondReplicas := sim.isHolding() && o >= sim.replicasEnd()
		switch {
		case isBeyondReplicas && sim.isKeptBeyondReplicas(o, runs):
			sim.trace(sim.scaleTo(o + 1 - sim.firstOrdinal()))
		case isBeyondReplicas && !runs && sim.leaving[o] && sim.app.Spec.Hooks.RefreshDying == "":
			sim.trace("an operator sets refreshDying to OnFailure")
			sim.editApplication(func(app *state.Application) { app.Spec.Hooks.RefreshDying = state.RefreshOnFailure })
		case !sim.isGated(o), sim.excuse(sim.needsDeletionByHand(o, runs), badPodDeletedByHand):
			sim.trace("an operator deletes pod " + pod.Name + ", which has a bad image")
			sim.terminatePod(o)
		case isBeyondReplicas:
			// A restart would bring it back from the same template, and keep the other units from their turn.
		case runs && (sim.units[o].Spec.RestartRequest == nil || sim.units[o].Spec.RestartRequest.Pod != pod.UID):
			sim.trace(sim.restartUnits(o))
		}
	}
}

// isKeptBeyondReplicas reports whether minScale or a suspension keeps the unit, or it cannot leave until it is ready again
// after a suspension. Beyond the replicas, its pod always comes back from the old template.
func (sim *simulator) isKeptBeyondReplicas(o int, runs bool) bool {
	unit := sim.units[o]
	minScale := int(sim.app.Spec.Teardown.MinScale)
	isKept := sim.isSuspended() || o < sim.firstOrdinal()+minScale || len(nonNil(sim.units)) <= minScale
	return unit != nil && unit.Spec.Life == state.Alive && (isKept || runs && unit.Spec.Stopped)
}

// needsDeletionByHand reports whether winddown cannot replace the bad pod of a gated unit.
func (sim *simulator) needsDeletionByHand(o int, runs bool) bool {
	if !runs {
		return sim.isRolloutPaused()
	}
	// A restart waits for that of another unit, and for a teardown. This pod may keep that unit from getting a pod.
	awaitsPeers := sim.hasPeers && sim.app.Spec.Teardown.WaitForPeers && slices.ContainsFunc(nonNil(sim.units), (*state.Unit).Finished)
	blocksPodAbove := sim.set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && slices.ContainsFunc(sim.units[o+1:], func(u *state.Unit) bool {
		return u != nil && sim.pods[u.Spec.Ordinal] == nil && (awaitsPeers || u.Spec.Life != state.Alive || u.Spec.Restart != nil || u.Status.Restart != nil)
	})
	// A unit is replaced only while there are others, all of them are ready, and none is stopped or in a restart. It is
	// not restarted until then.
	isOtherInRestart := slices.ContainsFunc(nonNil(sim.units), func(u *state.Unit) bool { return u != sim.units[o] && u.Spec.Restart != nil })
	awaitsReplacement := sim.drains[o] != nil && sim.app.Spec.Restarts.OnEviction == state.ReplaceOnEviction
	return blocksPodAbove || awaitsReplacement && (sim.countUnreadyPods() > 1 || len(nonNil(sim.units)) == 1 || sim.units[o].Spec.Stopped || isOtherInRestart)
}

// isRolloutPaused reports whether Hold pauses a rollout, because a unit has to leave or is beyond the replicas.
func (c *cluster) isRolloutPaused() bool {
	isBeyondReplicas := func(u *state.Unit) bool { return int(u.Spec.Ordinal) >= c.replicasEnd() }
	return c.isHolding() && (c.app.Status.Roster.Departing != "" || slices.ContainsFunc(nonNil(c.units), isBeyondReplicas))
}

func (c *cluster) countUnreadyPods() (count int) {
	for o, unit := range c.units {
		if unit != nil && !podstatus.IsReady(c.pods[o]) {
			count++
		}
	}
	return count
}
