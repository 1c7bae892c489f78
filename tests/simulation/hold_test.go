//go:build simulation

package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"winddown.dev/winddown/internal/controller/plan"
	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// This file has the requests, the writes and the checks that are particular to directScaling: Hold.

// holdFacts is the checker's record for Hold.
type holdFacts struct {
	// letGo is true for an ordinal whose pod winddown has let go, for a rollout.
	letGo [maxOrdinals]bool
	// teardownDueAt is when a held member last came to be dying or beyond the replicas. It is 0 while none is.
	teardownDueAt int
	// stoppedHoldingAt is when Hold last stopped being in effect.
	stoppedHoldingAt int
	// requests has the last number that a user has written to each of the two objects, since they last
	// agreed. The final scale must be one of them. It is nil if that is not known.
	requests map[resource]int32
}

func (c *cluster) isHolding() bool { return c.app != nil && c.app.IsHolding() }

// editReplicas writes the replicas as Helm would. The scaling guard accepts that only while the pods are held.
func (sim *simulator) editReplicas(n int) string {
	if !sim.isHolding() || sim.isRestoring() {
		return noEffect
	}
	replicas := int32(n % maxUnits)
	for o := sim.endOf(replicas); o < maxOrdinals; o++ {
		pod := sim.pods[o]
		isSafe := sim.members[o] == nil || pod == nil || pod.DeletionTimestamp != nil || layout.IsHeld(pod) || sim.letGo[o]
		sim.require(1, isSafe, "the replicas may be lowered past %s-%d, which is not held", sim.name, o)
	}
	if replicas != *sim.set.Spec.Replicas {
		sim.recordRequest(statefulSets, replicas)
		sim.editStatefulSet(func(spec *appsv1.StatefulSetSpec) { spec.Replicas = &replicas })
	}
	return fmt.Sprint("a user sets the replicas to ", replicas)
}

// editReplicasAndRevert writes the replicas, and writes them back after the controller has made one write and
// crashed. Independent random events seldom produce this sequence.
func (sim *simulator) editReplicasAndRevert(n int) string {
	original := int(*sim.set.Spec.Replicas)
	sim.trace(sim.editReplicas(n))
	sim.controllers[0].syncCaches(sim.cluster, allResources...)
	sim.finishPass(0)
	sim.controllers[0].crash()
	return sim.editReplicas(original)
}

// recordRequest is called just before a user writes the scale or the replicas.
func (sim *simulator) recordRequest(object resource, scale int32) {
	if !sim.isHolding() {
		sim.requests = nil
		return
	}
	agreed := *sim.set.Spec.Replicas
	// The Application's record must also be as new as the StatefulSet's, whose last word is a generation.
	const synced = "winddown.dev/synced-scale"
	own, copied := sim.app.Annotations[synced], sim.set.Annotations[synced]
	knowsCopy := !strings.Contains(copied, string(sim.app.UID)) || strings.HasSuffix(own, copied[strings.LastIndex(copied, " "):])
	isRecorded := strings.HasPrefix(own, fmt.Sprint(agreed, " ", sim.app.UID, " ")) && knowsCopy
	isBetweenPasses := sim.controllers[0].next == stepBegin && sim.controllers[1].next == stepBegin
	if *sim.app.Spec.Scale == agreed && isRecorded && isBetweenPasses {
		sim.requests = map[resource]int32{}
	}
	if sim.requests != nil {
		sim.requests[object] = scale
	}
}

// changePolicy switches between Refuse and Hold.
func (sim *simulator) changePolicy(n int) string {
	policy := []state.ScalingPolicy{state.RefuseScaling, state.HoldScaling}[n%2]
	sim.editApplication(func(app *state.Application) { app.Spec.DirectScaling = policy })
	return "directScaling becomes " + string(policy)
}

// createSurplusPod is the controller's creation of a pod.
func (c *cluster) createSurplusPod(wanted *corev1.Pod) error {
	o := ordinalOf(wanted.Name)
	if c.pods[o] != nil {
		return errConflict
	}
	c.require(5, layout.HasInitContainer(&wanted.Spec), "winddown created %s without its init container", wanted.Name)
	c.storePod(o, wanted.DeepCopy())
	return nil
}

// annotatePod is the controller's patch of a pod.
func (c *cluster) annotatePod(a plan.AnnotatePod) error {
	o := ordinalOf(a.Pod.Name)
	if a.Pod != c.pods[o] {
		return errConflict
	}
	if value, changesHold := a.Annotations[layout.HoldAnnotation]; changesHold {
		// A scale-down that is written during the reconcile pass may be missed. The pod then restarts.
		wasTeardownDue := c.teardownDueAt != 0 && c.teardownDueAt <= c.passBeganAt && c.isTeardownDue()
		c.require(1, value != "" || !wasTeardownDue, "%s was let go for a rollout while a teardown was due", a.Pod.Name)
		c.letGo[o] = value == ""
		if value == "" {
			c.factsOfPod(o).released = write{c.passBeganAt, c.version + 1}
		}
	}
	c.editPod(o, func(pod *corev1.Pod) {
		pod.Annotations = labels.Merge(pod.Annotations, a.Annotations)
		maps.DeleteFunc(pod.Annotations, func(_, value string) bool { return value == "" })
	})
	return nil
}

// isTeardownDue reports whether Hold is in effect, and a member is dying or has a pod beyond the replicas.
func (c *cluster) isTeardownDue() bool {
	return c.isHolding() && slices.ContainsFunc(nonNil(c.units), func(u *state.Unit) bool {
		o := u.Spec.Ordinal
		hasSurplusPod := int(o) >= c.replicasEnd() && c.members[o] != nil && c.pods[o] != nil
		return u.Spec.Life == state.Dying || hasSurplusPod
	})
}

// updateHoldFacts is called after each change to the Application, the StatefulSet or a Unit. The deletion of a pod
// shows only at the next of those.
func (c *cluster) updateHoldFacts() {
	switch {
	case !c.isTeardownDue():
		c.teardownDueAt = 0
	case c.teardownDueAt == 0:
		c.teardownDueAt = c.version
	}
	if !c.isHolding() {
		c.requests = nil
	}
}

// checkFinalHold requires that the replicas and the scale agree on what was last requested, and that every pod
// is on the latest template, and is held only under Hold or if its restarts are gated.
func (sim *simulator) checkFinalHold() {
	wantsHold := sim.app.Spec.DirectScaling == state.HoldScaling
	for _, pod := range nonNil(sim.pods) {
		isGated := sim.isGated(ordinalOf(pod.Name))
		sim.require(9, layout.IsHeld(pod) == (wantsHold || isGated), "%s is held: %t, and gated: %t, under %s",
			pod.Name, layout.IsHeld(pod), isGated, sim.app.Spec.DirectScaling)
		sim.require(10, pod.Annotations[layout.DoNotDisruptAnnotation] == "", "%s still keeps autoscalers away", pod.Name)
		sim.require(9, !sim.isOutdated(pod), "%s is on an old template", pod.Name)
	}
	if !wantsHold {
		return
	}
	scale := *sim.app.Spec.Scale
	sim.require(9, sim.isHolding() && *sim.set.Spec.Replicas == scale, "the scale is %d, and the replicas are %d", scale, *sim.set.Spec.Replicas)
	requested := slices.Collect(maps.Values(sim.requests))
	sim.require(9, len(requested) == 0 || slices.Contains(requested, scale), "the scale is %d, and the last requests were for %v", scale, requested)
}
