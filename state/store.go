package state

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// GroupVersion is the API group and version of winddown's resources.
var GroupVersion = schema.GroupVersion{Group: "winddown.dev", Version: "v1alpha1"}

// Store reads and writes winddown's resources. Its errors are the API server's,
// to be told apart with k8s.io/apimachinery/pkg/api/errors.
type Store struct {
	client, core rest.Interface
}

// NewStore returns a store for the cluster. It knows no other resources than
// winddown's and the Secret, which keeps the agent small.
func NewStore(config *rest.Config) (*Store, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(GroupVersion, &Application{}, &ApplicationList{}, &Unit{}, &UnitList{}, &Departure{}, &DepartureList{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{}, &corev1.SecretList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)

	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	connection, err := rest.HTTPClientFor(config)
	store := &Store{}
	if err == nil {
		config.APIPath, config.GroupVersion = "/apis", &GroupVersion
		store.client, err = rest.RESTClientForConfigAndClient(config, connection)
	}
	if err == nil {
		config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
		store.core, err = rest.RESTClientForConfigAndClient(config, connection)
	}
	return store, errors.Annotate(err, "cannot make an API client")
}

// Applications returns the Applications of a namespace, or of all if it is empty.
func (s *Store) Applications(namespace string) Collection[Application, ApplicationList] {
	return Collection[Application, ApplicationList]{s.client, namespace, "applications"}
}

// Units returns the Units of a namespace, or of all if it is empty.
func (s *Store) Units(namespace string) Collection[Unit, UnitList] {
	return Collection[Unit, UnitList]{s.client, namespace, "units"}
}

// Departures returns the Departures of a namespace, or of all if it is empty.
func (s *Store) Departures(namespace string) Collection[Departure, DepartureList] {
	return Collection[Departure, DepartureList]{s.client, namespace, "departures"}
}

// Secrets returns the Secrets of a namespace, in one of which hooks keep theirs.
func (s *Store) Secrets(namespace string) Collection[corev1.Secret, corev1.SecretList] {
	return Collection[corev1.Secret, corev1.SecretList]{s.core, namespace, "secrets"}
}

// UnitsOf returns an application's units, in no particular order.
func (s *Store) UnitsOf(ctx context.Context, namespace, application string) ([]Unit, error) {
	selector, err := Labels(application).AsValidatedSelector()
	if err != nil {
		return nil, err
	}
	units, err := s.Units(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	return units.Items, nil
}

// Purge deletes an application's Departures, and the Events that winddown wrote of it.
// Events expire by themselves, so the right to delete them is not required.
func (s *Store) Purge(ctx context.Context, namespace, application string) error {
	selector, err := Labels(application).AsValidatedSelector()
	if err != nil {
		return err
	}
	for i, request := range []*rest.Request{s.client.Delete().Resource("departures"), s.core.Delete().Resource("events")} {
		if _, err := request.Namespace(namespace).Param("labelSelector", selector.String()).DoRaw(ctx); err != nil && !apierrors.IsNotFound(err) && (i == 0 || !apierrors.IsForbidden(err)) {
			return err
		}
	}
	return nil
}

type (
	kind interface {
		Application | Unit | Departure | corev1.Secret
	}
	list interface {
		ApplicationList | UnitList | DepartureList | corev1.SecretList
	}
)

// Collection holds the objects of one kind, T, whose list type is L.
type Collection[T kind, L list] struct {
	client    rest.Interface
	namespace string
	resource  string
}

// Get reads an object from the API server, never from a cache.
func (c Collection[T, L]) Get(ctx context.Context, name string) (*T, error) {
	return decode[T](ctx, c.at(c.client.Get()).Name(name))
}

// List reads the objects that the options select.
func (c Collection[T, L]) List(ctx context.Context, options metav1.ListOptions) (*L, error) {
	return decode[L](ctx, c.selecting(options))
}

// Watch follows the objects that the options select.
func (c Collection[T, L]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return c.selecting(options).Watch(ctx)
}

// Create stores a new object.
func (c Collection[T, L]) Create(ctx context.Context, object *T, options metav1.CreateOptions) (*T, error) {
	return decode[T](ctx, withOptions(c.at(c.client.Post()), &options).Body(object))
}

// Swap stores the changes from seen to wanted in metadata and spec, provided
// that seen is still what is stored.
func (c Collection[T, L]) Swap(ctx context.Context, seen, wanted *T) (*T, error) {
	return c.patch(ctx, c.patching(), seen, wanted, metaOf(seen).GetResourceVersion())
}

// SwapStatus is [Collection.Swap] for the status.
func (c Collection[T, L]) SwapStatus(ctx context.Context, seen, wanted *T) (*T, error) {
	return c.patch(ctx, c.patching().SubResource("status"), seen, wanted, metaOf(seen).GetResourceVersion())
}

// Amend is [Collection.Swap] for changes that hold whatever else has changed in the
// same object.
func (c Collection[T, L]) Amend(ctx context.Context, seen, wanted *T, dryRun ...string) (*T, error) {
	return c.patch(ctx, withOptions(c.patching(), &metav1.PatchOptions{DryRun: dryRun}), seen, wanted, "")
}

// Merge applies a JSON merge patch, whatever else has changed.
func (c Collection[T, L]) Merge(ctx context.Context, name string, patch []byte) (*T, error) {
	return decode[T](ctx, c.patching().Name(name).Body(patch))
}

// Delete deletes an object, provided that seen is still what is stored.
func (c Collection[T, L]) Delete(ctx context.Context, seen *T, dryRun ...string) error {
	object := metaOf(seen)
	options := metav1.NewRVDeletionPrecondition(object.GetResourceVersion())
	options.Preconditions.UID, options.DryRun = new(object.GetUID()), dryRun
	return c.at(c.client.Delete()).Name(object.GetName()).Body(options).Do(ctx).Error()
}

// patch sends the difference, not the whole object, so that fields which this release
// does not know are kept. With no version, it applies to any.
func (c Collection[T, L]) patch(ctx context.Context, request *rest.Request, seen, wanted *T, version string) (*T, error) {
	// Left out of the base, the UID and version show up in the patch, where the
	// API server takes them as preconditions.
	base, target := *seen, *wanted
	metaOf(&base).SetUID("")
	metaOf(&base).SetResourceVersion("")
	metaOf(&target).SetUID(metaOf(seen).GetUID())
	metaOf(&target).SetResourceVersion(version)

	from, err := json.Marshal(&base)
	if err != nil {
		return nil, errors.Trace(err)
	}
	to, err := json.Marshal(&target)
	if err != nil {
		return nil, errors.Trace(err)
	}
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return decode[T](ctx, request.Name(metaOf(seen).GetName()).Body(patch))
}

func (c Collection[T, L]) patching() *rest.Request { return c.at(c.client.Patch(types.MergePatchType)) }

func (c Collection[T, L]) at(request *rest.Request) *rest.Request {
	return request.NamespaceIfScoped(c.namespace, c.namespace != "").Resource(c.resource)
}

func (c Collection[T, L]) selecting(options metav1.ListOptions) *rest.Request {
	return withOptions(c.at(c.client.Get()), &options)
}

func withOptions(request *rest.Request, options runtime.Object) *rest.Request {
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func metaOf[T kind](object *T) metav1.Object {
	return any(object).(metav1.Object)
}

func decode[T kind | list](ctx context.Context, request *rest.Request) (*T, error) {
	object := new(T)
	if err := request.Do(ctx).Into(any(object).(runtime.Object)); err != nil {
		return nil, err
	}
	return object, nil
}
