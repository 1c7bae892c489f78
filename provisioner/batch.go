package provisioner

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/layout"
	"winddown.dev/winddown/state"
)

// doomUnstarted lets surplus units that never ran die at once, without hooks.
func doomUnstarted(s *snapshot) []action {
	// Until the set is settled, it may yet make a pod without the gate.
	if !s.settled() {
		return nil
	}
	var unstarted []*state.Unit
	for _, unit := range s.unitsWhere(s.surplus) {
		if !unit.Started() {
			unstarted = append(unstarted, unit)
		} else if s.ordered() {
			// A pod held in init would keep this one from ever restarting.
			break
		}
	}
	return s.doom(unstarted, "")
}

// markBatch marks the next batch dying, once every unit in it is fit to go.
func markBatch(s *snapshot) []action {
	batch, members := s.nextBatch()
	if slices.ContainsFunc(batch, func(u *state.Unit) bool { return s.unfit(u) != "" }) {
		return nil
	}
	return s.doom(batch, members)
}

// nextBatch returns the alive units to mark next, and the batch that they join.
func (s *snapshot) nextBatch() ([]*state.Unit, state.Ordinals) {
	surplus := s.unitsWhere(s.surplus)
	if leaving := s.unitsWhere(doomed); len(leaving) > 0 {
		// A batch takes several writes to mark, and only its own members may
		// still join it. Any other unit may be where its hooks are sending data.
		for _, unit := range leaving {
			if members := unit.Spec.Teardown.Batch; members != "" {
				ordinals := members.List()
				return slices.DeleteFunc(surplus, func(u *state.Unit) bool {
					_, member := slices.BinarySearch(ordinals, u.Spec.Ordinal)
					return !member
				}), members
			}
		}
		return nil, ""
	}
	size := int(s.app.Spec.Teardown.Batch)
	if s.ordered() {
		// An OrderedReady StatefulSet deletes nothing while a lower pod is unready.
		size = 1
	}
	if size > 0 && size < len(surplus) {
		surplus = surplus[:size]
	}
	return surplus, ordinalsOf(surplus)
}

// unfit says why the unit cannot be marked dying yet, or nothing if it can.
func (s *snapshot) unfit(u *state.Unit) string {
	switch pod := s.pods[u.Spec.Ordinal]; {
	case !u.Status.Admitted, pod != nil && !layout.HasGate(&pod.Spec):
		// It has no agent, and a dying pod would stall the rollout that brings one.
		return "has no agent yet"
	case u.Spec.Hooks != s.hooks.source || !u.OnPinnedHooks():
		// A "remove" that was just added would be skipped.
		return "has not loaded the current hooks"
	case u.Status.Problem != "":
		return "cannot use its hooks"
	case pod != nil && u.RunsIn(pod.UID) && u.Status.Stage.Serves() && !layout.AgentReady(pod):
		// A slow kubelet would publish that answer after the teardown had begun.
		return "has answered its probe, unknown to Kubernetes so far"
	default:
		return ""
	}
}

func (s *snapshot) doom(units []*state.Unit, batch state.Ordinals) []action {
	if len(units) == 0 {
		return nil
	}
	teardown := state.Teardown{
		Reason:     state.ReasonScaleDown,
		Since:      metav1.NewTime(s.now),
		Batch:      batch,
		DrainDelay: metav1.Duration{Duration: s.drainDelay()},
		Roster:     s.roster(),
	}
	return each(units, func(u *state.Unit) action {
		return changeUnit{
			seen:   u,
			change: func(u *state.Unit) error { return u.Doom(teardown) },
			what:   fmt.Sprintf("start its teardown (%s)", teardown.Reason),
			event:  "UnitDying",
		}
	})
}

func (s *snapshot) drainDelay() time.Duration {
	if delay := s.app.Spec.Teardown.DrainDelay; delay != nil {
		return delay.Duration
	}
	return 0
}
