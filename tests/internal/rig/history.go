package rig

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// change is one version of a pod, a Unit, the Application or the StatefulSet.
type change struct {
	object  metav1.Object
	deleted bool
	// journalLength is how many entries the journal had when the change was seen.
	journalLength int
}

// resourceVersion returns the object's resource version as a number. These numbers order changes even across
// kinds, because the sandbox stores everything in one etcd.
func resourceVersion(object metav1.Object) int {
	n, _ := strconv.Atoi(object.GetResourceVersion())
	return n
}

// history records, for the audit, every change in a test's namespace, and which of them the test itself
// caused.
type history struct {
	mu      sync.Mutex
	changes []change
	// podsDeletedByTest holds the pods that the test deleted, or made the StatefulSet delete.
	podsDeletedByTest map[types.UID]bool
	// podsEvictedUngated holds the pods that the test evicted while the controller was unavailable.
	podsEvictedUngated map[types.UID]bool
	// generationsEditedByTest holds the generations of the StatefulSet that the test wrote.
	generationsEditedByTest map[int64]bool
	// unitsAllowedToSkip holds the names of the units that the test has forced, or has made skip a hook.
	unitsAllowedToSkip map[string]bool
	// auditDisabled is set once the guarantees no longer apply.
	auditDisabled bool
	// hasRacingEvictions is set by [WithRacingEvictions].
	hasRacingEvictions bool
}

// record watches one kind of object from a resource version, and appends each change to the history until ctx
// is cancelled.
func (h *history) record(ctx context.Context, from string, source cache.WatchFuncWithContext, journal func() Journal) error {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, from, &cache.ListWatch{WatchFuncWithContext: source})
	if err != nil {
		return err
	}
	recordEvents := func(watcher watch.Interface) {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(metav1.Object); ok {
				h.withLock(func() { h.changes = append(h.changes, change{object, event.Type == watch.Deleted, len(journal())}) })
			}
		}
	}
	go func() {
		// The first watch cannot resume once a changed CRD has made the API server drop its watch history.
		// After that, watch with no resource version, which begins with each object as it is now.
		for recordEvents(watcher); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if current, err := source(ctx, metav1.ListOptions{}); err == nil {
				recordEvents(current)
			}
		}
	}()
	return nil
}

func (h *history) withLock(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// sortedChanges returns the changes so far, in the order in which they happened.
func (h *history) sortedChanges() (changes []change) {
	h.withLock(func() { changes = slices.Clone(h.changes) })
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(resourceVersion(a.object), resourceVersion(b.object)) })
	return changes
}

// latestVersions returns the last resource version of each object of type T, leaving out those that were
// deleted.
func latestVersions[T metav1.Object](changes []change) map[types.UID]int {
	versions := map[types.UID]int{}
	for _, c := range changes {
		if _, ok := c.object.(T); !ok {
			continue
		}
		if c.deleted {
			delete(versions, c.object.GetUID())
		} else {
			versions[c.object.GetUID()] = resourceVersion(c.object)
		}
	}
	return versions
}
