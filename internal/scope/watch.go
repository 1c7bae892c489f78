package scope

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// Watchable is the client of one kind.
type Watchable interface {
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// CheckWatch says why the user cannot watch these kinds of an application's members. An
// informer that is refused says nothing, and only tries again.
func CheckWatch(ctx context.Context, application string, kinds ...Watchable) error {
	for _, kind := range kinds {
		probe, err := kind.Watch(ctx, metav1.ListOptions{LabelSelector: MemberSelector(application)})
		if err != nil {
			return Explain(err)
		}
		probe.Stop()
	}
	return nil
}
