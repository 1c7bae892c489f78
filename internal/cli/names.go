package cli

import (
	"slices"
	"strings"

	"winddown.dev/winddown/facade"
	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

// unitTags reads names such as "db/2", and drops repeats.
func unitTags(names []string) (tags []facade.Tag, err error) {
	for _, text := range names {
		name, err := scope.ParseUnitName(text)
		if err != nil {
			return nil, err
		}
		if tag := facade.UnitTag(name.Application, int32(name.Ordinal)); !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

// unitNameOf reads a tag that the facade has made.
func unitNameOf(tag facade.Tag) scope.UnitName {
	application, ordinal, _ := state.SplitPodName(strings.TrimPrefix(string(tag), "unit-"))
	return scope.UnitName{Application: application, Ordinal: ordinal}
}
