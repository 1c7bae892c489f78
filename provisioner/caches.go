package provisioner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"winddown.dev/winddown/internal/controller/plan"
	"winddown.dev/winddown/internal/kube/informer"
	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/names"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/internal/recipe"
	"winddown.dev/winddown/internal/wake"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// caches are the informers that all workers share. Pods, Services, Roles and RoleBindings are
// selected by label. Of ConfigMaps and volume claims, only a little metadata is kept. So the
// controller's memory grows with winddown's applications, and not with the size of the cluster.
type caches struct {
	applications *informer.Cache[*state.Application]
	units        *informer.Cache[*state.Unit]
	sets         *informer.Cache[*appsv1.StatefulSet]
	pods         *informer.Cache[*corev1.Pod]
	services     *informer.Cache[*corev1.Service]
	roles        *informer.Cache[*rbacv1.Role]
	bindings     *informer.Cache[*rbacv1.RoleBinding]
	configMaps   *informer.Cache[*metav1.PartialObjectMetadata]
	claims       *informer.Cache[*metav1.PartialObjectMetadata]

	departures *informer.Cache[*metav1.PartialObjectMetadata]
	relations  *informer.Cache[*relation.Relation]

	// synced is true once every cache but those of Departures and Relations has been filled.
	synced atomic.Bool
	// wakeCollector is notified when the garbage collector may have work to do.
	wakeCollector wake.Signal
	// wakeRelations is notified when a Relation may need an ID, or a new status.
	wakeRelations wake.Signal
}

// newCaches returns the caches of one namespace, or of all if the name is empty. They call
// changed with each application that a watch event may concern, whether or not it exists.
func newCaches(api clients, namespace string, changed func(types.NamespacedName)) *caches {
	c := &caches{wakeCollector: wake.NewSignal(), wakeRelations: wake.NewSignal()}
	notify := func(object metav1.Object, application string) {
		if application != "" {
			changed(types.NamespacedName{Namespace: object.GetNamespace(), Name: application})
		}
	}
	byName := func(object metav1.Object) { notify(object, object.GetName()) }
	byLabel := func(object metav1.Object) { notify(object, object.GetLabels()[state.ApplicationLabel]) }
	byHooksConfigMap := func(configMap metav1.Object) {
		byLabel(configMap)
		for _, app := range c.applications.InNamespace(configMap.GetNamespace()) {
			if recipe.HooksConfigMap(app) == configMap.GetName() {
				byName(app)
			}
		}
	}
	byClaimName := func(claim metav1.Object) {
		// A claim is named STORAGE-APPLICATION-ORDINAL. Both names may contain dashes, so the
		// application could begin after any of them.
		name, _, ok := state.SplitPodName(claim.GetName())
		for ok {
			_, name, ok = strings.Cut(name, "-")
			notify(claim, name)
		}
	}

	all, labelled := informer.Selector{}, informer.Selector{Labels: state.ApplicationLabel}
	c.applications = informer.New(&state.Application{}, api.store.Applications(namespace), all, func(app metav1.Object) {
		byName(app)
		c.wakeCollector.Notify()
		c.wakeRelationsOf(app.GetNamespace(), app.GetName())
	})
	c.units = informer.New(&state.Unit{}, api.store.Units(namespace), labelled, func(unit metav1.Object) {
		byLabel(unit)
		c.wakeRelationsOf(unit.GetNamespace(), unit.GetLabels()[state.ApplicationLabel])
	})
	c.relations = informer.New(&relation.Relation{}, api.store.Relations(namespace), all, func(object metav1.Object) {
		if r, ok := object.(*relation.Relation); ok {
			notify(r, r.Spec.Provider.Application)
			notify(r, r.Spec.Requirer.Application)
		}
		c.wakeRelations.Notify()
	})
	c.sets = informer.New(&appsv1.StatefulSet{}, api.kube.AppsV1().StatefulSets(namespace), all, byName)
	c.pods = informer.New(&corev1.Pod{}, api.kube.CoreV1().Pods(namespace), labelled, byLabel)
	c.pods.DropFields(shrinkPod)
	c.services = informer.New(&corev1.Service{}, api.kube.CoreV1().Services(namespace), labelled, byLabel)
	c.roles = informer.New(&rbacv1.Role{}, api.kube.RbacV1().Roles(namespace), labelled, byLabel)
	c.bindings = informer.New(&rbacv1.RoleBinding{}, api.kube.RbacV1().RoleBindings(namespace), labelled, byLabel)
	metadataOf := func(resource schema.GroupVersionResource) metadata.ResourceInterface {
		return api.metadata.Resource(resource).Namespace(namespace)
	}
	c.configMaps = informer.New(&metav1.PartialObjectMetadata{}, metadataOf(configMapResource), all, byHooksConfigMap)
	c.claims = informer.New(&metav1.PartialObjectMetadata{}, metadataOf(claimResource), all, byClaimName)
	c.departures = informer.New(&metav1.PartialObjectMetadata{}, metadataOf(departureResource), labelled, informer.Notify(c.wakeCollector))
	return c
}

// wakeRelationsOf wakes the relation worker, if the application has a Relation.
func (c *caches) wakeRelationsOf(namespace, application string) {
	if len(relationsOf(application, c.relations.InNamespace(namespace))) > 0 {
		c.wakeRelations.Notify()
	}
}

