package unitexec

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/juju/errors"

	"winddown.dev/winddown/internal/execapi"
	"winddown.dev/winddown/internal/recipe"
	"winddown.dev/winddown/state"
)

// Answer is what a check has learned about one unit that would leave.
type Answer struct {
	Unit string
	execapi.CheckResult
	// Exemption says why the unit would not be asked in a real scale-down. If it is set, there is no CheckResult.
	Exemption string
	// Blocked says why the controller would not begin the teardown, whatever pre-teardown says.
	Blocked string
}

// AllowsTeardown reports whether the unit is known to have nothing against its teardown.
func (a Answer) AllowsTeardown() bool {
	agrees := a.Exemption != "" || a.Verdict == execapi.Passed || a.Verdict == execapi.NoHook
	return agrees && a.Blocked == ""
}

// CheckScale runs pre-teardown on each alive unit that the scale would remove, one at a time from the highest
// ordinal down, and calls onAnswer after each. The agents' messages about waiting go to progress.
func (c *Client) CheckScale(ctx context.Context, application string, scale int32, progress io.Writer, onAnswer func(Answer)) error {
	members, err := c.readMembers(ctx, application)
	if err != nil || members.app.SuspendsAt(scale) {
		return err
	}
	request := execapi.Request{Timeout: c.timeout, Check: true, Rehearsal: &execapi.Rehearsal{
		Hook: state.PreTeardown, Reason: state.ReasonScaleDown, Roster: members.rosterAt(scale),
	}}
	if request.By, err = c.scope.Caller(ctx); err != nil {
		return err
	}
	for _, unit := range members.units {
		if unit.Spec.Life != state.Alive || members.isWanted(unit, scale) {
			continue
		}
		if ctx.Err() != nil {
			return errors.New("interrupted before every unit had answered")
		}
		onAnswer(answerFor(members.app, unit, func() (execapi.CheckResult, error) { return c.ask(ctx, unit, request, progress) }))
	}
	return nil
}

// answerFor returns the unit's answer. It calls ask if the answer depends on the unit's agent.
func answerFor(app *state.Application, unit *state.Unit, ask func() (execapi.CheckResult, error)) Answer {
	answer := Answer{Unit: unit.UnitName()}
	hasCurrentHooks := app.Observed() && unit.OnPinnedHooks() && unit.Spec.Hooks.Revision == app.Status.HookRevision
	switch {
	case !unit.Started():
		answer.Exemption = "it has never started"
		return answer
	case unit.Forced():
		answer.Exemption = "it is forced"
		return answer
	case !hasCurrentHooks:
		answer.Verdict, answer.Cause = execapi.Unanswered, "it may not have the current hooks yet: try again when the application is ready"
		return answer
	}

	var err error
	if answer.CheckResult, err = ask(); err != nil {
		answer.CheckResult = execapi.CheckResult{Verdict: execapi.Unanswered, Cause: err.Error()}
	}
	answer.Blocked = answer.Misspelt
	if answer.Blocked == "" && recipe.LacksRequiredHook(&app.Spec, unit) {
		answer.Blocked = `there is no "remove" or storage-detaching hook: add one, or set spec.teardown.requireHook to false`
	}
	return answer
}

// ask has the unit's agent run pre-teardown.
func (c *Client) ask(ctx context.Context, unit *state.Unit, request execapi.Request, progress io.Writer) (result execapi.CheckResult, err error) {
	pod, err := c.findPod(ctx, unit)
	if err != nil {
		return result, err
	}
	var stdout bytes.Buffer
	code, err := c.stream(ctx, pod, request, nil, &stdout, progress)
	if err != nil {
		return result, err
	}
	if code != 0 || json.Unmarshal(stdout.Bytes(), &result) != nil {
		return result, errors.Errorf(`its agent gave no answer (exit code %d): see "winddown debug-log %s"`, code, unit.UnitName())
	}
	return result, nil
}
