package plan

import (
	"cmp"
	"slices"

	"github.com/juju/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"winddown.dev/winddown/internal/kube/layout"
	"winddown.dev/winddown/internal/kube/podtemplate"
	"winddown.dev/winddown/state"
)

// initializeApplication stores defaults for the scale, the workload container and the agent image, so that
// they do not follow later changes to the StatefulSet or the controller. It also adds the finalizer, which
// keeps the Application while pods still depend on the objects that winddown created for it.
func initializeApplication(s *Snapshot) []Action {
	spec := s.App.Spec
	hasDefaults := spec.Scale != nil && spec.Hooks.Container != "" && spec.AgentImage != ""
	hasMetadata := slices.Contains(s.App.Finalizers, state.Finalizer) && metav1.HasAnnotation(s.App.ObjectMeta, state.FormatAnnotation)
	if s.IsDeleted() || hasDefaults && hasMetadata {
		return nil
	}
	wanted := s.App.DeepCopy()
	wanted.Spec.Scale = new(s.scale())
	wanted.Spec.AgentImage = s.wantedAgentImage()
	wanted.Annotations = labels.Merge(wanted.Annotations, state.Stamp())
	if container, err := podtemplate.WorkloadContainer(&s.Set.Spec.Template.Spec, wanted.Spec.Hooks.Container); err == nil {
		wanted.Spec.Hooks.Container = container.Name
	}
	wanted.Finalizers = append(WithoutFinalizer(wanted.Finalizers), state.Finalizer)
	return []Action{UpdateApplication{s.App, wanted}}
}

// WithoutFinalizer returns a copy of the finalizers without winddown's.
func WithoutFinalizer(finalizers []string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return f == state.Finalizer })
}

// formatError returns an error if a later release wrote the Application or a Unit in a format that this
// release might damage.
func (s *Snapshot) formatError() (err error) {
	if s.App != nil {
		err = state.CheckFormat(s.App)
	}
	for _, unit := range s.Units {
		err = cmp.Or(err, state.CheckFormat(unit))
	}
	return err
}

// configurationError returns a mistake that a person must fix before winddown starts anything new.
func (s *Snapshot) configurationError() error {
	if s.hasOtherCharmInTemplate() {
		return errCharmNotInTemplate
	}
	if err := podtemplate.CheckStatefulSet(s.Set, s.App.Spec); err != nil {
		return err
	}
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return !isDead(u) && u.Spec.Ordinal < s.firstOrdinal() }) {
		return errors.Errorf("the StatefulSet's ordinals start at %d, which leaves %s without a pod to run its teardown in: set spec.ordinals.start back",
			s.firstOrdinal(), unit.UnitName())
	}
	if err := s.cutReplicasError(); err != nil {
		return err
	}
	if s.isTooOldForSetup(s.wantedAgentImage()) {
		return errors.Errorf(`its agent is too old for a recipe or for spec.hooks.installFirst: run "winddown upgrade-agent %s"`, s.Key.Name)
	}
	if s.isTooOldForSetup(s.App.Status.AgentImage) && s.countUnits(notAlive) > 0 {
		return errors.New("its agent is upgraded, and gets the new hooks, once the teardowns that have begun have ended")
	}
	if _, err := s.effectiveConfig(); err != nil {
		return errors.Annotate(err, "cannot use spec.config")
	}
	if !s.TemplateHasInitContainer() {
		return cmp.Or(s.Hooks.Err, s.missingUnitsError(), s.Preflight.Err)
	}
	return cmp.Or(s.Hooks.Err, s.missingRecipeError(), s.missingUnitsError())
}

// IsDeleted reports whether the Application is being deleted, or does not exist.
func (s *Snapshot) IsDeleted() bool { return s.App == nil || s.App.DeletionTimestamp != nil }

// IsDeletedWithoutTeardown reports whether the Application was deleted in order to release
// the StatefulSet, so that its pods will lose the sidecar.
func (s *Snapshot) IsDeletedWithoutTeardown() bool { return s.IsDeleted() && !s.isBeingRemoved() }

// isReleasePlaceholder reports whether "winddown release" created the Application only in order to delete it,
// which starts a release.
func (s *Snapshot) isReleasePlaceholder() bool {
	return s.App != nil && metav1.HasAnnotation(s.App.ObjectMeta, layout.ReleaseOnlyAnnotation)
}

// isBeingRemoved reports whether the Application was deleted with a request to tear down every unit.
func (s *Snapshot) isBeingRemoved() bool { return s.App != nil && s.App.BeingRemoved() }

// IsReleasing reports whether the Application is deleted and no further teardown needs to start, so that
// winddown is to be taken out of the StatefulSet.
func (s *Snapshot) IsReleasing() bool {
	if !s.isBeingRemoved() || s.Set == nil {
		return s.IsDeleted()
	}
	// A forced removal does not wait for a StatefulSet that cannot be adopted. It leaves that StatefulSet
	// unchanged.
	forced := s.App.Spec.Removal != nil && s.App.Spec.Removal.Force
	return len(s.Units) == 0 && (s.replicas() == 0 || forced && s.configurationError() != nil)
}

// scale returns the number of units that is requested.
func (s *Snapshot) scale() int32 {
	if s.isBeingRemoved() {
		return 0
	}
	if s.App != nil && s.App.Spec.Scale != nil {
		return *s.App.Spec.Scale
	}
	return s.replicas()
}
