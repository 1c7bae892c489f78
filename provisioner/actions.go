package provisioner

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/juju/errors"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// An action is one write. Each fails with a conflict if the object that it was
// planned from has changed.
type action interface {
	// String completes the sentence "cannot …".
	String() string
	apply(ctx context.Context, api clients, key types.NamespacedName) error
}

// eventReason returns the reason of the Event that an action deserves, if any.
func eventReason(a action) string {
	switch a := a.(type) {
	case changeUnit:
		return a.event
	case removeUnit:
		return "UnitRemoved"
	case setReplicas:
		return "ReplicasSet"
	case patchTemplate:
		return "TemplateChanged"
	case abandonPod:
		return "PodAbandoned"
	case deleteClaim:
		return "ClaimDeleted"
	default:
		return ""
	}
}

func exactly(object metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{
		UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion()),
	}}
}

type changeApplication struct{ seen, wanted *state.Application }

func (changeApplication) String() string { return "update the Application" }

func (a changeApplication) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	_, err := api.store.Applications(key.Namespace).Swap(ctx, a.seen, a.wanted)
	return err
}

type createUnit struct{ unit *state.Unit }

func (a createUnit) String() string { return "create " + a.unit.UnitName() }

func (a createUnit) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	_, err := api.store.Units(key.Namespace).Create(ctx, a.unit, metav1.CreateOptions{})
	return err
}

type changeUnit struct {
	seen        *state.Unit
	change      func(*state.Unit) error
	what, event string
}

func editUnit(seen *state.Unit, what string, edit func(*state.Unit)) changeUnit {
	return changeUnit{seen: seen, what: what, change: func(u *state.Unit) error {
		edit(u)
		return nil
	}}
}

func (a changeUnit) String() string { return fmt.Sprintf("update %s to %s", a.seen.UnitName(), a.what) }

func (a changeUnit) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	wanted := a.seen.DeepCopy()
	if err := a.change(wanted); err != nil {
		return err
	}
	_, err := api.store.Units(key.Namespace).Swap(ctx, a.seen, wanted)
	return err
}

// removeUnit stores the departure first, if there is one.
type removeUnit struct {
	unit      *state.Unit
	departure *state.Departure
}

func (a removeUnit) String() string { return "remove " + a.unit.UnitName() }

func (a removeUnit) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	if a.departure != nil {
		_, err := api.store.Departures(key.Namespace).Create(ctx, a.departure, metav1.CreateOptions{})
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			api.log.Warn("the namespace is being deleted, so this unit's departure is not recorded",
				"namespace", key.Namespace, "unit", a.unit.UnitName(), "unfinished", a.departure.Record.Unfinished)
		} else if err != nil && !apierrors.IsAlreadyExists(err) {
			// Not wrapped: a missing resource definition is no passing conflict.
			return errors.Errorf("cannot record its departure: %v", err)
		}
	}
	units, wanted := api.store.Units(key.Namespace), a.unit.DeepCopy()
	wanted.Finalizers = withoutFinalizer(wanted.Finalizers)
	stored, err := units.Swap(ctx, a.unit, wanted)
	if err != nil || stored.DeletionTimestamp != nil {
		return err
	}
	return units.Delete(ctx, stored)
}

type setReplicas struct {
	set      *appsv1.StatefulSet
	replicas int32
}

func (a setReplicas) String() string {
	return fmt.Sprintf("set the StatefulSet's replicas to %d", a.replicas)
}

func (a setReplicas) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	_, err := api.kube.AppsV1().StatefulSets(key.Namespace).UpdateScale(ctx, key.Name, &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{Name: key.Name, UID: a.set.UID, ResourceVersion: a.set.ResourceVersion},
		Spec:       autoscalingv1.ScaleSpec{Replicas: a.replicas},
	}, metav1.UpdateOptions{})
	return err
}

// patchTemplate with no parts takes winddown out of the template.
type patchTemplate struct {
	set   *appsv1.StatefulSet
	parts *podParts
}

func (a patchTemplate) String() string {
	if a.parts == nil {
		return "take the agent out of the pod template"
	}
	return "put the agent in the pod template"
}

