package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// stuckPodDelay is how long a member's pod may wait in the init container before a cause is looked for.
const stuckPodDelay = 30 * time.Second

// Preflight holds the results of checking, with the API server, that pods with the sidecar could be created.
// Its zero value blocks nothing.
type Preflight struct {
	// Err is why the pods could not start with the sidecar. While it is set, the template is not changed.
	Err error
	// FailingSince is set if Err means that the checks could not be made, and not that they were refused.
	FailingSince time.Time
	Warnings     []string
	// Resources is the value to store in spec.hooks.resources before the template is rendered.
	Resources *corev1.ResourceRequirements
	// Checked is the change that the fields above are about.
	Checked TemplateChange

	// PodRefusal is why the API server refuses a pod that the StatefulSet lacks, if it does.
	PodRefusal string
}

// condition returns the condition for a preflight whose Err is set. If the checks could not be made, they may
// work next time, so that becomes Stalled only after outageTimeout.
func (p Preflight) condition(refusedReason state.ConditionReason, now time.Time) condition {
	if !p.FailingSince.IsZero() && now.Sub(p.FailingSince) < outageTimeout {
		return reconciling(state.RetryingReason, "%v; trying again", p.Err)
	}
	return stalled(refusedReason, "%v", p.Err)
}

// TemplateChange identifies a pending change to the pod template.
type TemplateChange struct {
	set SetVersion
	// sidecarDigest identifies the sidecar to inject, and resources is spec.hooks.resources as text.
	sidecarDigest, resources string
}

// IsZero reports whether no change is due.
func (c TemplateChange) IsZero() bool { return c == TemplateChange{} }

// CanPreflight reports whether there is a StatefulSet to check, and an Application that this
// controller understands.
func (s *Snapshot) CanPreflight() bool {
	return s.App != nil && s.Set != nil && s.formatError() == nil
}

// NextAgentImage returns the agent image that the template will next be rendered with.
func (s *Snapshot) NextAgentImage() string {
	if !s.TemplateHasInitContainer() || s.App.Status.AgentImage == "" {
		return s.wantedAgentImage()
	}
	return s.App.Status.AgentImage
}

// DueTemplateChange returns the change that the pod template needs, or the zero value.
func (s *Snapshot) DueTemplateChange() TemplateChange {
	sidecar := s.sidecarToRender(s.NextSpec(), s.NextAgentImage())
	if sidecar == nil || s.IsDeletedWithoutTeardown() {
		return TemplateChange{}
	}
	return TemplateChange{VersionOf(s.Set), sidecar.Digest(), s.App.Spec.Hooks.Resources.String()}
}

// WasSidecarRemoved reports whether someone has taken the sidecar out of the template while
// pods still run with it.
func (s *Snapshot) WasSidecarRemoved() bool {
	return !s.TemplateHasInitContainer() && len(s.podsWithAgent()) > 0
}

// MayFitResources reports whether spec.hooks.resources can be filled in without causing an extra restart.
// That is so if no pod has the agent yet, or if the resources are being changed anyway.
func (s *Snapshot) MayFitResources() bool {
	template := &s.Set.Spec.Template
	sidecar, err := podtemplate.NewSidecar(&template.Spec, podtemplate.RecordedSpec(s.App), s.App.Status.AgentImage)
	if err == nil && sidecar.IsInjected(template, s.Key.Name) {
		return false // Any difference in the template was made by an admission webhook.
	}
	if agent := podtemplate.FindAgent(&template.Spec); agent != nil {
		return !equality.Semantic.DeepEqual(agent.Resources, podtemplate.Resources(s.App.Spec.Hooks.Resources))
	}
	return len(s.podsWithAgent()) == 0
}

// IsRollingOut reports whether some unit has not yet started in a pod from the current template.
func (s *Snapshot) IsRollingOut() bool {
	behind := s.unitsWhere(func(u *state.Unit) bool {
		pod := s.Pods[u.Spec.Ordinal]
		return isAlive(u) && (pod == nil || s.isOutdated(pod) || !u.RunsIn(pod.UID))
	})
	return !s.isSpecObserved() || len(behind) > 0
}

// HasStuckMember reports whether a unit that has run before has a pod that has been in the init container for
// longer than stuckPodDelay.
func (s *Snapshot) HasStuckMember() bool {
	return s.countUnits(func(u *state.Unit) bool {
		pod := s.Pods[u.Spec.Ordinal]
		waits := pod != nil && podstatus.BeforeAdmission(pod) && s.Now.Sub(pod.CreationTimestamp.Time) > stuckPodDelay
		return waits && u.Started() && !u.Finished()
	}) > 0
}

// UnitWithMissingPod returns the unit whose pod the StatefulSet should create next, or nil.
func (s *Snapshot) UnitWithMissingPod() *state.Unit {
	missing := s.unitsWhere(func(u *state.Unit) bool {
		o := u.Spec.Ordinal
		return s.Pods[o] == nil && !u.Finished() && s.isWithinReplicas(o) && s.describeOrderingBlock(o) == ""
	})
	if len(missing) == 0 {
		return nil
	}
	// The StatefulSet creates the lowest first.
	return missing[len(missing)-1]
}

// storeSidecarResources stores the resources that the preflight chose for the sidecar, before the template is
// rendered. They are stored in the spec so that the webhook renders the same template.
func storeSidecarResources(s *Snapshot) []Action {
	p := s.Preflight
	if p.Resources == nil || p.Err != nil || p.Checked.resources != s.App.Spec.Hooks.Resources.String() {
		return nil
	}
	wanted := s.App.DeepCopy()
	wanted.Spec.Hooks.Resources = *p.Resources
	return []Action{UpdateApplication{s.App, wanted}}
}
