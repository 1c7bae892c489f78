package uniter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"winddown.dev/winddown/state"
)

// jujuVersion is the lowest version of Juju for which charms use every feature.
const jujuVersion = "3.6.4"

// invocation is one attempt at one hook.
type invocation struct {
	unit    *state.Unit
	hooks   hookSet
	hook    state.Hook
	attempt int32
	reason  state.Reason
	roster  state.Roster
}

// environment returns the inherited variables with the hook's own on top.
func (i invocation) environment(inherited []string) []string {
	unit := i.unit.Spec
	own := map[string]string{
		"JUJU_DISPATCH_PATH":      "hooks/" + string(i.hook),
		"JUJU_HOOK_NAME":          string(i.hook),
		"JUJU_UNIT_NAME":          i.unit.UnitName(),
		"JUJU_MODEL_NAME":         i.unit.Namespace,
		"JUJU_MODEL_UUID":         string(unit.NamespaceUID),
		"JUJU_CHARM_DIR":          i.hooks.dir,
		"JUJU_VERSION":            jujuVersion,
		"WINDDOWN_REASON":         string(i.reason),
		"WINDDOWN_ORDINAL":        fmt.Sprint(unit.Ordinal),
		"WINDDOWN_ATTEMPT":        fmt.Sprint(i.attempt),
		"WINDDOWN_PLANNED_UNITS":  fmt.Sprint(i.roster.PlannedUnits),
		"WINDDOWN_SURVIVORS":      podNames(unit.Application, i.roster.Survivors),
		"WINDDOWN_DEPARTING":      podNames(unit.Application, i.roster.Departing),
		"WINDDOWN_STORAGE_REUSED": strconv.FormatBool(i.storageReused()),
	}
	if storage, ok := i.hook.Storage(); ok {
		own["JUJU_STORAGE_ID"] = fmt.Sprintf("%s/%d", storage, unit.Ordinal)
	}

	environment := slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, replaced := own[name]
		// A charm that sees OPERATOR_DISPATCH exits 0 having done nothing.
		return replaced || name == "JUJU_STORAGE_ID" || name == "OPERATOR_DISPATCH"
	})
	for name, value := range own {
		environment = append(environment, name+"="+value)
	}
	return environment
}

// storageReused speaks of a storage hook's own volume, and otherwise of any.
func (i invocation) storageReused() bool {
	name, isStorageHook := i.hook.Storage()
	return slices.ContainsFunc(i.unit.Spec.Storage, func(storage state.Storage) bool {
		return storage.Reused && (!isStorageHook || storage.Name == name)
	})
}

func podNames(application string, ordinals state.Ordinals) string {
	var names []string
	for _, ordinal := range ordinals.List() {
		names = append(names, ordinal.PodName(application))
	}
	return strings.Join(names, " ")
}
