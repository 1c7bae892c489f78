//go:build simulation

package simulation

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/controller/plan"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// This file does for the simulated cluster what the provisioner's worker does for a real one:
// it makes snapshots, asks the planner, and carries out its actions.

// objects is what a reconcile pass has read, from the caches or live.
type objects struct {
	app           *state.Application
	set           *appsv1.StatefulSet
	hookRevision  string
	units         []*state.Unit
	pods          []*corev1.Pod
	claims        []*metav1.ObjectMeta
	relations     []*relation.Relation
	podTemplates  map[string]*corev1.PodTemplateSpec
	roleIsMarked  bool
	roleIsDeleted bool
	now           time.Time
}

// snapshot converts the objects to the planner's input. The agents' Role and RoleBinding, and the
// hook revision's ConfigMap, are not simulated. They appear to exist for as long as they are needed.
func (read objects) snapshot() *plan.Snapshot {
	s := plan.NewSnapshot(types.NamespacedName{Name: read.set.Name}, read.now)
	s.App = read.app
	s.Set = read.set
	s.Relations = read.relations
	s.Rendered = plan.VersionOf(read.set)
	s.PodTemplates = read.podTemplates
	s.ControllerImage = "winddown"
	s.Hooks.Source.Revision = read.hookRevision
	for _, unit := range read.units {
		s.AddUnit(unit)
	}
	for _, pod := range read.pods {
		s.AddPod(pod)
	}
	for _, claim := range read.claims {
		s.Claims[claim.Name] = claim
	}
	hasDyingUnit := slices.ContainsFunc(read.units, func(u *state.Unit) bool { return u.Spec.Life == state.Dying })
	if !s.IsReleasing() || !read.roleIsDeleted && (s.TemplateHasInitContainer() || hasDyingUnit) {
		s.Role = &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{UID: "role"}}
		if s.App != nil {
			s.Role.Rules = s.AgentRules()
		}
		if read.roleIsMarked {
			s.Role.Annotations = map[string]string{plan.RoleUIDAnnotation: "role"}
		}
		s.Binding = &rbacv1.RoleBinding{RoleRef: s.RoleRef(), Subjects: s.AgentAccounts()}
		s.ConfigMaps = []*metav1.ObjectMeta{{Name: read.hookRevision}}
	}
	return s
}

// worker is the state that the controller keeps for an application between reconcile passes.
type worker struct {
	// generations and hookRevision come from the last live read. They show whether the caches are stale.
	generations  plan.UnitGenerations
	hookRevision string
	failedWrites plan.FailedWrites
}

// requireLiveRead makes the next pass use live reads, and not the caches.
func (w *worker) requireLiveRead() { w.generations = nil }

// plannedPass is the result of planning one reconcile pass.
type plannedPass struct {
	writes []plannedWrite
	// isStillValid reports whether the writes may be made, given a final live read.
	isStillValid func(latest objects) bool
	// isIdle is true if live reads have shown nothing to do, no write is failing, and no restored Unit waits to be resumed.
	isIdle bool
}

// plannedWrite is one of the planner's actions, with the worker that records its result.
type plannedWrite struct {
	plan.Action
	worker *worker
}

// planFromCache plans a pass from the caches. It returns false if the pass needs live reads.
func (w *worker) planFromCache(cached objects) (plannedPass, bool) {
	if w.generations == nil || cached.app == nil || cached.set == nil || cached.hookRevision != w.hookRevision {
		return plannedPass{}, false
	}
	s := cached.snapshot()
	s.FailedWrites = w.failedWrites
	actions, preconditions, ok := w.generations.PlanFromCache(s)
	if !ok {
		return plannedPass{}, false
	}
	isStillValid := func(latest objects) bool { return preconditions.AreUnchanged(s, latest.snapshot()) }
	return plannedPass{writes: w.writesFor(s, actions), isStillValid: isStillValid}, true
}

// planFromLiveReads plans a pass from objects that were read from the API server.
func (w *worker) planFromLiveReads(live objects) plannedPass {
	if w.failedWrites == nil {
		w.failedWrites = plan.FailedWrites{}
	}
	s := live.snapshot()
	s.FailedWrites = w.failedWrites
	if !s.IsDeleted() {
		dropUnreadClaims(s)
	}
	w.generations = plan.GenerationsOf(s)
	w.hookRevision = live.hookRevision
	isStillValid := func(latest objects) bool {
		latestUnits := make([]*metav1.ObjectMeta, len(latest.units))
		for i, unit := range latest.units {
			latestUnits[i] = &unit.ObjectMeta
		}
		return s.IsUnchanged(latest.app, latestUnits)
	}
	actions := plan.Next(s)
	writes := w.writesFor(s, actions)
	awaitsRestore := slices.ContainsFunc(slices.Collect(maps.Values(s.Units)), (*state.Unit).AwaitsRestore)
	return plannedPass{writes, isStillValid, len(actions) == 0 && len(w.failedWrites) == 0 && !awaitsRestore}
}

// dropUnreadClaims removes the volume claims that the real worker would not have. It has only
// those that it takes from its cache, and those that the planner asks it to read.
func dropUnreadClaims(s *plan.Snapshot) {
	toRead := s.ClaimsToRead()
	maps.DeleteFunc(s.Claims, func(name string, claim *metav1.ObjectMeta) bool {
		_, o, _ := state.SplitPodName(name)
		isCached := s.Units[o] != nil || (plan.HasClaimNote(claim, s.Key.Name) && s.NoteAt(o).Life != state.Dead)
		return !isCached && !slices.Contains(toRead, name)
	})
}

