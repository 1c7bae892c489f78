package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/state"
)

// restoreDelay is how long a backup tool gets, after it has created a Unit, to write that Unit's status and
// to create the next Unit.
const restoreDelay = 5 * time.Second

// restoredUnits returns the Units that are copies from a backup, and have not been resumed.
func (s *Snapshot) restoredUnits() []*state.Unit {
	return s.unitsWhere(func(u *state.Unit) bool {
		return u.AwaitsRestore() && !heldByOtherFinalizer(u) || s.hasOwnerFromBackup(u)
	})
}

// isRestoring reports whether restored Units must be resumed before anything else is done. That is
// pointless if both the Application and the StatefulSet have been deleted.
func (s *Snapshot) isRestoring() bool {
	return len(s.restoredUnits()) > 0 && (s.Set != nil || !s.IsDeleted())
}

// hasOwnerFromBackup reports whether the Unit is a restored copy that can be recognised only by its owner
// reference, which has the UID of an earlier Application.
func (s *Snapshot) hasOwnerFromBackup(u *state.Unit) bool {
	owner, hasOwnUID := metav1.GetControllerOf(u), u.Spec.Saved != nil && u.Spec.Saved.UID != ""
	return s.App != nil && owner != nil && owner.UID != s.App.UID && !hasOwnUID && !heldByOtherFinalizer(u)
}

// resumeAt returns when the restored Units can be resumed.
func (s *Snapshot) resumeAt() (at time.Time, waits bool) {
	for _, unit := range s.restoredUnits() {
		if due := unit.CreationTimestamp.Add(restoreDelay); due.After(at) {
			at = due
		}
	}
	return at, !at.IsZero()
}

// resumeRestoredUnits prepares each restored Unit so that a pod can be admitted as it. Nothing else is
// planned until that is done, because every other phase relies on the Units' status.
func resumeRestoredUnits(s *Snapshot) []Action {
	if at, _ := s.resumeAt(); s.Now.Before(at) {
		return nil
	}
	restored := s.restoredUnits()
	if s.App != nil {
		shared := s.App.Status.Shared
		for _, unit := range restored {
			shared = shared.Later(savedOrEmpty(unit).Shared).Later(unit.Status.Shared)
		}
		if shared.Version > s.App.Status.Shared.Version {
			return []Action{s.editStatus("restore the leader's shared data", func(status *state.ApplicationStatus) { status.Shared = shared })}
		}
	}
	// Dying units go first. Until one has its status back, its peers would take it to have left their relation.
	if slices.ContainsFunc(restored, isDying) {
		restored = slices.DeleteFunc(restored, isAlive)
	}
	// Resuming a unit looks at every other unit, so plan no more than one reconcile pass will write.
	return actionsFor(restored[:min(len(restored), MaxActionsPerPass)], s.resumeUnit)
}

func savedOrEmpty(u *state.Unit) *state.Saved { return cmp.Or(u.Spec.Saved, &state.Saved{}) }

// resumeUnit returns the next write that a restored Unit needs.
func (s *Snapshot) resumeUnit(seen *state.Unit) Action {
	if pod := s.Pods[seen.Spec.Ordinal]; pod != nil && seen.RunsIn(pod.UID) {
		// This is the original Unit, because its pod still exists. It has only lost its owner reference.
		return editUnit(seen, "record that it is the original", func(u *state.Unit) { u.Spec.Saved = s.statusToSave(u) })
	}
	if !seen.AwaitsRestore() {
		// While the Unit has that owner, the API server lets pods write its status, and does not let the controller.
		return editUnit(seen, "drop the owner from its backup", func(u *state.Unit) { u.OwnerReferences = nil })
	}
	unit := seen.DeepCopy()
	unit.Spec.Restore = &state.Restore{At: metav1.NewTime(s.Now), Life: unit.Spec.Life, StatusLost: statusIsLost(unit)}
	if unit.Spec.Restore.StatusLost {
		rebuildStatus(unit)
	}
	clearRequests(unit)
	s.resetMembers(unit)
	for i := range unit.Spec.Relations {
		unit.Spec.Relations[i].Restored = true
	}
	if !unit.Spec.Adopted && !isDead(unit) {
		// Assume that it has run, because its volumes may have been backed up later than the Unit was.
		unit.Status.Admitted, unit.Status.Stage = true, cmp.Or(unit.Status.Stage, state.StageSetup)
	}
	for i := range unit.Spec.Storage {
		unit.Spec.Storage[i].Reused = unit.Spec.Storage[i].Reused || isInSetup(unit)
	}
	unit.Spec.Deposed = unit.Spec.Deposed || s.hasOtherLeader(seen)
	unit.Spec.Saved = s.statusToSave(unit)
	if s.App != nil {
		unit.OwnerReferences = s.unitOwner()
	}
	return ResumeUnit{seen, unit}
}

// statusIsLost reports whether the Unit was restored without the status that its agent wrote. If an earlier
// ResumeUnit was interrupted, the status that it wrote names no pod, and so is rebuilt too.
func statusIsLost(u *state.Unit) bool { return u.Status.Pod == "" }

