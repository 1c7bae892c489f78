//go:build simulation

package simulation

import (
	"maps"
	"slices"
	"sync"
	"testing"
)

// This file counts the situations that the histories reach. A check that passes proves nothing about a situation
// that never occurs.

// situation is something that a history can contain.
type situation string

// These situations show that the checks have something to check.
const (
	preparedPodEvicted         situation = "an eviction takes a prepared pod"
	preparedPodRolled          situation = "the rollout takes a prepared pod"
	preparedPodDeleted         situation = "winddown deletes a prepared pod"
	gatedRolloutUnderRefuse    situation = "a gated rollout goes on without Hold"
	gatedRolloutUnderHold      situation = "a gated rollout goes on under Hold"
	budgetRefusesPreparedPod   situation = "the budget refuses what the webhook has allowed"
	postRestartInNewPod        situation = "post-restart runs in a new pod"
	postRestartInSamePod       situation = "post-restart runs after a restart is called off"
	secondPreRestart           situation = "pre-restart runs in a second pod before post-restart has succeeded"
	restartHookFails           situation = "a restart hook fails"
	restartHookSkipped         situation = "an operator skips a restart hook"
	drainOutlastsCancelAfter   situation = "a restart is called off after its caller has given up"
	restoreDuringRestart       situation = "a backup is taken during a restart"
	suspensionDuringRestart    situation = "a unit is stopped before it has finished post-restart"
	brokenPodReplaced          situation = "winddown deletes a broken pod of a gated unit"
	evictionDuringTeardownHook situation = "a caller tries to evict a pod during a teardown hook"
	rolloutDuringTeardown      situation = "the rollout tries to take the pod of a dying unit"
	deadPodEvicted             situation = "an eviction takes the pod of a dead unit"
	replacedClaimDeleted       situation = "the claim of a replaced unit is deleted"
	budgetRefusesReplacement   situation = "the budget refuses an eviction under Replace"
	replacedUnitSkipsHook      situation = "an operator skips a teardown hook of a replaced unit"
	replacementWithdrawn       situation = "a replacement is withdrawn"
	postTeardownMoved          situation = "post-teardown runs after it has been moved"
	postTeardownForForcedUnit  situation = "post-teardown runs for a forced unit"
	postTeardownSkippedByHand  situation = "an operator skips a post-teardown that no unit can run"
	teardownAboveOrdinalZero   situation = "a unit is torn down where the ordinals do not start at 0"
	unitBelowEarlierStart      situation = "a unit is created after ordinals.start has been lowered to its ordinal"
	peerDeparted               situation = "a unit runs relation-departed for a peer that has left"
	teardownFollowsJoin        situation = "a teardown begins under waitForPeers, and a peer stays"
	leaderWithDataReplaced     situation = "the leadership moves after the application has published data"
	remoteUnitDeparted         situation = "a unit runs relation-departed for a unit that has left the other application"
	remoteApplicationDataRead  situation = "a unit runs relation-changed for the other application's data"
	deletedRelationBroken      situation = "an alive unit runs relation-broken"
	relationBrokenInTeardown   situation = "a dying unit runs relation-broken"
	stopWaitsForRemoteUnit     situation = "stop waits for a unit of the other application"
	failingJoinDropped         situation = "a relation ends while relation-joined is failing"
	relationHookSkipped        situation = "an operator skips a relation hook"
	joinedAfterRestore         situation = "a restored unit joins a unit of the other application"
	missingRelationCreated     situation = "an operator creates a Relation that a restore has left out"
	hooksShareWrite            situation = "one write stores the end of a hook and the start of the next"
)

