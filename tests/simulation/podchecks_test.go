//go:build simulation

package simulation

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// This file checks guarantees 11 and 12, whenever an eviction, a rollout or winddown itself deletes a pod. A user
// who deletes a pod asks nobody, so that is not checked.

// taker is what deletes a pod.
type taker string

const (
	byEviction  taker = "an eviction"
	byRollout   taker = "the rollout"
	byWinddown  taker = "winddown"
	byScaleDown taker = "the StatefulSet's scale-down"
)

// podFacts is what has really happened to the current pod at an ordinal.
type podFacts struct {
	uid types.UID
	// runsWorkload and runsAgent are true while the kubelet has last reported that container as running.
	runsWorkload, runsAgent bool
	// protectedAt is the value of cluster.version when the pod last came to be protected, or 0 if it is not.
	protectedAt int
	// released is the write that last removed the pod's hold.
	released write
}

// factsOfPod returns the facts about the pod at the ordinal, which must exist.
func (c *cluster) factsOfPod(o int) *podFacts {
	if c.podFacts[o].uid != c.pods[o].UID {
		c.podFacts[o] = podFacts{uid: c.pods[o].UID}
	}
	return &c.podFacts[o]
}

// isProtected reports whether the pod at the ordinal is one that guarantee 11 or 12 is about: it can run the
// teardown of its dying unit, or its workload runs and its restarts are gated.
func (c *cluster) isProtected(o int) bool {
	unit, pod := c.units[o], c.pods[o]
	if unit == nil || pod == nil || unit.Status.Pod != pod.UID {
		return false
	}
	if unit.Spec.Life == state.Dying {
		return c.factsOfPod(o).runsAgent && !unit.Status.TeardownComplete
	}
	return c.factsOfPod(o).runsWorkload && c.isGated(o)
}

func (c *cluster) isPrepared(o int) bool {
	return c.units[o] != nil && c.facts[c.units[o].UID].preparedPod == c.pods[o].UID
}

// updateProtection is called after each change to the Application, a Unit or a pod.
func (c *cluster) updateProtection() {
	for o, pod := range c.pods {
		if pod == nil {
			continue
		}
		switch facts := c.factsOfPod(o); {
		case !c.isProtected(o):
			facts.protectedAt = 0
		case facts.protectedAt == 0:
			facts.protectedAt = c.version
		}
	}
}

// onPodTaken is called just before the pod at the ordinal is deleted.
func (c *cluster) onPodTaken(o int, by taker) {
	if c.pods[o].DeletionTimestamp != nil {
		return
	}
	c.countTaking(o, by)
	if by != byEviction || !c.isWebhookDown {
		c.checkPeersHaveDeparted(o, by)
	}
	if !c.isProtected(o) || by == byEviction && c.excuse(c.isWebhookDown, webhookWasDown) {
		return
	}
	unit := c.units[o]
	switch {
	case unit.Spec.Life == state.Dying:
		c.require(11, c.mayInterruptTeardown(o, by), "%s takes %s during its teardown", by, unit.Name)
	case c.isPrepared(o):
		c.requireOnlyRestart(unit, "loses its pod")
	default:
		c.require(12, c.mayTakeUnprepared(o, by), "%s takes %s, whose pre-restart has not succeeded in that pod", by, unit.Name)
	}
}

func (c *cluster) mayInterruptTeardown(o int, by taker) bool {
	unit, pod := c.units[o], c.factsOfPod(o)
	facts := c.facts[unit.UID]
	switch by {
	case byRollout:
		// Any pod that the unit had when it was marked dying must have been held by then.
		isLaterPod := facts.markedPod != pod.uid
		return c.excuse(facts.forced, forcedDuringRollout) || isLaterPod && c.wasNotHeldInTime(pod) ||
			c.excuse(pod.released.overlaps(facts.markedDying), lateWriteToPod)
	case byWinddown:
		takesFixes := c.app != nil && c.app.Spec.Hooks.RefreshDying == state.RefreshOnFailure
		return c.excuse(takesFixes && unit.Spec.ReplacePod == pod.uid, templateFixesTeardown) ||
			c.excuse(c.passBeganAt < facts.markedDying.storedAt, lateWriteToPod)
	default:
		return false
	}
}

func (c *cluster) mayTakeUnprepared(o int, by taker) bool {
	unit, pod := c.units[o], c.factsOfPod(o)
	facts := c.facts[unit.UID]
	switch by {
	case byRollout:
		return c.wasNotHeldInTime(pod) || c.excuse(pod.released.overlaps(facts.turnEnded), lateWriteToPod)
	case byWinddown:
		// A template that is undone during a reconcile pass may still take effect.
		wasOutdated := c.isOutdated(c.pods[o]) || c.templateChangedAt > c.passBeganAt
		hasNotComeBack := unit.Spec.Restart != nil && unit.Spec.Restart.Pod != pod.uid && !podstatus.IsReady(c.pods[o]) && wasOutdated
		return c.mayStop(o) || c.excuse(hasNotComeBack, newPodNeverReady) ||
			c.excuse(c.passBeganAt < max(pod.protectedAt, facts.turnEnded.storedAt), lateWriteToPod)
	default:
		return false
	}
}

// wasNotHeldInTime reports whether the controller has had no chance to hold the pod since it came to be protected.
func (c *cluster) wasNotHeldInTime(pod *podFacts) bool {
	wasReleasedLate := pod.released.plannedAt < pod.protectedAt && pod.protectedAt < pod.released.storedAt
	return c.excuse(c.caughtUpAt < pod.protectedAt, controllerWasBehind) || c.excuse(wasReleasedLate, lateWriteToPod)
}

// hasReasonToRestart reports whether a user has asked for the alive unit's pod to be replaced, by a request or by
// a new template. One that is withdrawn during a reconcile pass may still take effect.
func (c *cluster) hasReasonToRestart(o int) bool {
	unit, pod := c.units[o], c.pods[o]
	if unit == nil {
		return false
	}
	facts := c.facts[unit.UID]
	if unit.Spec.Life != state.Alive && facts.markedDying.storedAt <= c.passBeganAt {
		return false
	}
	isRequested := facts.requestedPod == pod.UID && (facts.requestCancelledAt == 0 || facts.requestCancelledAt > c.passBeganAt)
	return isRequested || c.isOutdated(pod) || c.templateChangedAt > c.passBeganAt
}

func (c *cluster) countTaking(o int, by taker) {
	pod := c.pods[o]
	if c.isProtected(o) && c.isPrepared(o) {
		c.count(map[taker]situation{byEviction: preparedPodEvicted, byRollout: preparedPodRolled, byWinddown: preparedPodDeleted}[by])
		c.countIf(by == byRollout && !c.isHolding(), gatedRolloutUnderRefuse)
		c.countIf(by == byRollout && c.isHolding(), gatedRolloutUnderHold)
	}
	isBroken := slices.Contains([]string{missingImage, crashingImage}, imageOf(&pod.Spec))
	c.countIf(by == byWinddown && isBroken && c.isGated(o), brokenPodReplaced)
	c.countIf(by == byEviction && c.units[o] != nil && c.units[o].Spec.Life == state.Dead && !c.isWebhookDown, deadPodEvicted)
}
