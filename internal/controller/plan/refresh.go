package plan

import (
	"cmp"
	"fmt"
	"slices"

	"winddown.dev/winddown/state"
)

// refreshAliveUnits moves the alive units to the current hooks, one at a time. A unit is asked to run
// pre-refresh, and is then pinned to the new hooks. The next unit is asked once it has run post-refresh. An
// alive unit's pin changes nowhere else, so restarting its pod does not skip these hooks.
func refreshAliveUnits(s *Snapshot) []Action {
	var actions []Action
	next, restarting := s.nextToRefresh(), cmp.Or(s.unitInRestart(), s.chosenUnit())
	if restarting != nil {
		next = nil
	}
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return isAlive(u) && u.Spec.Hooks != s.Hooks.Source }) {
		asked := unit.Spec.Check.IsRefreshTo(s.Hooks.Source)
		passed := asked && unit.PassedCheck()
		cannotRunHooks := unit.Status.Problem != ""
		switch {
		case unit == restarting && cannotRecover(unit):
			// The new hooks may be the fix, and no refresh can begin until this restart is over.
			actions = append(actions, s.pinCurrentHooks(unit))
		case !hasFinishedSetup(unit), unit == next && (passed || cannotRunHooks):
			actions = append(actions, s.pinCurrentHooks(unit))
		case unit == next && !asked:
			actions = append(actions, editUnit(unit, "ask it to run pre-refresh", func(u *state.Unit) {
				u.Spec.Check = &state.Check{ID: u.Generation + 1, Hooks: s.Hooks.Source}
			}))
		}
	}
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return u.Spec.Check.IsRefresh() && u != next }) {
		actions = append(actions, editUnit(unit, "withdraw its pre-refresh check", func(u *state.Unit) { u.Spec.Check = nil }))
	}
	return actions
}

// cannotRecover reports whether a unit in a restart is kept from finishing it by a hook that fails or cannot be used.
func cannotRecover(u *state.Unit) bool {
	phase, _ := u.RestartPhase()
	return phase == state.RestartRecovering && (isBroken(u) || hasFailed(u.CurrentHook()))
}

func (s *Snapshot) pinCurrentHooks(u *state.Unit) Action {
	config := s.configForCurrentHooks(u)
	return editUnit(u, "give it the current hooks", func(u *state.Unit) { u.Spec.Hooks, u.Spec.Check, u.Spec.Config = s.Hooks.Source, nil, config })
}

// hasFinishedSetup reports whether the unit has loaded hooks and finished its setup. A unit that has not
// needs no refresh hooks, and may need the new hooks in order to finish.
func hasFinishedSetup(u *state.Unit) bool {
	return u.Status.Hooks != nil && u.Status.Stage != state.StageSetup
}

// isRefreshing reports whether the unit is pinned to new hooks, and has not finished their post-refresh.
func isRefreshing(u *state.Unit) bool {
	return isAlive(u) && hasFinishedSetup(u) && (!u.OnPinnedHooks() || u.Status.Refreshing)
}

// unitBeingRefreshed returns the unit whose turn it is to refresh, or nil if every unit has the current
// hooks.
func (s *Snapshot) unitBeingRefreshed() *state.Unit {
	busy := s.unitsWhere(isRefreshing)
	behind := s.unitsWhere(func(u *state.Unit) bool { return isAlive(u) && hasFinishedSetup(u) && u.Spec.Hooks != s.Hooks.Source })
	// A unit that has begun its refresh comes first, and then a broken one, because it may be what keeps the
	// units above it from getting pods. A restart that is failing or postponed, or a post-teardown, may need the new
	// hooks too. A unit that cannot get a pod is skipped.
	canWait := func(u *state.Unit) bool {
		isRestartFailing := u.Spec.Restart != nil && hasFailed(u.CurrentHook())
		return !isBroken(u) && !isRestartFailing && u.Spec.RestartPostponedAt == nil && u.Spec.PostTeardown == nil
	}
	for _, unit := range slices.Concat(busy, slices.DeleteFunc(slices.Clone(behind), canWait)) {
		if s.Pods[unit.Spec.Ordinal] != nil || s.describeOrderingBlock(unit.Spec.Ordinal) == "" {
			return unit
		}
	}
	return cmp.Or(slices.Concat(busy, behind)...)
}

// isBroken reports whether the unit cannot use its hooks, or has one that is failing.
func isBroken(u *state.Unit) bool {
	return u.Status.Problem != "" || hasFailed(u.Status.Hook) || hasFailed(u.Status.Reaction)
}

// hasFailed reports whether there is a hook, and it has failed at least once.
func hasFailed(hook *state.HookRun) bool { return hook != nil && hook.Failures > 0 }

