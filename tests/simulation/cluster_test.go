//go:build simulation

package simulation

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"strconv"
	"time"

	evanphx "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"winddown.dev/winddown/internal/kube/jsonpatch"
	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

const (
	// maxUnits is the most replicas that the StatefulSet has.
	maxUnits = 5
	// maxOrdinals is the length of the arrays that are indexed by ordinal.
	maxOrdinals = highestStart + maxUnits
)

var errConflict = apierrors.NewConflict(schema.GroupResource{}, mainApplication, errors.New("the object has changed"))

// cluster is the simulated API server, with the objects of one application. It never modifies a stored
// object, but replaces it. So a pointer that was read earlier is a stale copy, and comparing pointers does
// the job of comparing resource versions. In each write, seen is the object as the writer read it.
type cluster struct {
	*namespace
	// name is that of the Application, and of its StatefulSet.
	name string
	// hasPeers is true if every hook revision has the hooks of a peer relation.
	hasPeers bool

	app          *state.Application
	set          *appsv1.StatefulSet
	hookRevision string
	units        [maxOrdinals]*state.Unit
	pods         [maxOrdinals]*corev1.Pod
	claims       [maxOrdinals]*metav1.ObjectMeta
	// podTemplates holds the template of each revision that the StatefulSet has had.
	podTemplates map[string]*corev1.PodTemplateSpec
	// roleIsMarked is true if the agents' Role has the annotation that proves that its
	// Application has existed in this cluster.
	roleIsMarked bool
	// roleIsDeleted is true once a release has begun to remove the Units. The real controller deletes the Role just before that.
	roleIsDeleted bool

	// drains holds the caller, if any, that is trying to evict the pod at each ordinal.
	drains        [maxOrdinals]*drain
	budget        budget
	isWebhookDown bool

	// forbidden is the kind of write that a policy currently forbids, if any.
	forbidden writeKind
	// rejectedWrites counts the attempts to make a forbidden write.
	rejectedWrites int

	checker
}

func (c *cluster) podName(o int) string { return state.Ordinal(o).PodName(c.name) }

func (c *cluster) unitName(o int) string { return state.Ordinal(o).UnitName(c.name) }

