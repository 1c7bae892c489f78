//go:build simulation

package simulation

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/tests/internal/setmodel"
)

// statefulSetController simulates Kubernetes' StatefulSet controller. Package setmodel decides
// which pods to create and delete.
type statefulSetController struct {
	// cached is the StatefulSet that it acts on, which can be stale.
	cached *appsv1.StatefulSet
}

func (ctl *statefulSetController) syncCache(c *cluster) { ctl.cached = c.set }

// reconcile makes one pass over the pods, the volume claims and the StatefulSet's status.
func (ctl *statefulSetController) reconcile(c *cluster) {
	set := ctl.cached
	toCreate, toDelete := ctl.planPods(c)
	for _, o := range toCreate {
		// Kubernetes does not create a pod whose claim is being deleted.
		if claim := c.claims[o]; claim == nil || claim.DeletionTimestamp == nil {
			c.createPod(o, set)
		}
	}
	// It creates the missing claim of a pending pod.
	for o := startOf(set); o < replicasEndOf(set); o++ {
		if pod := c.pods[o]; pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil {
			c.ensureClaim(o)
		}
	}
	if deletesClaimsWhenScaled(set) {
		ctl.deleteSurplusClaims(c)
	}
	for _, o := range toDelete {
		isRollout := o >= startOf(set) && o < replicasEndOf(set)
		c.countIf(isRollout && c.isProtected(o) && c.leaving[o], rolloutDuringTeardown)
		if layout.IsHeld(c.pods[o]) {
			break // The admission policy refuses this, and the controller ends its pass at the first error.
		}
		if isRollout {
			c.onPodTaken(o, byRollout)
		} else if c.pods[o].DeletionTimestamp == nil {
			c.checkPeersHaveDeparted(o, byScaleDown)
		}
		c.terminatePod(o)
	}
	ctl.updateStatus(c)
	c.finalizeClaims()
}

// updateStatus records the generation that the controller has seen, and the revisions. The latest revision becomes
// the current one when a rollout ends: there are exactly as many pods as replicas, and each has it and is ready.
func (ctl *statefulSetController) updateStatus(c *cluster) {
	set, old := ctl.cached, c.set.Status
	latest := templateRevision(set)
	existing := nonNil(c.pods)
	isRolledOut := len(existing) == int(*set.Spec.Replicas) && !slices.ContainsFunc(existing, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !podstatus.IsReady(pod) || pod.Labels[appsv1.StatefulSetRevisionLabel] != latest
	})
	current := old.CurrentRevision
	if current == "" || isRolledOut {
		current = latest
	}
	if old.ObservedGeneration != set.Generation || old.CurrentRevision != current {
		c.podTemplates[latest] = &set.Spec.Template
		changed := *c.set
		changed.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, UpdateRevision: latest, CurrentRevision: current}
		c.storeStatefulSet(&changed)
	}
}

// planPods returns the ordinals of the pods to create and to delete.
func (ctl *statefulSetController) planPods(c *cluster) (toCreate, toDelete []int) {
	existing := map[int]setmodel.Pod{}
	for o, pod := range c.pods {
		if pod != nil {
			existing[o] = setmodel.Pod{
				Ready:       podstatus.IsReady(pod),
				Terminating: pod.DeletionTimestamp != nil,
				Revision:    pod.Labels[appsv1.StatefulSetRevisionLabel],
			}
		}
	}
	return setmodel.Sync(setmodel.Set{
		Start:    startOf(ctl.cached),
		Replicas: int(*ctl.cached.Spec.Replicas),
		Ordered:  ctl.cached.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		Revision: templateRevision(ctl.cached),
	}, existing)
}

// deleteSurplusClaims deletes the claim of each pod beyond the replicas, as whenScaled: Delete does.
func (ctl *statefulSetController) deleteSurplusClaims(c *cluster) {
	for o := replicasEndOf(ctl.cached); o < maxOrdinals; o++ {
		claim := c.claims[o]
		if c.pods[o] != nil && claim != nil && claim.DeletionTimestamp == nil {
			_ = c.deleteClaim(claim) // It was just read, so there is no conflict.
		}
	}
}

// finalizeClaims removes the deleted claims that no scheduled pod uses. In a real cluster, the
// PVC protection controller does this.
func (c *cluster) finalizeClaims() {
	for o, claim := range c.claims {
		isInUse := c.pods[o] != nil && c.pods[o].Spec.NodeName != ""
		if claim != nil && claim.DeletionTimestamp != nil && !isInUse {
			c.claims[o] = nil
			c.version++
		}
	}
}