// rebuildStatus reconstructs a lost status from spec.saved. It assumes that the unit had started, unless it
// is known to have been in its setup. A teardown starts again from its first hook, because there is no record
// of which hooks had succeeded.
func rebuildStatus(u *state.Unit) {
	saved := savedOrEmpty(u).DeepCopy()
	u.Status = state.UnitStatus{State: saved.State, Relations: saved.Relations, Ports: saved.Ports, HasPostTeardown: saved.HasPostTeardown}
	if saved.Installed && notAlive(u) {
		// It may hold data, so its workload must run for the teardown. An alive unit runs install again instead, because
		// its volumes may be from before that.
		u.Status.Finished = []state.Hook{state.Install}
	}
	if !saved.InSetup && !u.Spec.Adopted {
		u.Status.Admitted, u.Status.Stage = true, state.StageRestart
	}
	if len(saved.Pebble) > 0 {
		u.Status.Seen.Pebble = map[string]state.SeenPebble{}
	}
	for _, container := range saved.Pebble {
		u.Status.Seen.Pebble[container] = state.SeenPebble{}
	}
	if turn := u.Spec.Restart; turn != nil && !turn.WithoutHooks {
		// pre-restart may have run, and the volumes may show it.
		u.Status.Restart = &state.RestartStatus{ID: turn.ID, Pod: turn.Pod, Reason: turn.Reason, Phase: state.RestartRecovering}
	}
	if isDead(u) && u.Started() && !u.Forced() {
		// A unit that had started, and was not forced, can only have become dead by completing its teardown.
		u.Status.Stage = state.StageTeardown
		u.Status.Finished = u.Spec.Teardown.Hooks
		u.Status.TeardownComplete = true
	}
}

// clearRequests drops the requests and results from before the backup. An action must run only once, and a
// volume that someone has restored must not be deleted.
func clearRequests(u *state.Unit) {
	u.Spec.Check, u.Status.Check = nil, nil
	u.Spec.PostTeardown, u.Status.PostTeardown = nil, nil
	dropRestarts(u)
	u.Spec.Actions = nil
	u.Spec.Resolution = nil
	u.Spec.AdoptedPod = ""
	if u.Spec.Destroy != nil {
		u.Spec.Destroy.DestroyStorage = false
	}
	if u.Spec.Teardown != nil {
		u.Spec.Teardown.DeleteClaims = nil
		u.Spec.Teardown.PostTeardown = nil // The survivors' volumes may be from before it ran.
	}
}

// dropRestarts removes the unit's turn to restart, and every request for one.
func dropRestarts(u *state.Unit) {
	u.Spec.Restart, u.Spec.RestartPostponedAt = nil, nil
	u.Spec.RestartRequest, u.Spec.Eviction = nil, nil
}

// resetMembers rebuilds the members of the unit's relations, which refer to UIDs that no longer exist.
// Otherwise the unit would run relation-departed for peers that stay. Two alive units are left to join each
// other again. If either unit is leaving, they are listed as members, so that each runs relation-departed for
// the other. The units of another application are always left to join again.
func (s *Snapshot) resetMembers(u *state.Unit) {
	for endpoint, relation := range u.Status.Relations {
		relation.Members = nil
		for _, peer := range slices.Backward(s.unitsWhere(anyUnit)) {
			joined := relation.Created && relation.Application == "" && (peer.Status.Relations[endpoint].Created || savedOrEmpty(peer).Relations[endpoint].Created)
			if peer.UID != u.UID && joined && (notAlive(u) || notAlive(peer)) {
				relation.Members = append(relation.Members, state.Member{Peer: peer.Peer()})
			}
		}
		u.Status.Relations[endpoint] = relation
	}
}

// hasOtherLeader reports whether the Unit was restored as the leader, but another unit takes precedence.
func (s *Snapshot) hasOtherLeader(u *state.Unit) bool {
	if !u.Leads() {
		return false
	}
	if s.App != nil {
		named := s.App.Status.Leadership
		if unit := s.Units[named.Ordinal]; unit != nil && unit != u && unit.Peer() == named.Peer {
			return true
		}
	}
	return s.countUnits(func(other *state.Unit) bool {
		precedes := !other.AwaitsRestore() || other.Spec.Ordinal < u.Spec.Ordinal
		return other != u && other.Leads() && precedes
	}) > 0
}

// DescribeRestore returns a message about a restored unit, including what the restore could not bring back.
func DescribeRestore(u *state.Unit) string {
	restore := u.Spec.Restore
	message := u.UnitName() + " was restored from a backup"
	switch {
	case restore.UnitLost:
		message += " without its Unit, so its history and whatever its hooks had stored are lost"
	case restore.StatusLost:
		message += " without its status, so its history is lost"
	}
	if restore.Life == state.Dying && restore.StatusLost {
		message += "; there is no record of its teardown's progress, so that starts again from the first hook"
	}
	return message
}
