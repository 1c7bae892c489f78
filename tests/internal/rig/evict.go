package rig

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// evictionRequest is one call of the eviction API.
type evictionRequest struct {
	query  metav1.CreateOptions
	delete metav1.DeleteOptions
}

// An EvictOption changes the request that [Unit.TryEvict] sends.
type EvictOption func(*evictionRequest)

// DryRunInQuery asks for a dry run with the URL's parameter dryRun.
func DryRunInQuery(r *evictionRequest) { r.query.DryRun = []string{metav1.DryRunAll} }

// DryRunInBody asks for a dry run in the Eviction's deleteOptions, as "kubectl drain --dry-run=server" does.
func DryRunInBody(r *evictionRequest) { r.delete.DryRun = []string{metav1.DryRunAll} }

// IfUID makes the eviction fail unless the pod has this UID.
func IfUID(uid types.UID) EvictOption {
	return func(r *evictionRequest) { r.delete.Preconditions = metav1.NewUIDPreconditions(string(uid)) }
}

// Evict is like [Unit.DeletePod], but uses the eviction API, as "kubectl drain" does.
func (u Unit) Evict() {
	u.app.t.Helper()
	pod := u.AllowPodDeletion()
	Must(u.app.t, u.app.Kube.CoreV1().Pods(pod.Namespace).EvictV1(u.app.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}}))
	u.awaitPodDeleted(pod)
}

// TryEvict gets one decision from the eviction API, and returns the API server's error. It does not wait for the pod
// to go. It asks again only if the API server was too slow for the webhook to decide, as it can be on a busy machine.
func (u Unit) TryEvict(options ...EvictOption) (answer error) {
	u.app.t.Helper()
	var request evictionRequest
	for _, option := range options {
		option(&request)
	}
	Await(u.app.t, func() error {
		answer = u.postEviction(request)
		isUndecided := answer != nil && Contains(answer.Error(), "cannot tell whether", "deadline") == nil
		return Expect(!isUndecided, "%v", answer)
	})
	return answer
}

func (u Unit) postEviction(request evictionRequest) error {
	return u.app.Kube.CoreV1().RESTClient().Post().
		Namespace(u.app.Namespace).Resource("pods").Name(u.Name).SubResource("eviction").
		VersionedParams(&request.query, scheme.ParameterCodec).
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: u.Name}, DeleteOptions: &request.delete}).
		MaxRetries(0). // The client would otherwise repeat a request that is refused with Retry-After.
		Do(u.app.ctx).Error()
}
