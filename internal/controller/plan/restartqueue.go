package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// This file decides which unit restarts next, and when.

// queuedRestart is a restart that could begin now, if no other were in progress.
type queuedRestart struct {
	unit   *state.Unit
	reason state.Reason
}

// restartQueue returns the restarts that could begin, in order. Evictions come first, oldest first, because their
// callers give up. The rollout comes before a request, because it fulfils that too. Postponed restarts follow the
// others. An eviction whose caller has stopped trying is left out.
func (s *Snapshot) restartQueue() (queue []queuedRestart) {
	if s.IsDeletedWithoutTeardown() || s.isSuspended() {
		return nil
	}
	for _, unit := range byEvictionAge(s.unitsWhere(s.isEvictionWaiting)) {
		if s.hasRecentAttempt(unit) && s.unitAwaitedByEviction(unit) == nil {
			queue = append(queue, queuedRestart{unit, state.ReasonEviction})
		}
	}
	if unit := s.nextForRollout(); unit != nil {
		queue = append(queue, queuedRestart{unit, state.ReasonRollout})
	}
	if unit := s.nextRequested(); unit != nil && s.unitAwaitedByRequest(unit) == nil {
		queue = append(queue, queuedRestart{unit, state.ReasonRequest})
	}
	queuedAt := func(q queuedRestart) time.Time {
		return ptr.Deref(q.unit.Spec.RestartPostponedAt, metav1.MicroTime{}).Time
	}
	slices.SortStableFunc(queue, func(a, b queuedRestart) int { return queuedAt(a).Compare(queuedAt(b)) })
	return queue
}

// nextForRollout returns the gated unit whose running pod is the next to get the new template, or nil.
func (s *Snapshot) nextForRollout() *state.Unit {
	for _, unit := range s.unitsWhere(s.isChosenForNewTemplate) {
		return unit
	}
	o, exists := s.nextInRollout()
	if !exists {
		return nil
	}
	member, exists := s.memberAt(o)
	isRunning := exists && member.RunsWorkload() && member.Pod.DeletionTimestamp == nil
	if !isRunning || !s.isGatedUnit(member.Unit) || s.rolloutWaitsForOthers(o) || s.isKeptForReplacement(member.Unit) {
		return nil
	}
	return member.Unit
}

// nextRequested returns the first of the units that an operator has asked to restart, or nil. An unready unit goes
// first, because it costs nothing: the lowest, since an OrderedReady StatefulSet creates no pod above that. Then the
// order is from the highest ordinal down, with the leader last.
func (s *Snapshot) nextRequested() *state.Unit {
	requested := slices.DeleteFunc(s.unitsWhere(s.isRestartRequested), s.isKeptForReplacement)
	for _, unit := range slices.Backward(requested) {
		if !s.isServing(unit) {
			return unit
		}
	}
	if len(requested) > 1 && requested[0].Leads() {
		return requested[1]
	}
	return cmp.Or(requested...)
}

// unitAwaitedByEviction returns a unit that must be ready before this one's ready pod is evicted, or nil. An
// OrderedReady StatefulSet would not create that pod again, and the unit would keep the turn.
func (s *Snapshot) unitAwaitedByEviction(u *state.Unit) *state.Unit {
	if lower, blocked := s.unreadyBelow(u.Spec.Ordinal); blocked && s.isServing(u) {
		return s.Units[lower]
	}
	return nil
}

// unitAwaitedByRequest returns a unit that must be ready before this one is restarted on request, or nil. No
// disruption budget applies to a request, so it takes a ready pod only while every other one is ready.
func (s *Snapshot) unitAwaitedByRequest(u *state.Unit) *state.Unit {
	if !s.isServing(u) {
		return nil
	}
	return s.unreadySurvivor()
}

// unreadySurvivor returns the highest unit that stays and has no ready pod, or nil. It leaves out one that can never start.
func (s *Snapshot) unreadySurvivor() *state.Unit {
	return cmp.Or(s.unitsWhere(func(u *state.Unit) bool {
		return s.isSurvivor(u) && s.canStart(u) && !podstatus.IsReady(s.Pods[u.Spec.Ordinal])
	})...)
}

