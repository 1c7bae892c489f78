//go:build e2e

package tests

import (
	"net/http"
	"testing"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"winddown.dev/winddown/tests/internal/rig"
)

func TestLeaseDoesNotQueueBehindTheControllersOtherRequests(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: rig.ControllerAccount}
	client, err := rest.HTTPClientFor(config)
	rig.Must(t, err)
	for path, wanted := range map[string]string{
		"/apis/coordination.k8s.io/v1/namespaces/winddown-system/leases/winddown": "leader-election",
		"/apis/winddown.dev/v1alpha1/namespaces/winddown-system/units":            "workload-low",
	} {
		level, err := cluster.Kube.FlowcontrolV1().PriorityLevelConfigurations().Get(t.Context(), wanted, metav1.GetOptions{})
		rig.Must(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+path, nil)
		rig.Must(t, err)
		response, err := client.Do(request)
		rig.Must(t, err)
		rig.Must(t, response.Body.Close())
		got := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID)
		rig.Must(t, rig.Expect(got == string(level.UID), "%s is not at the priority level %s", path, wanted))
	}
}
