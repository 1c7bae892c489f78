package plan

import (
	"cmp"
	"slices"

	"winddown.dev/winddown/state"
)

// unitsWhere returns the units that match, from the highest ordinal down.
func (s *Snapshot) unitsWhere(match func(*state.Unit) bool) []*state.Unit {
	var units []*state.Unit
	for _, unit := range s.Units {
		if match(unit) {
			units = append(units, unit)
		}
	}
	slices.SortFunc(units, func(a, b *state.Unit) int { return cmp.Compare(b.Spec.Ordinal, a.Spec.Ordinal) })
	return units
}

func (s *Snapshot) countUnits(match func(*state.Unit) bool) (count int) {
	for _, unit := range s.Units {
		if match(unit) {
			count++
		}
	}
	return count
}

func anyUnit(*state.Unit) bool { return true }

func isAlive(u *state.Unit) bool { return u.Spec.Life == state.Alive }

func isDying(u *state.Unit) bool { return u.Spec.Life == state.Dying }

func isDead(u *state.Unit) bool { return u.Spec.Life == state.Dead }

func notAlive(u *state.Unit) bool { return !isAlive(u) }

// heldByOtherFinalizer reports whether the Unit has been deleted, and remains only because of another
// controller's finalizer.
func heldByOtherFinalizer(u *state.Unit) bool {
	return u.DeletionTimestamp != nil && !slices.Contains(u.Finalizers, state.Finalizer)
}

// isSurvivor reports whether the unit is alive and stays: it is within the scale, and nobody has asked to
// remove it.
func (s *Snapshot) isSurvivor(u *state.Unit) bool {
	return isAlive(u) && s.isWanted(u.Spec.Ordinal) && u.Spec.Destroy == nil
}

// mustLeave reports whether the unit is still alive, but is surplus or has been named for removal.
func (s *Snapshot) mustLeave(u *state.Unit) bool { return isAlive(u) && !s.isSurvivor(u) }

// roster returns which units stay and which leave, as hooks and the status show it.
func (s *Snapshot) roster() state.Roster {
	// An OrderedReady StatefulSet creates no pod above a unit that is being torn down. A new unit there is
	// left out of the survivors, or the hooks might wait for a pod that cannot exist until they have ended.
	leaving := s.unitsWhere(notAlive)
	canHavePod := func(u *state.Unit) bool {
		if u.Started() || len(leaving) == 0 || s.Set == nil || !s.isOrdered() {
			return true
		}
		lowestLeaving := leaving[len(leaving)-1]
		return u.Spec.Ordinal < lowestLeaving.Spec.Ordinal
	}
	return state.Roster{
		PlannedUnits: max(s.scale(), int32(s.countUnits(s.isSurvivor))),
		Survivors:    ordinalsOf(s.unitsWhere(func(u *state.Unit) bool { return s.isSurvivor(u) && canHavePod(u) })),
		Departing:    ordinalsOf(s.unitsWhere(func(u *state.Unit) bool { return !s.isSurvivor(u) })),
	}
}

func ordinalsOf(units []*state.Unit) state.Ordinals {
	ordinals := make([]state.Ordinal, len(units))
	for i, unit := range units {
		ordinals[i] = unit.Spec.Ordinal
	}
	return state.NewOrdinals(ordinals...)
}

func unitNames(units []*state.Unit) []string {
	names := make([]string, len(units))
	for i, unit := range units {
		names[i] = unit.UnitName()
	}
	return names
}

// hasLeavingUnits reports whether any unit is not a survivor.
func (s *Snapshot) hasLeavingUnits() bool { return s.countUnits(s.isSurvivor) < len(s.Units) }
