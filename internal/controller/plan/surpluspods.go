package plan

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// Kubernetes does not replace a pod beyond the StatefulSet's replicas. Under Hold, a unit there still has to
// run its teardown, so winddown replaces its pod.

// recordPodRevisions stores, in each Unit, the revision of the pod that it runs in.
func recordPodRevisions(s *Snapshot) (actions []Action) {
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return !u.Finished() }) {
		if unit.Spec.ReplacePod != "" && !s.isSurvivor(unit) {
			continue // restartLeavingPods has chosen the revision.
		}
		revision := ""
		if s.App.Spec.DirectScaling == state.HoldScaling {
			revision = unit.Spec.PodRevision
			if pod := s.Pods[unit.Spec.Ordinal]; pod != nil && unit.RunsIn(pod.UID) {
				revision = revisionOf(pod)
			}
		}
		if unit.Spec.PodRevision != revision || unit.Spec.ReplacePod != "" {
			actions = append(actions, editUnit(unit, "record the revision of its pod", func(u *state.Unit) {
				u.Spec.PodRevision, u.Spec.ReplacePod = revision, ""
			}))
		}
	}
	return actions
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

// replaceSurplusPods does for each unit beyond the replicas what the StatefulSet controller does for the
// others. It creates a missing volume claim or pod, and deletes a pod that has ended, as an evicted one has.
func replaceSurplusPods(s *Snapshot) (actions []Action) {
	for _, unit := range s.unitsWithOwnPods() {
		o := unit.Spec.Ordinal
		pod := s.Pods[o]
		switch missing := s.missingClaims(o); {
		case len(missing) > 0 && (pod == nil || pod.Spec.NodeName == ""):
			actions = append(actions, missing...)
		case pod == nil:
			if pod, err := s.newSurplusPod(unit); err == nil {
				actions = append(actions, CreatePod{pod})
			}
		case pod.DeletionTimestamp == nil && podstatus.HasEnded(pod):
			actions = append(actions, DeletePod{pod})
		}
	}
	return actions
}

// missingClaims returns an action for each volume claim that the ordinal lacks.
func (s *Snapshot) missingClaims(o state.Ordinal) (actions []Action) {
	for _, template := range s.Set.Spec.VolumeClaimTemplates {
		if len(s.claimsOf(o, template.Name)) == 0 {
			actions = append(actions, CreateClaim{podtemplate.NewClaim(s.Set, template, o)})
		}
	}
	return actions
}

// deleteUnwantedPods deletes the pods beyond the replicas that are blocked in init, if the StatefulSet cannot. It
// cannot delete a pod that is held or, under OrderedReady, an unready pod that is above another.
func deleteUnwantedPods(s *Snapshot) (actions []Action) {
	for _, o := range s.podOrdinals() {
		pod := s.podBlockedInInit(o)
		if pod == nil || pod.DeletionTimestamp != nil || s.isWithinReplicas(o) || !s.isSpecObserved() {
			continue
		}
		isUnreadyBelow := func(lower state.Ordinal) bool { return lower < o && !podstatus.IsReady(s.Pods[lower]) }
		if layout.IsHeld(pod) || s.isOrdered() && s.Units[o] == nil && slices.ContainsFunc(s.podOrdinals(), isUnreadyBelow) {
			actions = append(actions, DeletePod{pod})
		}
	}
	return actions
}

// unitsWithOwnPods returns the units whose pods winddown must keep in existence, because the StatefulSet will not.
func (s *Snapshot) unitsWithOwnPods() []*state.Unit {
	if !s.isHolding() || !s.isSpecObserved() {
		return nil
	}
	needsPod := s.needsPod()
	// After a suspension, the pods of an OrderedReady StatefulSet start in order. At any other time, a unit that is
	// leaving gets its pod at once, because the pods below it may be unready until it has left.
	var lowestStopped *state.Unit
	if stopped := s.stoppedUnits(); len(stopped) > 0 && s.isOrdered() {
		lowestStopped = stopped[len(stopped)-1]
	}
	return s.unitsWhere(func(u *state.Unit) bool {
		awaitsTurn := u.Spec.Stopped && lowestStopped != nil && lowestStopped.Spec.Ordinal < u.Spec.Ordinal
		return s.isBeyondReplicas(u.Spec.Ordinal) && needsPod(u) && !awaitsTurn
	})
}

// RevisionsToRead returns the names of the ControllerRevisions from which a pod may have to be created, or which
// may show that the template was reverted after a release.
func (s *Snapshot) RevisionsToRead() (names []string) {
	if s.mayHaveRevertedTemplate() {
		names = append(names, s.Set.Status.CurrentRevision)
	}
	for _, unit := range s.unitsWithOwnPods() {
		if s.Pods[unit.Spec.Ordinal] == nil {
			names = append(names, unit.Spec.PodRevision, s.Set.Status.CurrentRevision)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// newSurplusPod returns a pod for the unit, from the revision that it last ran. If Kubernetes has deleted that
// revision, it uses the one that the last rollout ended with, or else the latest template. The error is also
// a configurationError, so the status reports it.
func (s *Snapshot) newSurplusPod(u *state.Unit) (*corev1.Pod, error) {
	template, revision := &s.Set.Spec.Template, s.Set.Status.UpdateRevision
	for _, name := range []string{u.Spec.PodRevision, s.Set.Status.CurrentRevision} {
		if stored := s.PodTemplates[name]; stored != nil && layout.HasInitContainer(&stored.Spec) {
			template, revision = stored, name
			break
		}
	}
	if !layout.HasInitContainer(&template.Spec) {
		var err error
		if template, err = podtemplate.Render(s.Set, podtemplate.RecordedSpec(s.App), s.App.Status.AgentImage); err != nil {
			return nil, err
		}
	}
	pod := podtemplate.NewPod(s.Set, template, u.Spec.Ordinal)
	pod.Labels[appsv1.StatefulSetRevisionLabel] = revision
	pod.Labels[layout.ControllerCreatedLabel] = "true"
	layout.Hold(pod)
	return pod, nil
}
