package provisioner

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// An action is one write. Each fails with a conflict if the object that it was
// planned from has changed.
type action interface {
	// String completes the sentence "cannot …".
	String() string
	apply(ctx context.Context, api clients, key types.NamespacedName) error
}

func exactly(object metav1.Object) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: &metav1.Preconditions{
		UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion()),
	}}
}
