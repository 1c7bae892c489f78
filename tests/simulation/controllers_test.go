//go:build simulation

package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/provisioner"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/tests/setmodel"
)

// controller is one of winddown's. Each step is one of its four rounds of reads, or
// one write, so anything can happen between them.
type controller struct {
	reads   int
	reading provisioner.Reading
	writes  []provisioner.Write
	confirm func(*state.Application, []*metav1.ObjectMeta) bool
}

// step returns what it has done. The choice orders writes that are made at once.
func (k *controller) step(c *cluster, choice int) string {
	r := &k.reading
	if len(k.writes) > 0 && k.reads == 0 {
		i := choice % len(k.writes)
		write := k.writes[i]
		k.writes = slices.Delete(k.writes, i, i+1)
		if err := write.Apply(c); err != nil {
			return fmt.Sprintf("cannot %v: %v", write, err)
		}
		return write.String()
	}
	switch k.reads = (k.reads + 1) % 4; k.reads {
	case 1:
		r.App, r.Set, r.Now = c.app, c.set, c.now
		return "reads the Application and the StatefulSet"
	case 2:
		r.Units, r.Revision = present(c.units), c.revision
		return "reads the Units"
	case 3:
		r.Pods, r.Claims = present(c.pods), present(c.claims)
		k.writes, k.confirm = provisioner.Decide(*r)
		return "reads the pods, and plans"
	default:
		var units []*metav1.ObjectMeta
		for _, unit := range present(c.units) {
			units = append(units, &unit.ObjectMeta)
		}
		if !k.confirm(c.app, units) {
			k.writes = nil
		}
		return "checks that its plan still holds"
	}
}

// finishPass steps until the controller is between passes.
func (k *controller) finishPass(c *cluster, say func(string)) {
	for first := true; first || k.reads > 0 || len(k.writes) > 0; first = false {
		if writing, did := len(k.writes) > 0 && k.reads == 0, k.step(c, 0); writing && did != "publish the status" {
			say(did)
		}
	}
}

// setController acts on the StatefulSet as it was when it last looked.
type setController struct{ seen *appsv1.StatefulSet }

func (k *setController) look(c *cluster) { k.seen = c.set }

func (k *setController) act(c *cluster) {
	set, pods := k.seen, map[int]setmodel.Pod{}
	for o, pod := range c.pods {
		if pod != nil {
			pods[o] = setmodel.Pod{Ready: layout.IsReady(pod), Terminating: pod.DeletionTimestamp != nil, Revision: pod.Labels[appsv1.StatefulSetRevisionLabel]}
		}
	}
	create, remove := setmodel.Sync(setmodel.Set{
		Replicas: int(*set.Spec.Replicas), Ordered: set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement, Revision: revisionOf(set),
	}, pods)
	for _, o := range create {
		// It creates no pod whose claim is being deleted.
		if claim := c.claims[o]; claim == nil || claim.DeletionTimestamp == nil {
			c.createPod(o, set)
		}
	}
	for o, pod := range c.pods[:*set.Spec.Replicas] {
		if pod != nil && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil {
			c.ensureClaim(o)
		}
	}
	for _, o := range remove {
		c.terminate(o)
	}
	if c.set.Status.ObservedGeneration != set.Generation {
		stored := *c.set
		stored.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, UpdateRevision: revisionOf(set), CurrentRevision: revisionOf(set)}
		c.storeSet(&stored)
	}
	for o, claim := range c.claims {
		if claim != nil && claim.DeletionTimestamp != nil && (c.pods[o] == nil || c.pods[o].Spec.NodeName == "") {
			c.claims[o] = nil
			c.version++
		}
	}
}
