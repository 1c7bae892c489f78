package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/controller/disruption"
	"winddown.dev/winddown/state"
)

// The eviction webhook records each attempt that must wait in the Unit's spec.eviction. This file acts on those
// records. Nothing tells when a caller has stopped, so a record counts until spec.restarts.cancelAfter has passed.

// hasLiveEviction reports whether a caller has recently tried to evict the pod that the unit runs in.
func (s *Snapshot) hasLiveEviction(u *state.Unit) bool {
	eviction := u.Spec.Eviction
	return eviction != nil && s.isCurrentPod(u, eviction.Pod) && u.RunsIn(eviction.Pod) && s.Now.Before(s.evictionEndsAt(eviction))
}

func (s *Snapshot) evictionEndsAt(eviction *state.Eviction) time.Time {
	return eviction.LastAt.Add(s.restartsSpec().CancelDelay())
}

// isEvictionWaiting reports whether an eviction waits for the unit's restart.
func (s *Snapshot) isEvictionWaiting(u *state.Unit) bool {
	return s.hasLiveEviction(u) && s.isGatedUnit(u) && s.restartsSpec().OnEviction != state.ReplaceOnEviction
}

// isReplacedOnEviction reports whether an eviction waits for the alive unit's teardown.
func (s *Snapshot) isReplacedOnEviction(u *state.Unit) bool {
	return s.hasLiveEviction(u) && isAlive(u) && s.restartsSpec().OnEviction == state.ReplaceOnEviction && !s.IsDeletedWithoutTeardown()
}

// isKeptForReplacement reports whether the unit must not restart, because it is to be replaced. The caller would
// evict its next pod before that has run, and the unit would keep its volumes. That does not apply if the replacement
// itself waits for a new template: for its hooks, for a failing post-restart, or to give another unit its agent.
func (s *Snapshot) isKeptForReplacement(u *state.Unit) bool {
	if !s.isReplacedOnEviction(u) {
		return false
	}
	isGivenFix := u.Spec.Restart != nil && u.Spec.Restart.OutOfOrder
	blocksAdoption := s.awaitsRollout(u.Spec.Ordinal) && slices.ContainsFunc(s.podOrdinals(), s.awaitsAgent)
	return !isGivenFix && !s.isChosenForNewTemplate(u) && !blocksAdoption
}

// byEvictionAge sorts units that have an eviction, oldest first, and returns them.
func byEvictionAge(units []*state.Unit) []*state.Unit {
	slices.SortStableFunc(units, func(a, b *state.Unit) int { return a.Spec.Eviction.Since.Compare(b.Spec.Eviction.Since.Time) })
	return units
}

// hasRecentAttempt reports whether the caller of the unit's eviction seems to be still trying.
func (s *Snapshot) hasRecentAttempt(u *state.Unit) bool {
	return s.Now.Before(u.Spec.Eviction.LastAt.Add(disruption.CallerPatience))
}

// awaitsCaller reports whether the unit's pod is left for an eviction's caller to delete. Callers retry by the pod's
// name, so if anyone else deleted it, the caller would go on to evict its replacement.
func (s *Snapshot) awaitsCaller(u *state.Unit) bool {
	eviction := u.Spec.Eviction
	if eviction == nil || !s.isCurrentPod(u, eviction.Pod) || !s.Now.Before(callerExpectedUntil(eviction)) {
		return false
	}
	if isAlive(u) {
		return s.isEvictionWaiting(u)
	}
	return s.isWanted(u.Spec.Ordinal) && !u.Forced()
}

// callerExpectedUntil returns until when winddown expects the caller's next attempt. Once the eviction is allowed
// that time is fixed, because a disruption budget may go on refusing it until winddown has done something else.
func callerExpectedUntil(eviction *state.Eviction) time.Time {
	if eviction.AllowedAt != nil {
		return eviction.AllowedAt.Add(disruption.CallerPatience)
	}
	return eviction.LastAt.Add(disruption.CallerPatience)
}