// areRestartsDeferred reports whether no restart may begin yet. A teardown that has begun always comes first.
// One that has not, and a refresh, come first only while they make progress, because the restart may be what they need.
func (s *Snapshot) areRestartsDeferred() bool {
	isProgressing := func(u *state.Unit) bool {
		member, exists := s.memberAt(u.Spec.Ordinal)
		isBusy := u.Spec.Check != nil && !u.PassedCheck() || isRefreshing(u)
		return isBusy && exists && member.CanRunHooks() && isAgentResponding(u, member.Pod) && !isBroken(u) && !hasFailed(u.CurrentHook())
	}
	return len(s.currentBatch()) > 0 || s.countUnits(isProgressing) > 0
}

// isAgentResponding reports whether the unit's agent can run a hook now, even if the workload is unready. A pod on a
// lost node is marked unready, while its containers are still reported as ready.
func isAgentResponding(u *state.Unit, pod *corev1.Pod) bool {
	hasUnreadyContainer := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	isOnlyWorkloadUnready := hasUnreadyContainer && podstatus.AgentReady(pod) && pod.DeletionTimestamp == nil && u.Status.AwaitedPebble == ""
	return podstatus.IsReady(pod) || isOnlyWorkloadUnready
}

// isRestartRequested reports whether an operator has asked to restart the unit's current pod.
func (s *Snapshot) isRestartRequested(u *state.Unit) bool {
	request := u.Spec.RestartRequest
	return request != nil && isAlive(u) && s.Set != nil && s.isCurrentPod(u, request.Pod) && u.RunsIn(request.Pod)
}

// isRolloutTurn reports whether the unit's pod is the next that the rollout replaces.
func (s *Snapshot) isRolloutTurn(u *state.Unit) bool {
	o, exists := s.nextInRollout()
	return exists && o == u.Spec.Ordinal
}

// isWantedByRollout reports whether a new template still calls for the restart that the unit is in.
func (s *Snapshot) isWantedByRollout(u *state.Unit) bool {
	turn := u.Spec.Restart
	isUndecided := turn.Reason == state.ReasonRollout && !s.isSpecObserved()
	isFix := turn.OutOfOrder && s.awaitsRollout(u.Spec.Ordinal)
	return isFix || s.isGatedUnit(u) && (isUndecided || s.isRolloutTurn(u) || s.isChosenForNewTemplate(u))
}

// isChosenForNewTemplate reports whether restartLeavingPods waits for the unit's pre-restart.
func (s *Snapshot) isChosenForNewTemplate(u *state.Unit) bool {
	member, exists := s.memberAt(u.Spec.Ordinal)
	return exists && s.isGatedUnit(u) && s.awaitsNewPod(u) && s.isCurrentPod(u, u.Spec.ReplacePod) && member.RunsWorkload()
}

// isEvictionNeeded reports whether anything still follows from the eviction of a unit that does not have the turn.
// Until winddown has begun to act on an eviction, it counts only while its caller keeps trying.
func (s *Snapshot) isEvictionNeeded(u *state.Unit) bool {
	isBeingActedOn := u.Spec.Destroy != nil && u.Spec.Destroy.ForEviction
	return (s.isEvictionWaiting(u) || s.isReplacedOnEviction(u)) && (s.hasRecentAttempt(u) || isBeingActedOn)
}

// clearFinishedRequests removes each eviction and restart request that has been fulfilled or called off. It keeps
// those of the unit whose turn it is, because their removal tells that an operator has withdrawn them.
func clearFinishedRequests(s *Snapshot) (actions []Action) {
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return u.Spec.Restart == nil && isAlive(u) }) {
		request := unit.Spec.RestartRequest
		switch {
		case unit.Spec.Eviction != nil && !s.isEvictionNeeded(unit):
			actions = append(actions, editUnit(unit, "forget its eviction", func(u *state.Unit) { u.Spec.Eviction = nil }))
		case request != nil && !s.isCurrentPod(unit, request.Pod) && !s.owesPostRestart(unit):
			actions = append(actions, editUnit(unit, "forget its restart request", func(u *state.Unit) { u.Spec.RestartRequest = nil }))
		case unit.Spec.RestartPostponedAt != nil && unit.Spec.Eviction == nil && request == nil && !s.awaitsRollout(unit.Spec.Ordinal):
			actions = append(actions, editUnit(unit, "forget its postponed restart", func(u *state.Unit) { u.Spec.RestartPostponedAt = nil }))
		}
	}
	return actions
}
