package plan

import (
	"math"

	"winddown.dev/winddown/state"
)

// minScale returns the fewest units that a teardown may leave.
func (s *Snapshot) minScale() int32 {
	if s.App == nil || s.isBeingRemoved() {
		return 0
	}
	return s.App.Spec.Teardown.MinScale
}

// isKept reports whether the unit at the ordinal stays although it is beyond the scale, because of a
// suspension or of spec.teardown.minScale. Neither of them creates a unit.
func (s *Snapshot) isKept(o state.Ordinal) bool {
	unit := s.Units[o]
	return unit != nil && isAlive(unit) && (s.isSuspended() || o.IsWanted(s.firstOrdinal(), s.minScale()))
}

// unitsAboveMinScale returns how many more units may be torn down. It counts only those that have started,
// because no other can take over any data.
func (s *Snapshot) unitsAboveMinScale() int {
	if s.minScale() == 0 {
		return math.MaxInt
	}
	return s.countUnits(func(u *state.Unit) bool { return isAlive(u) && u.Started() }) - int(s.minScale())
}

// canStart reports whether the unit is alive, and has started or still can. Under Hold, a new unit beyond the replicas
// gets no pod, even if minScale keeps it.
func (s *Snapshot) canStart(u *state.Unit) bool {
	o := u.Spec.Ordinal
	return isAlive(u) && (u.Started() || s.Pods[o] != nil || !s.isHolding() || !s.isBeyondReplicas(o))
}

// minScaleCondition returns a Stalled condition if the request cannot be met without going below
// spec.teardown.minScale.
func (s *Snapshot) minScaleCondition() (c condition, isBelow bool) {
	leaving := s.unitsWhere(s.mustLeave)
	switch alive := s.countUnits(isAlive); {
	case len(leaving) > 0 && s.countUnits(s.canStart) <= int(s.minScale()):
		return stalled(state.BelowMinScaleReason,
			"tearing down %s would leave fewer than the %d units of spec.teardown.minScale: add a unit first, lower minScale, or force the removal",
			leaving[0].UnitName(), s.minScale()), true
	case len(leaving) == 0 && alive > int(s.scale()):
		return stalled(state.BelowMinScaleReason, "the scale is %d, and spec.teardown.minScale keeps %d units: raise the scale, or lower minScale",
			s.scale(), alive), true
	default:
		return c, false
	}
}