// allowEvictions lets callers evict the pods of dead units, once nothing else needs those.
func allowEvictions(s *Snapshot) []Action {
	isUnneeded := s.unneededFilter()
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool {
		return isUnneeded(u) && s.awaitsCaller(u) && u.Spec.Eviction.AllowedAt == nil
	}), func(u *state.Unit) Action {
		return editUnit(u, "allow its eviction", func(u *state.Unit) { u.Spec.Eviction.AllowedAt = new(metav1.NewMicroTime(s.Now)) })
	})
}

// withdrawReplacements withdraws the removal of each unit that is still alive when its eviction is called off.
// It also does so when any unit has to leave for another reason, because that one may have been meant to take the data.
func withdrawReplacements(s *Snapshot) []Action {
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool {
		if !isAlive(u) || u.Spec.Destroy == nil || !u.Spec.Destroy.ForEviction {
			return false
		}
		isOnlyOneLeaving := s.isWanted(u.Spec.Ordinal) && s.countUnits(s.isSurvivor) == len(s.Units)-1
		return !s.isReplacedOnEviction(u) || !isOnlyOneLeaving || s.cannotReplaceReason(u) != ""
	}), func(u *state.Unit) Action {
		return editUnit(u, "withdraw its replacement", func(u *state.Unit) { u.Spec.Destroy = nil })
	})
}

// replaceEvictedUnit asks for the removal of one unit, with its volumes, under onEviction: Replace. The usual
// teardown follows, and then a new unit at the same ordinal.
func replaceEvictedUnit(s *Snapshot) []Action {
	unit := s.replaceableUnit()
	if unit == nil || s.unitInRestart() != nil {
		return nil
	}
	request := &state.DestroyRequest{By: unit.Spec.Eviction.By, At: metav1.NewMicroTime(s.Now), DestroyStorage: true, ForEviction: true}
	return []Action{editUnit(unit, "replace it for its eviction", func(u *state.Unit) { u.Spec.Destroy = request })}
}

// replaceableUnit returns the next unit to replace if nothing but a restart keeps that from beginning, or nil.
func (s *Snapshot) replaceableUnit() *state.Unit {
	unit := s.nextToReplace()
	if unit == nil || s.hasLeavingUnits() || s.unreadyOtherThan(unit) != nil || s.cannotReplaceReason(unit) != "" {
		return nil
	}
	return unit
}

// nextToReplace returns the unit to replace next, or nil. No volume is deleted for a caller that has stopped trying.
func (s *Snapshot) nextToReplace() *state.Unit {
	evicted := byEvictionAge(s.unitsWhere(func(u *state.Unit) bool { return s.isReplacedOnEviction(u) && s.isSurvivor(u) && s.hasRecentAttempt(u) }))
	// An unready unit goes first, because every other one waits for it.
	return cmp.Or(slices.Concat(slices.DeleteFunc(slices.Clone(evicted), s.isServing), evicted)...)
}

// unreadyOtherThan returns another unit that has no ready pod, or nil. So each replacement waits for the last one.
func (s *Snapshot) unreadyOtherThan(unit *state.Unit) *state.Unit {
	for _, other := range s.unitsWhere(func(u *state.Unit) bool { return u != unit && !s.isServing(u) }) {
		return other
	}
	return nil
}

// unitAwaitedByReplacement returns a unit that must be ready before this one is torn down for its eviction, or nil.
func (s *Snapshot) unitAwaitedByReplacement(u *state.Unit) *state.Unit {
	if u.Spec.Destroy == nil || !u.Spec.Destroy.ForEviction {
		return nil
	}
	return s.unreadyOtherThan(u)
}

// cannotReplaceReason returns why deleting the unit's volumes could lose the only copy of its data, or "".
func (s *Snapshot) cannotReplaceReason(u *state.Unit) string {
	switch {
	case len(s.Units) < 2:
		return "no other unit could take over its data: add a unit, or set spec.restarts.onEviction to Restart"
	case !u.CanHandOver():
		return `it has no "remove" or storage-detaching hook to hand over its data: add one, or set spec.restarts.onEviction to Restart`
	default:
		return ""
	}
}
