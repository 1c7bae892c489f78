package facade

import (
	"context"
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"winddown.dev/winddown/internal/informer"
	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

// WatchStatus yields what [Facade.Status] would return, now and after each
// change, until the context ends. It outlasts a restart of the API server. An
// application that is deleted is simply no longer listed.
func (f *Facade) WatchStatus(ctx context.Context, application string) (iter.Seq[Status], error) {
	// A cache that is refused would wait for ever.
	if _, err := f.Status(ctx, application); err != nil {
		return nil, err
	}
	namespace := f.scope.Namespace
	members := informer.Selector{Labels: memberSelector(application)}
	var named informer.Selector
	if application != "" {
		named.Fields = fields.OneTermEqualSelector("metadata.name", application).String()
	}
	probe, err := f.scope.Store.Units(namespace).Watch(ctx, metav1.ListOptions{LabelSelector: members.Labels})
	if err != nil {
		return nil, scope.Explain(err)
	}
	probe.Stop()

	return func(yield func(Status) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		changed := make(chan struct{}, 1)
		notify := func(metav1.Object) {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
		apps := informer.New(&state.Application{}, f.scope.Store.Applications(namespace), named, notify)
		units := informer.New(&state.Unit{}, f.scope.Store.Units(namespace), members, notify)
		pods := informer.New(&corev1.Pod{}, f.scope.Kube.CoreV1().Pods(namespace), members, notify)
		if !informer.Start(ctx, apps, units, pods) {
			return
		}
		for yield(describe(namespace, apps.All(), units.All(), pods.All())) {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
		}
	}, nil
}
