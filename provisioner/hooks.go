package provisioner

import (
	"maps"
	"slices"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/hookfile"
	"winddown.dev/winddown/state"
)

// revisionLabel tells a hook revision from the ConfigMap that it was made from.
const revisionLabel = "winddown.dev/hook-revision"

// hooks are the hooks that the Application asks for now.
type hooks struct {
	source   state.HookSource
	files    state.HookFiles
	warnings []string
	err      error
}

// judgeHooks takes nil for a ConfigMap that does not exist.
func judgeHooks(app *state.Application, configMap *corev1.ConfigMap, storage []string) hooks {
	spec := app.Spec.Hooks
	switch {
	case spec.Path != "":
		return hooks{source: state.HookSource{Path: spec.Path}}
	case spec.ConfigMap == "":
		return hooks{warnings: []string{"spec.hooks names no ConfigMap or path, so units leave without running any hook"}}
	case configMap == nil:
		return hooks{err: errors.Errorf("there is no ConfigMap %q of hooks in namespace %q: create it, or correct spec.hooks.configMap",
			spec.ConfigMap, app.Namespace)}
	}
	files := hookfile.Clean(state.HookFilesOf(configMap))
	warnings, err := hookfile.Check(files, state.Shape{Storage: storage, Containers: app.Spec.Pebble})
	if err != nil {
		return hooks{err: errors.Annotatef(err, "cannot use the hooks in ConfigMap %q", spec.ConfigMap)}
	}
	return hooks{source: state.HookSource{Revision: files.Revision(app.Name)}, files: files, warnings: warnings}
}

// freezeHooks copies the ConfigMap into a revision that cannot change under a unit.
func freezeHooks(s *snapshot) []action {
	name := s.hooks.source.Revision
	if name == "" || slices.ContainsFunc(s.configMaps, func(m *metav1.ObjectMeta) bool { return m.Name == name }) {
		return nil
	}
	revision := &corev1.ConfigMap{ObjectMeta: s.ownMeta(name), Immutable: new(true)}
	revision.Labels[revisionLabel] = "true"
	s.hooks.files.Fill(revision)
	return []action{createRevision{revision}}
}

// revisionsInUse returns the current revision and those that units pin, sorted.
func (s *snapshot) revisionsInUse() []string {
	names := map[string]bool{s.hooks.source.Revision: true}
	for _, unit := range s.units {
		names[unit.Spec.Hooks.Revision] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func collectRevisions(s *snapshot) []action {
	var actions []action
	inUse := s.revisionsInUse()
	for _, configMap := range s.configMaps {
		if configMap.Labels[revisionLabel] != "" && !slices.Contains(inUse, configMap.Name) && configMap.DeletionTimestamp == nil {
			actions = append(actions, deleteConfigMap{configMap})
		}
	}
	return actions
}

// settings returns what every unit is told of the application.
func (s *snapshot) settings() state.Settings {
	config, _ := s.app.Spec.EffectiveConfig() // While it has a fault, no unit is made or informed.
	return state.Settings{Charm: s.app.Spec.Charm, Config: config, Secret: s.app.Spec.Hooks.Secret}
}

// informUnits passes on to each unit what has changed around it.
func informUnits(s *snapshot) []action {
	var actions []action
	roster, settings := s.roster(), s.settings()
	for _, unit := range s.unitsWhere(func(u *state.Unit) bool { return !u.Finished() }) {
		// A dying unit follows the ConfigMap until it has drained, so a hook that
		// is applied a moment after the scale still runs. From then on it is pinned.
		follows := unit.Status.Stage != state.StageTeardown
		switch storage := s.storageFor(unit.Spec.Ordinal, unit.Spec.Storage); {
		case follows && (unit.Spec.Hooks != s.hooks.source || unit.Spec.Released):
			actions = append(actions, editUnit(unit, "give it the current hooks", func(u *state.Unit) {
				u.Spec.Hooks, u.Spec.Released, u.Spec.Check = s.hooks.source, false, nil
			}))
		case follows && !slices.Equal(unit.Spec.Storage, storage):
			actions = append(actions, editUnit(unit, "give it the current storage", func(u *state.Unit) { u.Spec.Storage = storage }))
		case !equality.Semantic.DeepEqual(unit.Spec.Settings, settings):
			actions = append(actions, editUnit(unit, "give it the current config", func(u *state.Unit) { u.Spec.Settings = settings }))
		case dying(unit) && unit.Spec.Teardown.Roster != roster:
			actions = append(actions, editUnit(unit, "tell it who stays", func(u *state.Unit) { u.Spec.Teardown.Roster = roster }))
		}
	}
	return actions
}
