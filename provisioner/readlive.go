package provisioner

import (
	"context"
	"encoding/json"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"winddown.dev/winddown/internal/controller/plan"
	"winddown.dev/winddown/internal/kube/names"
	"winddown.dev/winddown/state"
)

// readLive reads a snapshot from the API server, in rounds. The reads are not atomic, so
// their order matters:
//
//   - The hooks come after the Application, so that hooks which were applied before a change
//     of scale are seen together with it.
//   - The Units come after the StatefulSet, whose version is the precondition of a change
//     of replicas.
//   - The pods come after the Units, so that a pod with no Unit is never one whose Unit was
//     removed between the two reads.
func (r *reader) readLive(ctx context.Context) (*plan.Snapshot, error) {
	s := r.newSnapshot()
	rounds := [][]func(context.Context, *plan.Snapshot) error{
		{r.readApplication, r.readSet},
		{r.readNamespace, r.readUnits, r.readHooks, r.readRole, r.readBinding, r.readService},
		{r.readPods, r.readClaims, r.readConfigMaps, r.readRelations},
		{r.verifyRevision, r.readPodTemplates},
		{r.readPreflight},
	}
	for _, round := range rounds {
		group, ctx := errgroup.WithContext(ctx)
		for _, read := range round {
			group.Go(func() error { return catchPanic(func() error { return read(ctx, s) }) })
		}
		if err := group.Wait(); err != nil {
			return nil, errors.Annotate(err, "cannot read the application's objects")
		}
	}
	return s, nil
}

func (r *reader) readApplication(ctx context.Context, s *plan.Snapshot) (err error) {
	s.App, err = nilIfNotFound(r.api.store.Applications(r.key.Namespace).Get(ctx, r.key.Name))
	return err
}

func (r *reader) readSet(ctx context.Context, s *plan.Snapshot) error {
	set, err := nilIfNotFound(r.api.kube.AppsV1().StatefulSets(r.key.Namespace).Get(ctx, r.key.Name, metav1.GetOptions{}))
	s.AddSet(set)
	return err
}

// readNamespace reads the namespace's UID once. It reads the namespace again only when there
// is no Application, to learn whether the namespace is being deleted.
func (r *reader) readNamespace(ctx context.Context, s *plan.Snapshot) error {
	if r.namespaceUID != "" && s.App != nil {
		return nil
	}
	namespace, err := nilIfNotFound(r.api.kube.CoreV1().Namespaces().Get(ctx, r.key.Namespace, metav1.GetOptions{}))
	if err == nil && namespace != nil {
		r.namespaceUID, s.NamespaceUID = namespace.UID, namespace.UID
		s.NamespaceDeleted = namespace.DeletionTimestamp != nil
	}
	return err
}

func (r *reader) readUnits(ctx context.Context, s *plan.Snapshot) error {
	units, err := r.api.store.UnitsOf(ctx, r.key.Namespace, r.key.Name)
	for i := range units {
		s.AddUnit(&units[i])
	}
	if apierrors.IsNotFound(err) && s.IsDeleted() {
		return nil // The resource definition has been deleted, after its last Unit.
	}
	return err
}

func (r *reader) readRole(ctx context.Context, s *plan.Snapshot) error {
	role, err := nilIfNotFound(r.api.kube.RbacV1().Roles(r.key.Namespace).Get(ctx, names.AgentRole(r.key.Name), metav1.GetOptions{}))
	if role != nil && state.Manages(r.key.Name, role.Labels) {
		s.Role = role
	}
	return err
}

func (r *reader) readBinding(ctx context.Context, s *plan.Snapshot) error {
	binding, err := nilIfNotFound(r.api.kube.RbacV1().RoleBindings(r.key.Namespace).Get(ctx, names.AgentRole(r.key.Name), metav1.GetOptions{}))
	if binding != nil && state.Manages(r.key.Name, binding.Labels) {
		s.Binding = binding
	}
	return err
}

// readService reads the Service that was deployed with a charm.
func (r *reader) readService(ctx context.Context, s *plan.Snapshot) error {
	if s.App == nil || s.App.Spec.Charm == nil {
		return nil
	}
	service, err := nilIfNotFound(r.api.kube.CoreV1().Services(r.key.Namespace).Get(ctx, r.key.Name, metav1.GetOptions{}))
	s.AddService(service)
	return err
}

// readPods uses the StatefulSet's selector if it can, because pods from before the adoption
// lack winddown's label.
func (r *reader) readPods(ctx context.Context, s *plan.Snapshot) error {
	selector, err := labels.Set{state.ApplicationLabel: r.key.Name}.AsValidatedSelector()
	if s.Set != nil {
		selector, err = metav1.LabelSelectorAsSelector(s.Set.Spec.Selector)
	}
	if err != nil {
		return err
	}
	list, err := r.api.kube.CoreV1().Pods(r.key.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return err
	}
	for i := range list.Items {
		s.AddPod(&list.Items[i])
	}
	return nil
}

// readPodTemplates reads the ControllerRevisions that the planner needs.
func (r *reader) readPodTemplates(ctx context.Context, s *plan.Snapshot) error {
	s.PodTemplates = map[string]*corev1.PodTemplateSpec{}
	for _, name := range s.RevisionsToRead() {
		revision, err := nilIfNotFound(r.api.kube.AppsV1().ControllerRevisions(r.key.Namespace).Get(ctx, name, metav1.GetOptions{}))
		if err != nil {
			return err
		}
		// The revision's data is a patch of the StatefulSet that holds the whole template.
		var set appsv1.StatefulSet
		if revision != nil && metav1.IsControlledBy(revision, s.Set) && json.Unmarshal(revision.Data.Raw, &set) == nil {
			s.PodTemplates[name] = &set.Spec.Template
		}
	}
	return nil
}

func (r *reader) readConfigMaps(ctx context.Context, s *plan.Snapshot) error {
	selector, err := state.Labels(r.key.Name).AsValidatedSelector()
	if err != nil {
		return err
	}
	configMaps, err := r.listMetadata(ctx, configMapResource, selector)
	for _, configMap := range configMaps {
		s.AddConfigMap(configMap)
	}
	return err
}

func (r *reader) readPreflight(ctx context.Context, s *plan.Snapshot) error {
	r.preflight.update(ctx, r.api, s)
	s.Preflight = r.preflight.result
	return nil
}

func (r *reader) listMetadata(ctx context.Context, resource schema.GroupVersionResource, selector labels.Selector) ([]*metav1.ObjectMeta, error) {
	list, err := r.api.metadata.Resource(resource).Namespace(r.key.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	items := make([]*metav1.ObjectMeta, len(list.Items))
	for i := range list.Items {
		items[i] = &list.Items[i].ObjectMeta
	}
	return items, nil
}

// recordRenderedVersion remembers the version that the StatefulSet has after winddown's own
// write of its template, so that whatever admission made of that write is accepted.
func (r *reader) recordRenderedVersion(ctx context.Context) error {
	set, err := r.api.kube.AppsV1().StatefulSets(r.key.Namespace).Get(ctx, r.key.Name, metav1.GetOptions{})
	if err == nil {
		r.rendered = plan.VersionOf(set)
	}
	return err
}
