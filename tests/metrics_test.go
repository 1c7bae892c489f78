//go:build e2e

package tests

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/tests/rig"
)

// requireDocumentedMetrics needs a failing db/1, and a call to the facade.
func requireDocumentedMetrics(t *testing.T, db *rig.App) {
	t.Helper()
	scraped := db.Kubectl("", "get", "--raw", "/api/v1/namespaces/winddown-system/services/winddown:metrics/proxy/metrics") +
		db.Kubectl("", "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/db-1:%d/proxy/metrics", db.Namespace, layout.ProbePort))
	rig.Must(t, rig.Contains(scraped,
		fmt.Sprintf(`winddown_units_failing{application="db",namespace=%q} 1`, db.Namespace),
		`winddown_hook_duration_seconds_count{hook="remove",outcome="failed"}`))

	page, err := os.ReadFile("../docs/metrics.md")
	rig.Must(t, err)
	list := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1]+" "+match[2])
		}
		return slices.Sorted(slices.Values(found))
	}
	rig.Equal(t, "the metrics that are documented",
		list("(?m)^[|] `(winddown_\\w+)` [|] (\\w+)", string(page)), list(`# TYPE (winddown_\w+) (\w+)`, scraped)...)
}
