package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/state"
)

// WaitClock holds the time at which each current wait was first seen. The worker keeps it in memory, because
// storing it would cost a write for every wait.
type WaitClock map[string]time.Time

// update returns a clock with only the given waits. New ones start now.
func (c WaitClock) update(waits []wait, now time.Time) WaitClock {
	next := WaitClock{}
	for _, w := range waits {
		next[w.clockKey()] = cmp.Or(c[w.clockKey()], now)
	}
	return next
}

// timedWaits returns the waits that have a timeout, and that the application's next step depends on. The text
// of each is a whole message.
func (s *Snapshot) timedWaits() (waits []wait) {
	if s.App == nil || s.Set == nil && !s.IsDeleted() {
		return nil
	}
	if !s.isSpecObserved() {
		w := newWait(state.WaitStatefulSet, "waiting for Kubernetes to act on the StatefulSet's latest spec")
		w.progress = fmt.Sprint(s.Set.Status.ObservedGeneration)
		waits = append(waits, w.stallsAfter(2*time.Minute, state.RolloutStuckReason, `see "kubectl describe statefulset %s", and check kube-controller-manager`, s.Key.Name))
	}
	for _, unit := range s.awaitedUnits() {
		if isDying(unit) && unit.Forced() {
			continue // Its deadline ends the wait.
		}
		w := s.waitOf(unit)
		if !w.exists() {
			// The unit seems idle. If the wait has a timeout, its agent should have done something.
			w.reason, w.text = state.WaitAgent, "it has work to do"
		}
		w.text = fmt.Sprintf("waiting for %s: %s", unit.UnitName(), w.text)
		waits = append(waits, w)
	}
	waits = append(waits, s.peerWaits()...)
	if s.IsReleasing() && s.countUnits(notAlive) == 0 {
		waits = append(waits, s.releaseWait())
	} else if w, upgrading := s.upgradeWait(); upgrading && !s.hasLeavingUnits() {
		waits = append(waits, w)
	} else if !s.IsReleasing() && s.Set != nil && s.isSuspended() {
		waits = append(waits, s.suspensionWait())
	}
	return slices.DeleteFunc(waits, func(w wait) bool { return w.timeout == 0 })
}

// awaitedUnits returns the units that the application's next step depends on. While units are leaving, it
// omits the survivors that they do not wait for, so that a stuck survivor does not make a healthy teardown
// Stalled.
func (s *Snapshot) awaitedUnits() []*state.Unit {
	leaving := s.unitsWhere(notAlive)
	switch {
	case s.Set == nil:
		return slices.DeleteFunc(leaving, isDying)
	case len(leaving) > 0:
		// The current batch is what the application waits for.
	case s.IsReleasing(), s.isSuspended():
		return nil
	case len(s.stoppedUnits()) > 0:
		return s.stoppedUnits()
	case s.unitInRestart() != nil:
		return []*state.Unit{s.unitInRestart()}
	default:
		leaving, _ = s.nextBatch()
	}
	if len(leaving) == 0 {
		return s.unitsWhere(anyUnit)
	}
	awaited := slices.Clone(leaving)
	add := func(u *state.Unit) {
		if u != nil && !slices.Contains(awaited, u) {
			awaited = append(awaited, u)
		}
	}
	for _, unit := range leaving {
		add(s.unitThatBlocksPodOf(unit))
		switch {
		case isDead(unit):
			add(s.peerAwaitingDeparted(unit))
			add(s.unitAskedFor(unit))
		case isAlive(unit) && s.hooksNotReadyReason(unit) == "":
			add(s.peerAwaitingJoin(unit))
		case isAlive(unit):
			// The unit waits for new hooks or for a rollout, and any unit can block those.
			return s.unitsWhere(anyUnit)
		}
	}
	return awaited
}

// peerWaits returns the waits for peers that must run a relation hook, but seem to be idle.
func (s *Snapshot) peerWaits() (waits []wait) {
	if !s.waitsForPeers() {
		return nil
	}
	for _, leaving := range s.unitsWhere(func(u *state.Unit) bool { return isDead(u) || s.mustLeave(u) }) {
		peer := s.peerAwaitingDeparted(leaving)
		if isAlive(leaving) {
			peer = s.peerAwaitingJoin(leaving)
		}
		if peer == nil || s.waitOf(peer).exists() {
			continue
		}
		w := newWait(state.WaitPeer, "waiting for %s to run a relation hook for %s", peer.UnitName(), leaving.UnitName())
		w = w.forUnit(peer.UnitName()).withDetails(leaving.UnitName())
		w.progress = peer.ResourceVersion
		waits = append(waits, w.stallsAfter(2*time.Minute, state.AgentSilentReason,
			`its agent is making no progress: see "kubectl logs %s -c %s", or set spec.teardown.waitForPeers to false`, peer.Name, layout.AgentContainer))
	}
	return waits
}

// findOverdueWait returns a wait that has lasted for its timeout. It prefers one that makes the application Stalled.
func (s *Snapshot) findOverdueWait() (found wait, ok bool) {
	for _, w := range s.timedWaits() {
		since, seen := s.WaitingSince[w.clockKey()]
		timedOut := seen && s.Now.Sub(since) >= w.timeout
		if w.stalledReason != "" && (timedOut || s.isAlreadyStalledBy(w)) {
			return w, true
		}
		if timedOut && !ok {
			found, ok = w, true
		}
	}
	return found, ok
}

// isAlreadyStalledBy reports whether the stored status is Stalled because of this same wait. A new
// controller starts with an empty clock, and would otherwise report Reconciling until the timeout had passed again.
func (s *Snapshot) isAlreadyStalledBy(w wait) bool {
	stored := meta.FindStatusCondition(s.App.Status.Conditions, string(state.Stalled))
	return s.App.Observed() && s.App.Is(state.Stalled) &&
		stored.Reason == string(w.stalledReason) && s.App.Status.WaitingFor == w.toStalledStatus()
}