// writesFor returns a write for each action. If there is no action, it returns an update of the
// Application's status, if that has changed.
func (w *worker) writesFor(s *plan.Snapshot, actions []plan.Action) (writes []plannedWrite) {
	if len(actions) == 0 && s.App != nil {
		s.ForgetUnplannedWrites()
		if status := s.Status(); !reflect.DeepEqual(status, s.App.Status) {
			wanted := s.App.DeepCopy()
			wanted.Status = status
			// The result of this write must not affect later passes, so a temporary worker records it.
			temporary := &worker{failedWrites: plan.FailedWrites{}}
			return []plannedWrite{{publishStatus{plan.UpdateStatus{Seen: s.App, Wanted: wanted}}, temporary}}
		}
	}
	for _, action := range actions {
		writes = append(writes, plannedWrite{action, w})
	}
	return writes
}

// publishStatus is the write that a worker makes when the planner has no action.
type publishStatus struct{ plan.UpdateStatus }

func (publishStatus) String() string { return "publish the status" }

// apply sends the write, and records its result in the worker. With loseReply, the write still
// reaches the API server, but the worker gets errReplyLost.
func (w plannedWrite) apply(api *cluster, loseReply bool) error {
	err := w.send(api)
	if loseReply {
		err = errReplyLost
	}
	w.worker.generations = w.worker.generations.After(w.Action, err)
	w.worker.failedWrites.Record(w.Action, err, api.now)
	return err
}

// send translates the action into calls to the simulated API server.
func (w plannedWrite) send(api *cluster) error {
	switch a := w.Action.(type) {
	case plan.UpdateApplication:
		return api.updateApplication(a.Seen, a.Wanted)
	case plan.UpdateStatus:
		return api.updateApplication(a.Seen, a.Wanted)
	case publishStatus:
		return api.updateApplication(a.Seen, a.Wanted)
	case plan.FinalizeApplication:
		return api.updateApplication(a.Seen, nil)
	case plan.CreateUnit:
		return api.createUnit(a.Unit)
	case plan.UpdateUnit:
		wanted, err := a.Result()
		if err != nil {
			return err
		}
		if a.HoldPod != nil {
			if err := api.annotatePod(*a.HoldPod); err != nil {
				return err
			}
		}
		return api.updateUnitAsController(a.Seen, wanted)
	case plan.RemoveUnit:
		return api.removeUnit(a.Unit, a.Departure)
	case plan.SetReplicas:
		for _, pod := range a.DeadPods {
			if current := api.pods[ordinalOf(pod.Name)]; current != nil && current.UID == pod.UID {
				_ = api.deletePod(current, false) // The provisioner ignores this error too.
			}
		}
		wanted := *a.Set
		wanted.Spec.Replicas = &a.Replicas
		return api.updateStatefulSet(a.Set, &wanted)
	case plan.CopyScale:
		return api.patchStatefulSet(a.Set, a.Patch())
	case plan.PatchSetMetadata:
		return api.patchStatefulSet(a.Set, a.Patch)
	case plan.CreatePod:
		return api.createSurplusPod(a.Pod)
	case plan.CreateClaim:
		api.ensureClaim(ordinalOf(a.Claim.Name))
		return nil
	case plan.AnnotatePod:
		return api.annotatePod(a)
	case plan.PatchTemplate:
		template, err := injectSidecar(a.Set, a.Sidecar)
		if err != nil {
			return err
		}
		wanted := *a.Set
		wanted.Spec.Template = *template
		return api.updateStatefulSet(a.Set, &wanted)
	case plan.DeletePod:
		return api.deletePod(a.Pod, false)
	case plan.ForceDeletePod:
		return api.deletePod(a.Pod, true)
	case plan.DeleteClaim:
		return api.deleteClaimAsController(a.Claim)
	case plan.AnnotateClaim:
		return api.annotateClaim(a.Claim, a.Note.Annotations(a.Claim.Name))
	case plan.DeleteRelation:
		return api.deleteRelation(a.Relation)
	case plan.PutRole:
		return api.markRole()
	case plan.RetainClaims:
		wanted := *a.Set
		wanted.Spec.PersistentVolumeClaimRetentionPolicy = nil
		return api.updateStatefulSet(a.Set, &wanted)
	case plan.ResumeUnit:
		withStatus := a.Seen.DeepCopy()
		withStatus.Status = a.Wanted.Status
		if err := api.updateUnitStatusAsController(a.Seen, withStatus); err != nil {
			return err
		}
		return api.updateUnitAsController(withStatus, a.Wanted.DeepCopy())
	default:
		panic("the simulation does not implement this action: " + w.String())
	}
}

// injection identifies the arguments of one call to [podtemplate.Inject].
type injection struct{ application, revision, digest string }

// injectedTemplates holds the result of each injection. All histories together have only a few, and each takes long.
var injectedTemplates sync.Map

func injectSidecar(set *appsv1.StatefulSet, sidecar *podtemplate.Sidecar) (*corev1.PodTemplateSpec, error) {
	key := injection{application: set.Name, revision: templateRevision(set)}
	if sidecar != nil {
		key.digest = sidecar.Digest()
	}
	if template, isKnown := injectedTemplates.Load(key); isKnown {
		return template.(*corev1.PodTemplateSpec), nil
	}
	template, err := podtemplate.Inject(set, sidecar)
	if err == nil {
		injectedTemplates.Store(key, template)
	}
	return template, err
}