func (c *cluster) isOrdered() bool {
	return c.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// updateApplication replaces the Application, or removes it if wanted is nil.
func (c *cluster) updateApplication(seen, wanted *state.Application) error {
	if seen != c.app {
		return errConflict
	}
	wasSuspended, wasHolding := c.isSuspended(), c.isHolding()
	c.app = wanted
	defer c.updateHoldFacts()
	if wasSuspended && !c.isSuspended() {
		c.resumedAt = c.version + 1
	}
	if wasHolding && !c.isHolding() {
		c.stoppedHoldingAt = c.version + 1
	}
	if wanted == nil {
		c.onApplicationRemoved(seen)
		c.version++
		return nil
	}
	c.assignVersion(&wanted.ObjectMeta)
	startsDeletion := seen.DeletionTimestamp == nil && wanted.DeletionTimestamp != nil
	if !reflect.DeepEqual(seen.Spec, wanted.Spec) || startsDeletion {
		wanted.Generation++
	}
	c.recordSurplusUnits()
	c.onRestartsSpecChanged(seen, wanted)
	c.updateProtection()
	return nil
}

func (c *cluster) createUnit(unit *state.Unit) error {
	o := unit.Spec.Ordinal
	if err := c.checkPolicy(creatingUnits); err != nil {
		return err
	}
	if c.units[o] != nil {
		return errConflict
	}
	c.units[o] = unit.DeepCopy()
	c.assignVersion(&c.units[o].ObjectMeta)
	c.onUnitCreated(c.units[o])
	return nil
}

// updateUnitAsController is updateUnit for the controller, whose write a policy can forbid.
func (c *cluster) updateUnitAsController(seen, wanted *state.Unit) error {
	if err := c.checkUnitPolicy(seen); err != nil {
		return err
	}
	return c.updateUnit(seen, wanted)
}

// updateUnitStatusAsController is updateUnitStatus for the controller, whose write a policy can forbid.
func (c *cluster) updateUnitStatusAsController(seen, wanted *state.Unit) error {
	if err := c.checkUnitPolicy(seen); err != nil {
		return err
	}
	return c.updateUnitStatus(seen, wanted)
}

// updateUnit replaces a Unit, and increases its generation.
func (c *cluster) updateUnit(seen, wanted *state.Unit) error {
	if seen == c.units[seen.Spec.Ordinal] {
		wanted.Generation++
	}
	return c.updateUnitStatus(seen, wanted)
}

// updateUnitStatus replaces a Unit, and leaves its generation unchanged.
func (c *cluster) updateUnitStatus(seen, wanted *state.Unit) error {
	o := seen.Spec.Ordinal
	if seen != c.units[o] {
		return errConflict
	}
	c.assignVersion(&wanted.ObjectMeta)
	c.units[o] = wanted
	c.onUnitChanged(seen, wanted)
	return nil
}

// removeUnit deletes a Unit. The Departure is checked, but not stored.
func (c *cluster) removeUnit(seen *state.Unit, departure *state.Departure) error {
	if seen != c.units[seen.Spec.Ordinal] {
		return errConflict
	}
	c.onUnitRemoved(seen, departure)
	c.units[seen.Spec.Ordinal] = nil
	c.version++
	return nil
}

// markRole sets roleIsMarked.
func (c *cluster) markRole() error {
	// The real write has a precondition on the Role that was read. That fails if a restore has
	// replaced the Role since the reconcile pass began.
	if c.passBeganAt < c.restoredAt {
		return errConflict
	}
	c.roleIsMarked = true
	c.version++
	return nil
}

// updateStatefulSet replaces the StatefulSet, and increases its generation.
func (c *cluster) updateStatefulSet(seen, wanted *appsv1.StatefulSet) error {
	if seen != c.set {
		return errConflict
	}
	c.onStatefulSetChanged(seen, wanted)
	c.storeStatefulSet(wanted)
	wanted.Generation++
	if startOf(seen) != startOf(wanted) {
		c.recordSurplusUnits()
	}
	c.updateHoldFacts()
	return nil
}

// patchStatefulSet is updateStatefulSet for a JSON patch.
func (c *cluster) patchStatefulSet(seen *appsv1.StatefulSet, patch jsonpatch.Patch) error {
	operations, err := evanphx.DecodePatch(patch.Encode())
	if err != nil {
		return err
	}
	document, _ := json.Marshal(seen) // API types always encode.
	if document, err = operations.Apply(document); err != nil {
		return err
	}
	var wanted appsv1.StatefulSet
	if err := json.Unmarshal(document, &wanted); err != nil {
		return err
	}
	return c.updateStatefulSet(seen, &wanted)
}

// storeStatefulSet stores the StatefulSet with no precondition and no check.
func (c *cluster) storeStatefulSet(set *appsv1.StatefulSet) {
	c.assignVersion(&set.ObjectMeta)
	c.set = set
}

// createPod creates a pod from the StatefulSet's template, and its volume claim if that is missing.
func (c *cluster) createPod(o int, set *appsv1.StatefulSet) {
	c.ensureClaim(o)
	c.storePod(o, &corev1.Pod{Spec: set.Spec.Template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name:        c.podName(o),
		Labels:      map[string]string{appsv1.StatefulSetRevisionLabel: templateRevision(set)},
		Annotations: set.Spec.Template.Annotations,
	}})
}

func (c *cluster) storePod(o int, pod *corev1.Pod) {
	c.assignVersion(&pod.ObjectMeta)
	c.pods[o], c.letGo[o] = pod, false
}

// deletePod is the controller's deletion of a pod. With force, the pod object is removed at
// once, even if its containers still run.
func (c *cluster) deletePod(seen *corev1.Pod, force bool) error {
	o := ordinalOf(seen.Name)
	if seen != c.pods[o] {
		return errConflict
	}
	// winddown cannot know that a workload has started until the kubelet has published that.
	isKnownToRun := len(seen.Status.ContainerStatuses) > 0 && seen.DeletionTimestamp == nil
	restartsForRelease := c.units[o] != nil && c.units[o].Spec.Released && !podstatus.IsReady(seen)
	restartsOnRequest := c.units[o] != nil && c.units[o].Spec.ReplacePod == seen.UID
	if isKnownToRun && !restartsForRelease && !restartsOnRequest && !c.hasReasonToRestart(o) {
		c.requireTornDown(o, "winddown deleted the pod of")
	}
	c.onPodTaken(o, byWinddown)
	c.recordPreemptedDrain(o)
	c.terminatePod(o)
	if force {
		c.pods[o] = nil
		c.version++
	}
	return nil
}

