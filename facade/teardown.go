package facade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"winddown.dev/winddown/internal/kube/lookup"
	"winddown.dev/winddown/internal/recipe"
	"winddown.dev/winddown/state"
)

// Teardown describes what will happen to one unit.
type Teardown struct {
	UnitTag Tag    `json:"unit-tag"`
	UID     string `json:"uid"`
	// Hooks are the hooks that the unit still has to run, in order.
	Hooks []state.Hook `json:"hooks"`
	// DetachedStorage lists the volumes that are kept, and DestroyedStorage those that are deleted.
	DetachedStorage  []Storage `json:"detached-storage"`
	DestroyedStorage []Storage `json:"destroyed-storage"`
	// Replaced is true if the unit's ordinal is within the scale, so that a new unit will take its place.
	Replaced bool     `json:"replaced,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Storage is one of a unit's volumes.
type Storage struct {
	// Tag is the volume's tag, such as "storage-data-1".
	Tag Tag `json:"tag"`
	// Claim is the name of the PersistentVolumeClaim.
	Claim string `json:"claim"`
}

// scaleOf returns the number of units that the application should have. If its spec has no scale, that is the
// number that the controller last planned for.
func scaleOf(app *state.Application) int32 {
	if app.BeingRemoved() {
		return 0
	}
	return ptr.Deref(app.Spec.Scale, app.Status.Roster.PlannedUnits)
}

// emptyTeardown returns a Teardown that only names the unit. Its lists are empty and not nil, so that they are []
// in JSON.
func emptyTeardown(unit *state.Unit) *Teardown {
	return &Teardown{
		UnitTag:          tagOf(unit),
		UID:              string(unit.UID),
		Hooks:            []state.Hook{},
		DetachedStorage:  []Storage{},
		DestroyedStorage: []Storage{},
	}
}

// describeTeardown returns what the unit's teardown will do, if the application has the given scale.
func describeTeardown(app *state.Application, unit *state.Unit, scale int32) *Teardown {
	name, ordinal := unit.UnitName(), unit.Spec.Ordinal
	info := emptyTeardown(unit)
	info.Replaced = unit.Spec.Ordinal.IsWanted(app.Status.FirstOrdinal, scale)
	for _, storage := range unit.StorageNames() {
		list := &info.DetachedStorage
		if unit.LosesStorage(app.Spec.Teardown.Storage) {
			list = &info.DestroyedStorage
		}
		*list = append(*list, Storage{Tag: storageTag(storage, ordinal), Claim: ordinal.ClaimName(app.Name, storage)})
	}

	remaining := unit.RemainingHooks()
	warn := func(format string, args ...any) {
		info.Warnings = append(info.Warnings, fmt.Sprintf(format, args...))
	}
	switch {
	case unit.Finished() || !unit.Started():
		// The unit has run its teardown hooks already, or never started and so needs none.
	case unit.Forced() && unit.Spec.Destroy.MaxWaitSeconds == 0:
		warn("%s will not wait for its hooks, so whatever they would hand over may be lost", name)
	case unit.Forced():
		info.Hooks = append(info.Hooks, remaining...)
		warn("%s gives its hooks %d s at most, so whatever they have not handed over by then may be lost",
			name, unit.Spec.Destroy.MaxWaitSeconds)
	case unit.Status.Hooks == nil:
		warn("%s has not loaded its hooks yet, so they are not listed", name)
	case unit.Spec.Life == state.Alive && recipe.LacksRequiredHook(&app.Spec, unit):
		info.Hooks = append(info.Hooks, remaining...)
		warn(`%s is not torn down until it has a "remove" or storage-detaching hook: add one, or set spec.teardown.requireHook to false`, name)
	default:
		info.Hooks = append(info.Hooks, remaining...)
	}
	above := ordinal + 1
	hasSurvivorAbove := above.IsWanted(app.Status.FirstOrdinal, scale)
	if app.Status.Ordered && unit.Spec.Life == state.Alive && hasSurvivorAbove {
		warn("the StatefulSet is OrderedReady, so %s and the pods above it cannot restart until the successor of %s is ready",
			above.PodName(app.Name), name)
	}
	return info
}

// describeTeardowns calls isTornDown once for each of the application's units, from the highest ordinal down, and
// describes the teardown of those for which it returns true.
func (f *Facade) describeTeardowns(
	ctx context.Context, app *state.Application, scale int32, isTornDown func(*state.Unit) bool,
) ([]Teardown, error) {
	units, err := f.scope.Store.UnitsOf(ctx, f.scope.Namespace, app.Name)
	slices.SortFunc(units, func(a, b state.Unit) int { return cmp.Compare(b.Spec.Ordinal, a.Spec.Ordinal) })
	teardowns := []Teardown{}
	for _, unit := range lookup.Pointers(units) {
		if isTornDown(unit) {
			teardowns = append(teardowns, *describeTeardown(app, unit, scale))
		}
	}
	return teardowns, err
}
