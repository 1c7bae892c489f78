//go:build e2e

package tests

import (
	"testing"

	"winddown.dev/winddown/tests/internal/rig"
)

func TestRedisClusterShrinksWithoutLosingAKey(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	t.Cleanup(func() { kubectl("delete", "namespace", "winddown-demo", "--wait=false") })
	defer cluster.Witness(t, "winddown-demo")()
	demo := rig.Run(t.Context(), "", "env", "CONTEXT=sandbox", "IMAGE="+*image, "REDIS_IMAGE=local.test/redis:debian", "../examples/redis/demo.sh")
	rig.Must(t, rig.Contains(demo.String(), "exit code 0", "redis/4  dying", "remove#1> left the cluster", "All 100000 keys are there"))
}
