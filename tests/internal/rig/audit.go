package rig

import (
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"winddown.dev/winddown/state"
)

// EndAudit audits what has happened so far, and turns the audit off. Call it before the test deletes the
// StatefulSet, or takes winddown away, while units exist. The guarantees do not cover that.
func (a *App) EndAudit() {
	a.t.Helper()
	a.runAudit()
	a.history.withLock(func() { a.history.auditDisabled = true })
}

// AllowUngatedEviction tells the audit that the current pod may be evicted with no wait for its hooks, because the
// test has made the controller unavailable.
func (u Unit) AllowUngatedEviction() {
	u.app.t.Helper()
	pod := u.Pod()
	Must(u.app.t, Expect(pod != nil, "there is no pod %s", u.Name))
	u.app.history.withLock(func() { u.app.history.podsEvictedUngated[pod.UID] = true })
}

// Witness starts recording a namespace whose application the rig did not create, and returns a function that
// audits it. There is no journal, so the audit checks only the objects.
func (c *Cluster) Witness(t *testing.T, namespace string) (audit func()) {
	t.Helper()
	now, err := c.Kube.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	Must(t, err)
	a := &App{Cluster: c, t: t, ctx: t.Context(), Namespace: namespace, Name: AppName, history: &history{}}
	a.startRecording(now.ResourceVersion)
	return a.runAudit
}

// startRecording records the namespace's pods, StatefulSets, Units and Applications in the history, from a
// resource version on.
func (a *App) startRecording(from string) {
	for _, source := range []cache.WatchFuncWithContext{
		a.Kube.CoreV1().Pods(a.Namespace).Watch, a.Kube.AppsV1().StatefulSets(a.Namespace).Watch,
		a.Store.Units(a.Namespace).Watch, a.Store.Applications(a.Namespace).Watch,
	} {
		Must(a.t, a.history.record(a.ctx, from, source, a.Journal))
	}
}

// runAudit waits until the history is up to date, and reports each violation of a guarantee as an error of the
// test.
func (a *App) runAudit() {
	if a.history.auditDisabled {
		return
	}
	// Read the journal before the Units. Each journal entry is caused by an earlier change of a Unit, so the
	// changes then include the cause of every entry that is audited.
	before := len(a.Journal())
	var changes []change
	Await(a.t, func() error {
		stored := map[types.UID]int{}
		units, err := a.Store.Units(a.Namespace).List(a.ctx, metav1.ListOptions{})
		Must(a.t, err)
		for _, unit := range units.Items {
			stored[unit.UID] = resourceVersion(&unit)
		}
		changes = a.history.sortedChanges()
		return Expect(maps.Equal(latestVersions[*state.Unit](changes), stored), "the watch of Units has not caught up")
	})
	journal := a.Journal()
	seen := before
	for _, c := range changes {
		seen = max(seen, c.journalLength)
	}

	if !a.hasSiblings() {
		a.reportViolations(changes, journal[:seen])
		return
	}
	for _, app := range append(a.siblings, a) {
		app.reportViolations(app.ownChanges(changes), app.ownJournal(journal[:seen]))
	}
}

// reportViolations audits the changes and the journal of one application.
func (a *App) reportViolations(changes []change, journal Journal) {
	// Only hooks that run HookScript write to the journal.
	inJournal := func(hooks ...string) []string {
		return slices.DeleteFunc(slices.Clone(hooks), func(hook string) bool {
			return a.Hooks[hook] != HookScript && a.Hooks["dispatch"] != HookScript
		})
	}
	audit := audit{
		changes: changes, journal: journal, teardownHooks: inJournal(TeardownHooks...), restartHooks: inJournal(PreRestart, PostRestart),
	}
	a.history.withLock(func() {
		audit.podsDeletedByTest = maps.Clone(a.history.podsDeletedByTest)
		audit.hasRacingEvictions = a.history.hasRacingEvictions
		audit.podsEvictedUngated = maps.Clone(a.history.podsEvictedUngated)
		audit.generationsEditedByTest = maps.Clone(a.history.generationsEditedByTest)
		audit.unitsAllowedToSkip = maps.Clone(a.history.unitsAllowedToSkip)
	})
	for _, violation := range audit.run() {
		a.t.Error(violation)
	}
}