// nextToRefresh returns the unit whose turn it is to refresh, unless it is already pinned to the current
// hooks.
func (s *Snapshot) nextToRefresh() *state.Unit {
	if unit := s.unitBeingRefreshed(); unit != nil && unit.Spec.Hooks != s.Hooks.Source {
		return unit
	}
	return nil
}

// describeRefresh returns the status message for a refresh that waits for the unit.
func (s *Snapshot) describeRefresh(u *state.Unit) string {
	total := s.countUnits(isAlive)
	behind := s.unitsWhere(func(u *state.Unit) bool { return isAlive(u) && (u.Spec.Hooks != s.Hooks.Source || isRefreshing(u)) })
	message := fmt.Sprintf("new hooks have reached %d of %d units, and wait for %s", total-len(behind), total, u.UnitName())
	if w := s.waitOf(u); w.exists() {
		message += ": " + w.text
	}
	if u.Status.Problem != "" && u.HasOldAgent() {
		message += fmt.Sprintf(`; its agent is of an earlier release, which knows fewer hooks: run "winddown upgrade-agent %s"`, s.Key.Name)
	}
	isFailing := u.Status.Problem != "" || hasFailed(u.CurrentHook())
	if isFailing && s.App.Status.RollbackRevision(s.Hooks.Source.Revision) != "" {
		message += fmt.Sprintf(` ("winddown refresh %s --rollback" returns to the previous hooks)`, s.Key.Name)
	}
	return message
}

// clearRollback removes spec.hooks.rollback once the ConfigMap has changed. Otherwise the rollback would
// apply again if the ConfigMap were ever changed back.
func clearRollback(s *Snapshot) []Action {
	if s.App.Spec.Hooks.Rollback == (state.Rollback{}) || s.Hooks.rolledBack {
		return nil
	}
	wanted := s.App.DeepCopy()
	wanted.Spec.Hooks.Rollback = state.Rollback{}
	return []Action{UpdateApplication{s.App, wanted}}
}

// refreshDyingUnits pins the current hooks in each dying unit whose teardown hooks have not begun. So a hook
// that is applied just after the scale was lowered still runs. It also pins them in a unit that takesFixedHooks.
func refreshDyingUnits(s *Snapshot) []Action {
	return actionsFor(s.unitsWhere(func(u *state.Unit) bool {
		return s.hasOlderHooks(u) && u.Status.Stage != state.StageTeardown || s.takesFixedHooks(u)
	}), s.pinCurrentHooks)
}

// hasOlderHooks reports whether the unit is dying, and has hooks left to run that are not the current ones.
func (s *Snapshot) hasOlderHooks(u *state.Unit) bool {
	return isDying(u) && !u.Finished() && u.Spec.Hooks != s.Hooks.Source
}

// takesFixedHooks reports whether spec.hooks.refreshDying gives the current hooks to a unit in mid-teardown.
func (s *Snapshot) takesFixedHooks(u *state.Unit) bool {
	return s.App.Spec.Hooks.RefreshDying == state.RefreshOnFailure && s.hasOlderHooks(u) && isTeardownFailing(u)
}

// isTeardownFailing reports whether a dying unit's hook has failed, is missing or cannot be loaded.
func isTeardownFailing(u *state.Unit) bool { return isBroken(u) || u.Status.MissingHook != "" }

// newerHooksAdvice says how to give newer hooks to a dying unit that fails with its own, or returns "".
func (s *Snapshot) newerHooksAdvice() string {
	if s.Set == nil || s.Hooks.Err != nil || s.App.Spec.Hooks.RefreshDying == state.RefreshOnFailure {
		return ""
	}
	for _, u := range s.unitsWhere(func(u *state.Unit) bool { return isDying(u) && !u.Finished() && isTeardownFailing(u) }) {
		switch pod := s.Pods[u.Spec.Ordinal]; {
		case s.hasOlderHooks(u):
			return fmt.Sprintf(`newer hooks exist, and %s keeps those that its teardown began with: `+
				`to use the newer ones, set spec.hooks.refreshDying to OnFailure, or run "winddown refresh %s --force-units"`, u.UnitName(), s.Key.Name)
		case u.Spec.Hooks.Path != "" && pod != nil && s.isOutdated(pod):
			return fmt.Sprintf("a newer pod template exists, and %s has the hooks of its own pod: to use the newer ones, set spec.hooks.refreshDying to OnFailure", u.UnitName())
		case !s.isHolding() && s.awaitsRollout(u.Spec.Ordinal):
			return fmt.Sprintf("a newer pod template waits for this teardown: to restart %s from it now, set spec.hooks.refreshDying to OnFailure", u.UnitName())
		}
	}
	return ""
}
