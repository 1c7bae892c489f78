//go:build simulation

package simulation

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/layout"
)

// controller is one of winddown's controller processes. It splits a reconcile pass into steps:
// a plan from its caches, a group of live reads, or a single write. Any other event can happen
// between two steps.
type controller struct {
	// cache is kept after a crash, because the API server can serve the next process objects that are just as old.
	cache objects
	controllerMemory
}

// controllerMemory is the state that is lost when the controller crashes.
type controllerMemory struct {
	worker worker
	next   passStep
	// passBeganAt is the value of cluster.version when the current pass began.
	passBeganAt int
	// live holds the results of the current pass's live reads.
	live objects
	pass plannedPass
}

// passStep is a step of a reconcile pass. They are listed in order, but a pass that plans from
// the caches goes directly from stepBegin to stepConfirm.
type passStep int

const (
	stepBegin passStep = iota
	stepReadUnits
	stepReadPods
	stepConfirm
	stepWrite
)

// resource is a kind of object. Each kind has its own cache and watch, and so can lag by itself.
type resource string

const (
	applications    resource = "Applications"
	statefulSets    resource = "StatefulSets"
	units           resource = "Units"
	hooks           resource = "hooks"
	pods            resource = "pods"
	claims          resource = "claims"
	relationObjects resource = "Relations"
)

var allResources = []resource{applications, statefulSets, units, hooks, pods, claims, relationObjects}

// readInto makes a live read of these kinds of object.
func (c *cluster) readInto(into *objects, resources ...resource) {
	for _, r := range resources {
		switch r {
		case applications:
			into.app = c.app
			into.roleIsMarked, into.roleIsDeleted = c.roleIsMarked, c.roleIsDeleted
		case statefulSets:
			into.set = c.set
			into.podTemplates = c.podTemplates
		case units:
			into.units = nonNil(c.units)
		case hooks:
			into.hookRevision = c.hookRevision
		case pods:
			into.pods = nonNil(c.pods)
		case claims:
			into.claims = nonNil(c.claims)
		case relationObjects:
			into.relations = c.relations.existing()
		}
	}
}

// syncCaches brings these caches up to date. The cache of pods holds only those that have the agent.
func (ctl *controller) syncCaches(c *cluster, resources ...resource) {
	c.readInto(&ctl.cache, resources...)
	ctl.cache.pods = slices.DeleteFunc(ctl.cache.pods, func(pod *corev1.Pod) bool { return !layout.HasInitContainer(&pod.Spec) })
}

// crash restarts the controller's process, which abandons the current pass.
func (ctl *controller) crash() { ctl.controllerMemory = controllerMemory{} }

// step takes the next step of the reconcile pass, and describes it for the trace. Only a write
// uses the random number choice.
func (ctl *controller) step(c *cluster, choice int) string {
	switch ctl.next {
	case stepBegin:
		ctl.cache.now = c.now
		ctl.live.now = c.now
		ctl.passBeganAt = c.version
		if pass, ok := ctl.worker.planFromCache(ctl.cache); ok {
			ctl.pass = pass
			ctl.next = stepConfirm
			return "plan from the caches"
		}
		c.readInto(&ctl.live, applications, statefulSets)
		ctl.next = stepReadUnits
		return "read the Application and the StatefulSet"
	case stepReadUnits:
		c.readInto(&ctl.live, units, hooks)
		ctl.next = stepReadPods
		return "read the Units"
	case stepReadPods:
		c.readInto(&ctl.live, pods, claims, relationObjects)
		ctl.pass = ctl.worker.planFromLiveReads(ctl.live)
		if ctl.pass.isIdle {
			c.caughtUpAt = max(c.caughtUpAt, ctl.passBeganAt)
		}
		ctl.next = stepConfirm
		return "read the pods, and plan"
	case stepConfirm:
		var latest objects
		c.readInto(&latest, applications, statefulSets, units, hooks, pods)
		ctl.next = stepBegin
		if len(ctl.pass.writes) > 0 && ctl.pass.isStillValid(latest) {
			ctl.next = stepWrite
		}
		return "check that the plan is still valid"
	default:
		return ctl.write(c, choice)
	}
}

var errReplyLost = errors.New("the reply is lost")

// write makes one of the planned writes. The real controller sends them concurrently, so choice
// picks which one arrives next. One time in seven, it also loses the reply.
func (ctl *controller) write(c *cluster, choice int) string {
	i := choice % len(ctl.pass.writes)
	chosen := ctl.pass.writes[i]
	ctl.pass.writes = slices.Delete(ctl.pass.writes, i, i+1)
	if len(ctl.pass.writes) == 0 {
		ctl.next = stepBegin
	}
	c.passBeganAt, c.passNow = ctl.passBeganAt, ctl.live.now
	loseReply := choice%7 == 6
	if err := chosen.apply(c, loseReply); err != nil {
		return fmt.Sprintf("cannot %v: %v", chosen, err)
	}
	return chosen.String()
}

// planPass brings the caches up to date, and runs the current reconcile pass until its next step would be a write.
func (ctl *controller) planPass(c *cluster) {
	ctl.syncCaches(c, allResources...)
	for ctl.next != stepWrite {
		if ctl.step(c, 0); ctl.next == stepBegin {
			return
		}
	}
}

// finishPass runs the rest of the current reconcile pass, or a whole pass if none has begun. It
// traces the writes, except successful updates of the status, which would fill the trace.
func (ctl *controller) finishPass(c *cluster, trace func(string)) {
	for {
		isWrite := ctl.next == stepWrite
		description := ctl.step(c, 0)
		if isWrite && description != (publishStatus{}).String() {
			trace(description)
		}
		if ctl.next == stepBegin {
			return
		}
	}
}
