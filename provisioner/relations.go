package provisioner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/controller/plan"
	"winddown.dev/winddown/internal/kube/lookup"
	"winddown.dev/winddown/internal/relations"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

const (
	// minRelationInterval lets one round of the relation worker deal with a burst of changes.
	minRelationInterval = 200 * time.Millisecond
	// relationRetryDelay is how long that worker waits after an error.
	relationRetryDelay = 2 * time.Second
)

// relationWorker gives each Relation its ID and its status. One worker serves a set of caches, so that no two relations
// get the same ID. Each application's own worker then passes the relation on to its units.
type relationWorker struct {
	api    clients
	caches *caches
}

func (w relationWorker) run(ctx context.Context) {
	for {
		var err error
		for _, r := range relations.OldestFirst(w.caches.relations.All()) {
			err = cmp.Or(w.reconcile(ctx, r), err)
		}
		delay := minRelationInterval
		if err != nil && ctx.Err() == nil {
			w.caches.wakeRelations.Notify()
			if !plan.IsStale(err) {
				w.api.log.Error("cannot update a Relation", "err", err)
				delay = relationRetryDelay
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		select {
		case <-ctx.Done():
			return
		case <-w.caches.wakeRelations:
		}
	}
}

// reconcile makes the next write that the Relation needs, if any.
func (w relationWorker) reconcile(ctx context.Context, r *relation.Relation) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	in := w.readCached(r)
	if in.IsDueForID(r) {
		return w.assignID(ctx, r, in)
	}
	wanted := r.DeepCopy()
	wanted.Status = in.Status(r, time.Now())
	if equality.Semantic.DeepEqual(wanted.Status, r.Status) {
		return nil
	}
	_, err := w.api.store.Relations(r.Namespace).SwapStatus(ctx, r, wanted)
	return errors.Annotatef(err, "cannot write the status of %s/%s", r.Namespace, r.Name)
}

// assignID begins the relation. It reads the other Relations again, because the cache may lack the last ID that it gave.
func (w relationWorker) assignID(ctx context.Context, r *relation.Relation, in relations.Namespace) error {
	list, err := w.api.store.Relations(r.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return errors.Annotate(err, "cannot list the Relations")
	}
	if in.Relations = lookup.Pointers(list.Items); in.Check(r) != nil {
		return nil // The cache is about to show why, and wakes this worker again.
	}
	for _, app := range w.caches.applications.InNamespace(r.Namespace) {
		in.Applications[app.Name] = app // Its units may have been restored with an ID that no Relation has yet.
	}
	wanted := r.DeepCopy()
	wanted.Spec.ID = in.ChooseID(r)
	_, err = w.api.store.Relations(r.Namespace).Swap(ctx, r, wanted)
	return errors.Annotatef(err, "cannot give %s/%s an ID", r.Namespace, r.Name)
}

func (w relationWorker) readCached(r *relation.Relation) relations.Namespace {
	in := relations.Namespace{Applications: map[string]*state.Application{}, Relations: w.caches.relations.InNamespace(r.Namespace)}
	for _, name := range []string{r.Spec.Provider.Application, r.Spec.Requirer.Application} {
		in.Applications[name] = w.caches.applications.Get(r.Namespace, name)
		in.Units = append(in.Units, w.caches.units.OwnedBy(types.NamespacedName{Namespace: r.Namespace, Name: name})...)
	}
	return in
}

// relationsOf returns those of the Relations that are the application's.
func relationsOf(application string, all []*relation.Relation) []*relation.Relation {
	return slices.DeleteFunc(all, func(r *relation.Relation) bool {
		_, _, isOwn := r.Spec.Ends(application)
		return !isOwn
	})
}

// readRelations reads the application's Relations. It must come after the Units, so that one which a unit has, and which
// is not found, has been deleted. It makes no request for an application that has none.
func (r *reader) readRelations(ctx context.Context, s *plan.Snapshot) error {
	known := s.UnitRelationIDs()
	cached := relationsOf(r.key.Name, r.caches.relations.InNamespace(r.key.Namespace))
	if len(known)+len(cached) == 0 && r.caches.relations.HasSynced() && !s.IsDeleted() {
		return nil
	}
	list, err := r.api.store.Relations(r.key.Namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		// An upgrade has not yet brought the resource definition or the rights, or an uninstall has removed them.
		s.AreRelationsUnknown = true
		return nil
	} else if err != nil {
		return err
	}
	s.Relations = relationsOf(r.key.Name, lookup.Pointers(list.Items))

	isDeleted := func(id relation.ID) bool {
		return !slices.ContainsFunc(relations.Begun(s.Relations), func(r *relation.Relation) bool { return r.Spec.ID == id })
	}
	if !slices.ContainsFunc(known, isDeleted) {
		return nil
	}
	// The deletion of a namespace runs no hooks, because its volumes may be kept for a restore.
	namespace, err := nilIfNotFound(r.api.kube.CoreV1().Namespaces().Get(ctx, r.key.Namespace, metav1.GetOptions{}))
	s.AreRelationsUnknown = namespace == nil || namespace.DeletionTimestamp != nil
	return err
}
