package provisioner

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"winddown.dev/winddown/state"
)

// The simulation takes these preconditions for granted.
func TestWritesThatCannotBeUndoneNameWhatWasRead(t *testing.T) {
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		w.WriteHeader(http.StatusConflict)
	}))
	defer server.Close()
	config := &rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}
	api := clients{store: must(state.NewStore(config)), kube: must(kubernetes.NewForConfig(config))}

	read := metav1.ObjectMeta{Name: "db-1", UID: "u1", ResourceVersion: "7"}
	set, pod, unit := &appsv1.StatefulSet{ObjectMeta: read}, &corev1.Pod{ObjectMeta: read}, &state.Unit{ObjectMeta: read}
	for _, write := range []action{
		editUnit(unit, "start its teardown", func(u *state.Unit) { u.Spec.Life = state.Dying }),
		setReplicas{set, 1}, deletePod{pod}, abandonPod{pod}, deleteClaim{&read}, removeUnit{unit: unit}, deleteSet{set},
	} {
		if err := write.apply(t.Context(), api, types.NamespacedName{Namespace: "prod", Name: "db"}); !isStale(err) {
			t.Fatalf("%v: got %v, want a conflict", write, err)
		}
		if body := <-bodies; !strings.Contains(body, `"uid":"u1"`) || !strings.Contains(body, `"resourceVersion":"7"`) {
			t.Errorf("%v: it lacks a precondition: %s", write, body)
		}
	}
}