// These situations are the limits of guarantees 11 to 16, and of relations. Each one excuses a violation.
const (
	webhookWasDown                situation = "limit: an eviction is not reviewed while the webhook is down"
	controllerWasBehind           situation = "limit: the rollout takes a pod before the controller has seen that it must be held"
	lateWriteToPod                situation = "limit: a pod is let go or deleted by a write that was planned before it was protected"
	twoControllersBeginWork       situation = "limit: one controller begins a restart while another begins a teardown or a refresh"
	forcedDuringRestart           situation = "limit: a forced teardown does not wait for a restart"
	forcedDuringRollout           situation = "limit: the pod of a forced unit is held only after it is dying"
	gateWasOpen                   situation = "limit: nothing waits for a restart while the gate is Never"
	newPodNeverReady              situation = "limit: a newer template replaces the unready new pod of a unit in a restart"
	hooksFixRestart               situation = "limit: a unit whose hook has failed in its restart is given new hooks"
	templateFixesTeardown         situation = "limit: refreshDying: OnFailure restarts a dying unit"
	releasedDuringRestart         situation = "limit: a release stops waiting for post-restart"
	badPodDeletedByHand           situation = "limit: an operator must delete the bad pod of a gated unit"
	postRestartSkippedByHand      situation = "limit: an operator must skip a failing post-restart while Hold pauses the rollout"
	restoreLosesRestart           situation = "limit: a backup without the status has no record that post-restart is due"
	unitRestoredLate              situation = "limit: a Unit that is restored after its unit has left may be dying or in a restart"
	relationDeletedBeforeTeardown situation = "limit: a unit does not wait in a relation that was deleted before it became dying"
	joinedDuringDeparture         situation = "limit: a unit that joins in the moment of a departure is not waited for"
	peerCannotGetPod              situation = "limit: a peer that can get no pod until the dead unit's has gone is not waited for"
	restoreLosesHookData          situation = "limit: a backup without the status lacks what hooks have stored since the controller last saved it"
	restoredRelationLost          situation = "limit: a restored relation whose Relation is missing ends with the last unit that was in it"
	agentKeepsLostData            situation = "limit: a running agent keeps the other application's data after a restore has lost it"
)

// commonSituations must each occur in a run of the default length. The others are only logged.
var commonSituations = []situation{
	preparedPodEvicted, preparedPodRolled, preparedPodDeleted, gatedRolloutUnderRefuse, gatedRolloutUnderHold,
	budgetRefusesPreparedPod, postRestartInNewPod, postRestartInSamePod, secondPreRestart, restartHookFails, restartHookSkipped,
	drainOutlastsCancelAfter, restoreDuringRestart, suspensionDuringRestart, brokenPodReplaced, evictionDuringTeardownHook,
	rolloutDuringTeardown, deadPodEvicted, replacedClaimDeleted, replacementWithdrawn, budgetRefusesReplacement, replacedUnitSkipsHook,
	webhookWasDown, forcedDuringRestart, newPodNeverReady, hooksFixRestart, postTeardownMoved, postTeardownForForcedUnit,
	teardownAboveOrdinalZero, unitBelowEarlierStart, peerDeparted, teardownFollowsJoin, leaderWithDataReplaced, remoteUnitDeparted,
	remoteApplicationDataRead, deletedRelationBroken, relationBrokenInTeardown, stopWaitsForRemoteUnit, relationHookSkipped,
	joinedAfterRestore, missingRelationCreated, hooksShareWrite,
}

func (ns *namespace) count(s situation) { ns.situations[s] = true }

func (ns *namespace) countIf(occurs bool, s situation) {
	if occurs {
		ns.count(s)
	}
}

// excuse returns applies, and counts the limit if that is true.
func (ns *namespace) excuse(applies bool, limit situation) bool {
	ns.countIf(applies, limit)
	return applies
}

// tally counts the histories in which each situation has occurred.
type tally struct {
	lock      sync.Mutex
	histories map[situation]int
}

func (all *tally) add(situations map[situation]bool) {
	all.lock.Lock()
	defer all.lock.Unlock()
	for s := range situations {
		all.histories[s]++
	}
}

// report logs the counts. If enough histories have run, it requires each of the common situations.
func (all *tally) report(t *testing.T) {
	for _, s := range slices.Sorted(maps.Keys(all.histories)) {
		t.Logf("%7d histories: %s", all.histories[s], s)
	}
	if t.Failed() || *histories < defaultHistories {
		return
	}
	for _, s := range commonSituations {
		if all.histories[s] == 0 {
			t.Errorf("no history has reached this situation, so change the weights in eventKinds: %s", s)
		}
	}
}
