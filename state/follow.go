package state

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

// FollowOne is [Collection.Follow] for the named object, which is nil while there
// is none.
func (c Collection[T, L]) FollowOne(ctx context.Context, name string, seen func(*T), failed func(error)) {
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	c.Follow(ctx, options, func(objects map[string]*T) { seen(objects[name]) }, failed)
}

// Follow calls seen with the objects that the options select, by name, at first and
// after each change, until the context ends. The map is only lent. Follow outlasts
// every failure, and calls failed with each. It is far smaller than an informer.
func (c Collection[T, L]) Follow(ctx context.Context, options metav1.ListOptions, seen func(map[string]*T), failed func(error)) {
	const longestPause = 5 * time.Second
	var pause time.Duration
	for {
		began := time.Now()
		err := c.followOnce(ctx, options, seen)
		if ctx.Err() != nil {
			return
		}
		// Watches close and expire as a matter of course.
		if err != nil && !apierrors.IsResourceExpired(err) {
			failed(err)
		}
		if time.Since(began) > 2*longestPause {
			pause = 0
		}
		pause = min(max(2*pause, 50*time.Millisecond), longestPause)
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 0.25)):
		}
	}
}

func (c Collection[T, L]) followOnce(ctx context.Context, options metav1.ListOptions, seen func(map[string]*T)) error {
	listCtx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	list, err := c.List(listCtx, options)
	if err != nil {
		return err
	}
	objects := map[string]*T{}
	err = meta.EachListItemWithAlloc(any(list).(runtime.Object), func(item runtime.Object) error {
		object := any(item).(*T)
		objects[metaOf(object).GetName()] = object
		return nil
	})
	if err != nil {
		return err
	}
	options.ResourceVersion = any(list).(metav1.ListInterface).GetResourceVersion()
	seen(objects)

	watcher, err := c.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		switch object, ok := any(event.Object).(*T); {
		case !ok:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			delete(objects, metaOf(object).GetName())
		default:
			objects[metaOf(object).GetName()] = object
		}
		seen(objects)
	}
	return nil
}