// shrinkPod drops the fields that the planner does not read. Whole pods would take most of
// the controller's memory.
func shrinkPod(pod *corev1.Pod) {
	spec := corev1.PodSpec{ServiceAccountName: pod.Spec.ServiceAccountName, NodeName: pod.Spec.NodeName, SchedulingGates: pod.Spec.SchedulingGates}
	if container := podtemplate.FindInitContainer(&pod.Spec); container != nil {
		spec.InitContainers = []corev1.Container{{Name: container.Name, Image: container.Image}}
	}
	if slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == layout.SetupContainer }) {
		spec.InitContainers = append(spec.InitContainers, corev1.Container{Name: layout.SetupContainer})
	}
	if agent := podtemplate.FindAgent(&pod.Spec); agent != nil {
		spec.Containers = []corev1.Container{{Name: agent.Name, Image: agent.Image, Command: agent.Command, Resources: agent.Resources}}
	}
	pod.Spec = spec
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i, c := range statuses {
			statuses[i] = corev1.ContainerStatus{
				Name: c.Name, ContainerID: c.ContainerID, Ready: c.Ready,
				State: c.State, LastTerminationState: c.LastTerminationState, RestartCount: c.RestartCount,
			}
		}
	}
}

// cachesByNamespace has the caches of each namespace that the controller serves. If it serves
// all, there is one entry, under the empty name.
type cachesByNamespace map[string]*caches

func newCachesByNamespace(api clients, namespaces []string, changed func(types.NamespacedName)) cachesByNamespace {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	all := cachesByNamespace{}
	for _, namespace := range namespaces {
		all[namespace] = newCaches(api, namespace, changed)
	}
	return all
}

func (all cachesByNamespace) of(namespace string) *caches {
	return cmp.Or(all[namespace], all[metav1.NamespaceAll])
}

func (all cachesByNamespace) applications() (apps []*state.Application) {
	for _, c := range all {
		apps = append(apps, c.applications.All()...)
	}
	return apps
}

// start runs the informers, and calls synced for each namespace as soon as its caches are
// filled. A namespace that cannot be read therefore delays no other.
func (all cachesByNamespace) start(ctx context.Context, synced func(namespace string, c *caches)) {
	for namespace, c := range all {
		// Nothing waits for these caches, because an uninstall may delete their resource definitions first.
		go c.departures.RunWithContext(ctx)
		go c.relations.RunWithContext(ctx)
		go func() {
			if informer.Start(ctx, c.applications, c.units, c.sets, c.pods, c.services, c.roles, c.bindings, c.configMaps, c.claims) {
				c.synced.Store(true)
				synced(namespace, c)
			}
		}()
	}
}

// managed returns each application that exists, or that was deleted and left objects behind.
// It may return one more than once.
func (c *caches) managed() []types.NamespacedName {
	keys := slices.Concat(c.units.Owners(), c.roles.Owners(), c.bindings.Owners(), c.configMaps.Owners(), c.claims.Owners())
	for _, app := range c.applications.All() {
		keys = append(keys, types.NamespacedName{Namespace: app.Namespace, Name: app.Name})
	}
	for _, set := range c.sets.All() {
		keys = append(keys, types.NamespacedName{Namespace: set.Namespace, Name: set.Name})
	}
	return slices.DeleteFunc(keys, func(key types.NamespacedName) bool { return !c.manages(key) })
}

// manages reports whether the Application exists, or was deleted and left objects behind.
func (c *caches) manages(key types.NamespacedName) bool {
	if c.applications.Get(key.Namespace, key.Name) != nil {
		return true
	}
	role := c.roles.Get(key.Namespace, names.AgentRole(key.Name))
	binding := c.bindings.Get(key.Namespace, names.AgentRole(key.Name))
	isOwnConfigMap := func(m *metav1.PartialObjectMetadata) bool { return plan.IsOwnConfigMap(key.Name, m.Name) }
	isAnnotated := func(claim *metav1.PartialObjectMetadata) bool { return plan.HasClaimNote(&claim.ObjectMeta, key.Name) }
	set := c.sets.Get(key.Namespace, key.Name)
	return len(c.units.OwnedBy(key)) > 0 ||
		role != nil && state.Manages(key.Name, role.Labels) ||
		binding != nil && state.Manages(key.Name, binding.Labels) ||
		isManagedSet(set) ||
		// A pod may still wait in init after the template has lost the sidecar. OrderedReady would never replace it.
		set != nil && slices.ContainsFunc(c.pods.Labelled(key), podstatus.BeforeAdmission) ||
		slices.ContainsFunc(c.configMaps.OwnedBy(key), isOwnConfigMap) ||
		slices.ContainsFunc(c.claims.Labelled(key), isAnnotated)
}

// isManagedSet reports whether the StatefulSet has winddown's sidecar or scheduling gate, or is one that
// "winddown deploy" made and that has no replicas.
func isManagedSet(set *appsv1.StatefulSet) bool {
	if set == nil || set.DeletionTimestamp != nil {
		return false
	}
	template := &set.Spec.Template
	hasOwnLabel := template.Labels[state.ApplicationLabel] == set.Name
	return hasOwnLabel && (podtemplate.HasSidecar(template) || layout.IsGated(&template.Spec)) || plan.IsEmptyDeployment(set)
}
