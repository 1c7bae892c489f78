package state

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

// FollowUnit calls seen with each version of the named Unit, or with nil while
// there is none, until the context ends. It outlasts every failure, and calls
// failed with each.
func (s *Store) FollowUnit(ctx context.Context, namespace, name string, seen func(*Unit), failed func(error)) {
	const longestPause = 5 * time.Second
	var pause time.Duration
	for {
		began := time.Now()
		err := s.followUnitOnce(ctx, namespace, name, seen)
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

func (s *Store) followUnitOnce(ctx context.Context, namespace, name string, seen func(*Unit)) error {
	units := s.Units(namespace)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}

	listCtx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	list, err := units.List(listCtx, options)
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		seen(nil)
	} else {
		seen(&list.Items[0])
	}

	options.ResourceVersion = list.ResourceVersion
	watcher, err := units.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		switch unit, ok := event.Object.(*Unit); {
		case !ok:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			seen(nil)
		default:
			seen(unit)
		}
	}
	return nil
}
