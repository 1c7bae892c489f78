//go:build e2e

package tests

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/tests/internal/rig"
)

var operations = flag.Int("operations", 200, "how many scale operations the chaos test makes")

func TestScalingUnderChaos(t *testing.T) {
	requireSoak(t)
	const most = 4
	random, slow := rand.New(rand.NewPCG(*seed, 0)), rig.Script("remove", "sleep 1")
	apps := []*rig.App{cluster.Start(t, rig.Unwatched, slow), cluster.Start(t, rig.Unwatched, slow, rig.Ordered)}
	faults, scales := map[string]int{}, []int{3, 3}
	for operation := range *operations {
		i := random.IntN(len(apps))
		db, unit := apps[i], apps[i].Unit(state.Ordinal(random.IntN(most)))
		scales[i] = random.IntN(most + 1)
		db.Scale(scales[i])
		time.Sleep(time.Duration(random.ExpFloat64() * float64(1500*time.Millisecond)))

		switch pod, lot := unit.Pod(), random.IntN(100); {
		case lot < 3:
			cluster.KillPart(t, "kube-apiserver")
			faults["API server"]++
		case lot < 8:
			cluster.KillPart(t, "kubelet")
			faults["kubelet"]++
		case lot < 18:
			cluster.KillController(t)
			faults["controller"]++
		case pod == nil:
		case lot < 55:
			db.Kubectl("", "delete", "pod", pod.Name, "--wait=false", "--ignore-not-found")
			faults["pod"]++
		default:
			if agent := rig.AgentOf(pod.UID); agent != nil && agent.Kill() == nil {
				faults["agent"]++
			}
		}
		if operation%20 == 19 || operation == *operations-1 {
			for i, db := range apps {
				db.AwaitScale(scales[i])
				for o := range state.Ordinal(most) {
					rig.Must(t, db.Unit(o).Journal().Judge(int(o) < scales[i]))
				}
			}
		}
	}
	cluster.ScaleController(t, 2)
	t.Logf("%d operations, %d teardowns, and these kills: %v", *operations,
		len(slices.Concat(apps[0].Journal(), apps[1].Journal()).Of("remove", rig.Succeeded)), faults)
}