func (a patchTemplate) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	patch, err := json.Marshal(templatePatch(a.set, a.parts))
	if err != nil {
		return err
	}
	_, err = api.kube.AppsV1().StatefulSets(key.Namespace).Patch(ctx, key.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

type deletePod struct{ pod *corev1.Pod }

func (a deletePod) String() string { return "delete pod " + a.pod.Name }

func (a deletePod) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return api.kube.CoreV1().Pods(key.Namespace).Delete(ctx, a.pod.Name, exactly(a.pod))
}

// abandonPod deletes a pod's object without waiting for its kubelet.
type abandonPod struct{ pod *corev1.Pod }

func (a abandonPod) String() string { return "force-delete pod " + a.pod.Name }

func (a abandonPod) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	options := exactly(a.pod)
	options.GracePeriodSeconds = new(int64(0))
	return api.kube.CoreV1().Pods(key.Namespace).Delete(ctx, a.pod.Name, options)
}

type deleteClaim struct{ claim *metav1.ObjectMeta }

func (a deleteClaim) String() string { return "delete volume claim " + a.claim.Name }

func (a deleteClaim) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return api.kube.CoreV1().PersistentVolumeClaims(key.Namespace).Delete(ctx, a.claim.Name, exactly(a.claim))
}

// markClaim sets or removes [usedAnnotation].
type markClaim struct {
	claim *metav1.ObjectMeta
	used  bool
}

func (a markClaim) String() string { return "annotate volume claim " + a.claim.Name }

func (a markClaim) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	var value string
	if a.used {
		value = key.Name
	}
	patch, err := json.Marshal(append(
		patchKey("/metadata/annotations", a.claim.Annotations, usedAnnotation, value),
		add("/metadata/resourceVersion", a.claim.ResourceVersion)))
	if err != nil {
		return err
	}
	_, err = api.kube.CoreV1().PersistentVolumeClaims(key.Namespace).Patch(ctx, a.claim.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

type createRevision struct{ revision *corev1.ConfigMap }

func (a createRevision) String() string { return "create hook revision " + a.revision.Name }

func (a createRevision) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	_, err := api.kube.CoreV1().ConfigMaps(key.Namespace).Create(ctx, a.revision, metav1.CreateOptions{})
	return err
}

type deleteConfigMap struct{ configMap *metav1.ObjectMeta }

func (a deleteConfigMap) String() string { return "delete ConfigMap " + a.configMap.Name }

func (a deleteConfigMap) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return api.kube.CoreV1().ConfigMaps(key.Namespace).Delete(ctx, a.configMap.Name, exactly(a.configMap))
}

type putRole struct{ role *rbacv1.Role }

func (a putRole) String() string { return "write Role " + a.role.Name }

func (a putRole) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return put(ctx, api.kube.RbacV1().Roles(key.Namespace), a.role)
}

type putBinding struct{ binding *rbacv1.RoleBinding }

func (a putBinding) String() string { return "write RoleBinding " + a.binding.Name }

func (a putBinding) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return put(ctx, api.kube.RbacV1().RoleBindings(key.Namespace), a.binding)
}

type writer[T metav1.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

func put[T metav1.Object](ctx context.Context, client writer[T], object T) (err error) {
	if object.GetResourceVersion() != "" {
		_, err = client.Update(ctx, object, metav1.UpdateOptions{})
	} else if _, err = client.Create(ctx, object, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("%w, without winddown's labels: delete or rename it", err)
	}
	return err
}

type deleteRole struct{ role *rbacv1.Role }

func (a deleteRole) String() string { return "delete Role " + a.role.Name }

func (a deleteRole) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return api.kube.RbacV1().Roles(key.Namespace).Delete(ctx, a.role.Name, exactly(a.role))
}

type deleteBinding struct{ binding *rbacv1.RoleBinding }

func (a deleteBinding) String() string { return "delete RoleBinding " + a.binding.Name }

func (a deleteBinding) apply(ctx context.Context, api clients, key types.NamespacedName) error {
	return api.kube.RbacV1().RoleBindings(key.Namespace).Delete(ctx, a.binding.Name, exactly(a.binding))
}
