package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// A live snapshot takes several lists, and each can wait 100 ms for the API server to confirm that its own
// cache is current. So three steps of every scale-down are planned from the informer caches: marking units
// dying, marking them dead, and lowering the replicas. Only the objects that each step depends on are then
// read live, by name.

// UnitGenerations holds each Unit's generation, as of the last live snapshot and the worker's own writes
// since then. It is used to detect a cache that is behind. It is nil if the next pass must use a live
// snapshot.
type UnitGenerations map[types.UID]int64

// GenerationsOf returns the generations of the Units in a live snapshot.
func GenerationsOf(s *Snapshot) UnitGenerations {
	// The caches drop managedFields, so a plan from the caches would never remove winddown's entry.
	if s.Set != nil && len(dropManagedFields(s)) > 0 {
		return nil
	}
	known := UnitGenerations{}
	for _, unit := range s.Units {
		known[unit.UID] = unit.Generation
	}
	return known
}

// hasSameUnits reports whether the snapshot has exactly the known Units, by UID.
func (known UnitGenerations) hasSameUnits(s *Snapshot) bool {
	unknown := s.unitsWhere(func(u *state.Unit) bool {
		_, ok := known[u.UID]
		return !ok
	})
	return known != nil && len(known) == len(s.Units) && len(unknown) == 0
}

// IsAheadOf reports whether the snapshot lacks a change that is known to have been made.
func (known UnitGenerations) IsAheadOf(s *Snapshot) bool {
	return s.countUnits(func(u *state.Unit) bool { return u.Generation < known[u.UID] }) > 0
}

// After returns the generations that are known after an attempt at the action. It returns nil if the caches
// cannot be checked for that action's effect.
func (known UnitGenerations) After(a Action, err error) UnitGenerations {
	if note, ok := a.(AnnotateClaim); ok && note.sourceUnit != nil && err == nil {
		return known
	}
	change, ok := a.(UpdateUnit)
	if !ok || known == nil || err != nil && !IsStale(err) {
		return nil
	}
	if err == nil {
		known[change.Seen.UID] = change.Seen.Generation + 1
	}
	return known
}

// PlanFromCache plans from a cached snapshot. If ok is false, the reconcile pass must take a live snapshot
// instead.
func (known UnitGenerations) PlanFromCache(s *Snapshot) (actions []Action, p Preconditions, ok bool) {
	if s.IsDeleted() || s.isAdopting() || !known.hasSameUnits(s) || known.IsAheadOf(s) {
		return nil, p, false
	}
	actions = Next(s)
	p, ok = s.safeFromCache(actions)
	return actions, p, ok && (len(actions) > 0 || s.isStatusSafeFromCache())
}

// Preconditions are the objects that actions planned from the caches depend on, other than those that they
// write. They must be read live before the actions are applied.
type Preconditions struct {
	// MarkedPods are the pods of the units that are about to be marked dying. Marking also depends on the
	// request: the Application, the StatefulSet and the hooks.
	MarkedPods []*corev1.Pod
	// DeadUnits are the units that are about to lose their pods.
	DeadUnits []*state.Unit
	// NotedUnits are the units whose claims are about to be annotated.
	NotedUnits []*state.Unit
}

// safeFromCache reports whether actions planned from the informer caches can be applied, and which objects
// must be read again first.
func (s *Snapshot) safeFromCache(actions []Action) (p Preconditions, ok bool) {
	for _, action := range actions {
		switch a := action.(type) {
		case UpdateUnit:
			after, _ := a.Result() // If the change fails, the Unit is unchanged.
			switch unit, pod := a.Seen, s.Pods[a.Seen.Spec.Ordinal]; {
			case a.onlySavesStatus:
				// This depends only on the Unit that is written. A later save corrects anything that was out of date.
			case after.Spec.Life == unit.Spec.Life:
				return p, false
			case isDying(unit):
				// Marking a unit dead depends only on the Unit that is written.
			case unit.Forced() || pod == nil || !unit.RunsIn(pod.UID):
				// The unit may have a pod without the agent, and such pods are not in the cache.
				return p, false
			default:
				p.MarkedPods = append(p.MarkedPods, pod)
			}
		case AnnotateClaim:
			if a.sourceUnit == nil {
				return p, false
			}
			p.NotedUnits = append(p.NotedUnits, a.sourceUnit)
		case SetReplicas:
			p.DeadUnits = s.unitsWhere(func(u *state.Unit) bool {
				return isDead(u) && s.isWithinReplicas(u.Spec.Ordinal) && s.replicasToReach(u.Spec.Ordinal) > a.Replicas
			})
			if len(p.DeadUnits) != int(s.replicas()-a.Replicas) {
				return p, false
			}
		default:
			return p, false
		}
	}
	return p, true
}

// AreUnchanged reports whether the objects are unchanged. s is the cached snapshot, and latest holds the live reads
// that were made after it.
func (p Preconditions) AreUnchanged(s, latest *Snapshot) bool {
	podChanged := func(pod *corev1.Pod) bool {
		_, o, _ := state.SplitPodName(pod.Name)
		current := latest.Pods[o]
		return current == nil || current.UID != pod.UID || podstatus.AgentReady(current) != podstatus.AgentReady(pod)
	}
	unitReplaced := func(u *state.Unit) bool {
		current := latest.Units[u.Spec.Ordinal]
		return current == nil || current.UID != u.UID
	}
	if len(p.MarkedPods) > 0 && !s.hasSameRequest(latest) {
		return false
	}
	return !slices.ContainsFunc(p.MarkedPods, podChanged) && !slices.ContainsFunc(slices.Concat(p.DeadUnits, p.NotedUnits), unitReplaced)
}

// hasSameRequest reports whether the Application, the StatefulSet and the hooks are unchanged in latest.
func (s *Snapshot) hasSameRequest(latest *Snapshot) bool {
	sameApplication := latest.App != nil && latest.App.UID == s.App.UID && latest.App.Generation == s.App.Generation
	// A request for a scale is an annotation, which does not change the StatefulSet's version.
	sameStatefulSet := latest.Set != nil && s.Set != nil && VersionOf(latest.Set) == VersionOf(s.Set) && len(followReplicas(latest)) == 0
	sameHooks := latest.Hooks.Source == s.Hooks.Source && latest.Hooks.Err == nil
	return sameApplication && sameStatefulSet && sameHooks
}

// isStatusSafeFromCache reports whether a status computed from the caches may be written. It may not if a
// client that is waiting would conclude from it that the wait is over.
func (s *Snapshot) isStatusSafeFromCache() bool {
	conditionType := s.condition().conditionType
	roster := s.roster()
	if !s.App.Observed() || roster != s.App.Status.Roster {
		return conditionType == state.Reconciling && roster.Departing != ""
	}
	return conditionType == state.Reconciling || s.App.Is(conditionType)
}