// terminatePod starts the graceful deletion of the pod, if there is one. The kubelet finishes it.
func (c *cluster) terminatePod(o int) {
	if c.pods[o] == nil || c.pods[o].DeletionTimestamp != nil {
		return
	}
	c.editPod(o, func(pod *corev1.Pod) {
		pod.DeletionTimestamp = new(metav1.NewTime(c.now.Add(30 * time.Second)))
		pod.DeletionGracePeriodSeconds = new(int64(30))
	})
}

// editPod replaces a pod with an edited, shallow copy.
func (c *cluster) editPod(o int, edit func(*corev1.Pod)) {
	pod := *c.pods[o]
	edit(&pod)
	c.assignVersion(&pod.ObjectMeta)
	c.pods[o] = &pod
}

func (c *cluster) ensureClaim(o int) {
	if c.claims[o] == nil {
		c.claims[o] = &metav1.ObjectMeta{Name: state.Ordinal(o).ClaimName(c.name, "data")}
		c.assignVersion(c.claims[o])
	}
}

// deleteClaimAsController is deleteClaim for the controller, whose write a policy can forbid.
func (c *cluster) deleteClaimAsController(seen *metav1.ObjectMeta) error {
	if err := c.checkPolicy(deletingClaims); err != nil {
		return err
	}
	return c.deleteClaim(seen)
}

// deleteClaim marks a volume claim for deletion. It is removed once no scheduled pod uses it.
func (c *cluster) deleteClaim(seen *metav1.ObjectMeta) error {
	return c.editClaim(seen, func(claim *metav1.ObjectMeta) {
		c.onClaimDeleted(claim)
		claim.DeletionTimestamp = new(metav1.NewTime(c.now))
	})
}

// annotateClaim merges the annotations into a volume claim. An empty value removes its key.
func (c *cluster) annotateClaim(seen *metav1.ObjectMeta, annotations map[string]string) error {
	if err := c.checkPolicy(annotatingClaims); err != nil {
		return err
	}
	return c.editClaim(seen, func(claim *metav1.ObjectMeta) {
		claim.Annotations = labels.Merge(claim.Annotations, annotations)
		maps.DeleteFunc(claim.Annotations, func(_, value string) bool { return value == "" })
	})
}

// editClaim replaces a volume claim with an edited, shallow copy.
func (c *cluster) editClaim(seen *metav1.ObjectMeta, edit func(*metav1.ObjectMeta)) error {
	o := ordinalOf(seen.Name)
	if seen != c.claims[o] {
		return errConflict
	}
	claim := *seen
	edit(&claim)
	c.assignVersion(&claim)
	c.claims[o] = &claim
	return nil
}

// hasInitContainer reports whether the pod template has winddown's init container.
func hasInitContainer(set *appsv1.StatefulSet) bool {
	return layout.HasInitContainer(&set.Spec.Template.Spec)
}

// templateRevision replaces the hash of the pod template. Templates differ only in these three things.
func templateRevision(set *appsv1.StatefulSet) string {
	template := &set.Spec.Template
	return strconv.FormatBool(hasInitContainer(set)) + "-" + template.Annotations[layout.HoldAnnotation] + "-" + template.Spec.Containers[0].Image
}

// ordinalOf returns the ordinal at the end of the name of a pod or a volume claim.
func ordinalOf(name string) int {
	_, o, _ := state.SplitPodName(name)
	return int(o)
}

// nonNil returns a new slice of the objects that exist.
func nonNil[T any](objects [maxOrdinals]*T) []*T {
	existing := make([]*T, 0, maxUnits)
	for _, object := range &objects {
		if object != nil {
			existing = append(existing, object)
		}
	}
	return existing
}
