package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"winddown.dev/winddown/facade"
	"winddown.dev/winddown/state"
)

// progressLog prints a line whenever something about a unit changes.
type progressLog struct {
	env     *env
	began   time.Time
	message string
	units   map[string]facade.UnitStatus
}

func newProgressLog(e *env) *progressLog { return &progressLog{env: e, began: time.Now()} }

func (p *progressLog) show(application string, app facade.ApplicationStatus, done bool) {
	for _, name := range unitNames(p.units) {
		if was := p.units[name]; app.Units[name].UID != was.UID || done && was.Life != state.Alive {
			p.line(name, "removed")
		}
	}
	for _, name := range unitNames(app.Units) {
		unit, was := app.Units[name], p.units[name]
		if done && unit.Life != state.Alive {
			continue
		}
		serving := p.units == nil && unit.Life == state.Alive && unit.Status.Message == ""
		if !serving && (summary(unit) != summary(was) || unit.UID != was.UID) {
			p.line(name, summary(unit))
		}
		if output := lastOutput(unit); output != "" && output != lastOutput(was) {
			p.line(name, fmt.Sprintf("%s> %s", unit.Hook.Name, output))
		}
	}
	// What a unit is doing has been said, unless it has to do with its pod.
	message := app.Status.Message
	aboutUnit := strings.HasPrefix(message, "waiting for "+application+"/") && !strings.Contains(message, ": pod ")
	if message != p.message && !done && !aboutUnit {
		p.line(application, message)
	}
	p.units, p.message = app.Units, message
}

func (p *progressLog) line(subject, text string) {
	p.env.say("%6s  %s  %s", time.Since(p.began).Round(time.Second), subject, text)
}

func summary(unit facade.UnitStatus) string {
	if unit.Status.Message == "" {
		return string(unit.Life)
	}
	return fmt.Sprintf("%s: %s", unit.Life, unit.Status.Message)
}

func lastOutput(unit facade.UnitStatus) string {
	if unit.Hook == nil {
		return ""
	}
	return unit.Hook.LastOutput
}

// unitNames returns the names in the order of their ordinals.
func unitNames(units map[string]facade.UnitStatus) []string {
	return slices.SortedFunc(maps.Keys(units), func(a, b string) int { return cmp.Compare(units[a].Ordinal, units[b].Ordinal) })
}
