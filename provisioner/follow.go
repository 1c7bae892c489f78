package provisioner

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/state"
)

// An edit of the replicas can still be refused after the webhook has seen it, and a
// teardown cannot be undone. So the webhook only leaves a request in the same write,
// and the provisioner follows one that has been stored.
const (
	// requestAnnotation is on the StatefulSet until its request has been followed.
	requestAnnotation = "winddown.dev/requested-scale"
	// followedAnnotation is on the Application, so that no request is followed twice.
	followedAnnotation = "winddown.dev/followed"
)

type scaleRequest struct {
	scale       int32
	application types.UID
	id          string
}

func newScaleRequest(app *state.Application, scale int32) scaleRequest {
	return scaleRequest{scale, app.UID, strings.ToLower(rand.Text()[:10])}
}

func (r scaleRequest) String() string { return fmt.Sprint(r.scale, " ", r.application, " ", r.id) }

func followReplicas(s *snapshot) []action {
	text, asked := s.set.Annotations[requestAnnotation]
	if !asked {
		return nil
	}
	var r scaleRequest
	_, err := fmt.Sscan(text, &r.scale, &r.application, &r.id)
	if err != nil || s.app == nil || s.app.UID != r.application || !s.app.Follows(-1, r.scale) || s.app.Annotations[followedAnnotation] == r.id || r.scale == s.scale() {
		return []action{patchSetMetadata{s.set, "clear the request for a scale", patchKey("/metadata/annotations", s.set.Annotations, requestAnnotation, "")}}
	}
	wanted := s.app.DeepCopy()
	wanted.Spec.Scale = &r.scale
	metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, followedAnnotation, r.id)
	return []action{changeApplication{s.app, wanted}}
}

// fieldManager is what the API server knows the provisioner's writes by.
const fieldManager = "winddown"

// disown gives up the fields that the provisioner's writes have made its own. They
// include the replicas, and a command under Pebble, and whoever applies the set on
// the server side, as Helm does, would be told of a conflict.
func disown(s *snapshot) []action {
	var patch jsonPatch
	ours := indexes(s.set.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
	for _, i := range slices.Backward(ours) {
		patch = append(patch, patchOperation{Op: "remove", Path: fmt.Sprint("/metadata/managedFields/", i)})
	}
	// The API server takes an empty list to mean no change.
	if len(ours) == 0 || len(ours) == len(s.set.ManagedFields) {
		return nil
	}
	return []action{patchSetMetadata{s.set, "give up the StatefulSet's fields", patch}}
}
