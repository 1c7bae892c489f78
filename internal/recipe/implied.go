package recipe

import (
	"winddown.dev/winddown/internal/kube/names"
	"winddown.dev/winddown/state"
)

// The settings that a recipe implies are not stored in the Application, so they cannot differ from its manifest.

// HooksConfigMap returns the name of the ConfigMap that holds the application's hooks, or "" if none does.
func HooksConfigMap(app *state.Application) string {
	if app.Spec.Hooks.Recipe != "" {
		return names.HooksConfigMap(app.Name)
	}
	return app.Spec.Hooks.ConfigMap
}

// Teardown returns the teardown settings that are in effect. A recipe requires a teardown hook, and removes one
// member at a time: with a larger batch, data could be moved to a member that has finished its own teardown.
func Teardown(spec *state.ApplicationSpec) state.TeardownSpec {
	teardown := spec.Teardown
	if spec.Hooks.Recipe != "" {
		teardown.RequireHook = true
		teardown.Batch = 1
	}
	return teardown
}

// LacksRequiredHook reports whether the unit may not be torn down, because it has loaded no hook that hands over its
// data and the application requires one.
func LacksRequiredHook(spec *state.ApplicationSpec, unit *state.Unit) bool {
	return Teardown(spec).RequireHook && !unit.CanHandOver()
}

// Detach takes the recipe out of the spec, and sets what it implied. So other hooks can take its place with no
// restart, and with the same safeguards.
func Detach(spec *state.ApplicationSpec) {
	spec.Teardown = Teardown(spec)
	spec.Hooks.InstallFirst = spec.Hooks.InstallsFirst()
	spec.Hooks.Recipe = ""
}
