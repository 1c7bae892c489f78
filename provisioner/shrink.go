package provisioner

import (
	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/state"
)

// finishBatch waits, without limit, until the whole batch is dead. Then it
// shrinks the set, and removes each unit when its pod has gone.
func finishBatch(s *snapshot) []action {
	if units := s.unitsWhere(dying); len(units) > 0 {
		return bury(s, units)
	}
	units := s.unitsWhere(dead)
	if len(units) == 0 {
		return nil
	}
	if needed := s.replicasFor(func(u *state.Unit) bool { return !dead(u) }); s.replicas() > needed {
		return []action{setReplicas{s.set, needed}}
	}
	// A pod deleted before the StatefulSet controller has seen the lower number
	// would come back.
	if !s.settled() {
		return nil
	}
	actions := each(s.leftoverPods(), func(pod *corev1.Pod) action { return deletePod{pod} })
	for _, unit := range units {
		if s.vacated(unit.Spec.Ordinal) {
			actions = append(actions, removeDead(s, unit)...)
		}
	}
	return actions
}

func bury(s *snapshot, units []*state.Unit) []action {
	var actions []action
	for _, unit := range units {
		if unit.Status.TeardownComplete {
			claims := s.claimsToDelete(unit)
			actions = append(actions, changeUnit{seen: unit, what: "mark it dead", event: "UnitDead", change: func(u *state.Unit) error {
				u.Spec.Teardown.DeleteClaims = claims
				return u.Bury()
			}})
		}
	}
	return actions
}

// replicasFor returns the fewest replicas that leave every matching unit a pod.
// It also spares a running pod that has lost its Unit.
func (s *snapshot) replicasFor(match func(*state.Unit) bool) int32 {
	var needed int32
	for o, unit := range s.units {
		if match(unit) {
			needed = max(needed, s.countTo(o))
		}
	}
	for o := range s.pods {
		if s.units[o] == nil && s.inRange(o) && s.occupant(o) != nil {
			needed = max(needed, s.countTo(o))
		}
	}
	return needed
}

// protectStarted puts the replicas back if someone has lowered them below a unit
// that has not been torn down.
func protectStarted(s *snapshot) []action {
	needed := s.replicasFor(func(u *state.Unit) bool { return u.Started() && !u.Finished() && !u.Spec.Released })
	if s.replicas() < needed {
		return []action{setReplicas{s.set, needed}}
	}
	return nil
}

// leftoverPods returns the pods that must go, and that the StatefulSet has not
// deleted. It leaves a dead pod in the middle of its range, and under
// OrderedReady it deletes nothing above an unready pod.
func (s *snapshot) leftoverPods() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, o := range s.podOrdinals() {
		unit := s.units[o]
		isDead := unit != nil && dead(unit) && s.occupant(o) != nil
		isUnwanted := s.held(o) != nil && !s.inRange(o)
		if pod := s.pods[o]; (isDead || isUnwanted) && pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// vacated reports whether the pod at the ordinal has gone, or been replaced by
// one that waits in init.
func (s *snapshot) vacated(o state.Ordinal) bool {
	return s.pods[o] == nil || s.held(o) != nil && s.inRange(o)
}

func removeDead(s *snapshot, unit *state.Unit) []action {
	if actions, done := settleStorage(s, unit); !done {
		return actions
	}
	return []action{removeUnit{unit}}
}
