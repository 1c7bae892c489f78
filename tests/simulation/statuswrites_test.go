//go:build simulation

package simulation

import (
	"winddown.dev/winddown/internal/agent/resolver"
	"winddown.dev/winddown/state"
)

// This file simulates how an agent writes its Unit's status. The uniter puts the end of one hook, the changes that the
// resolver then asks for, and the start of the next hook in one compare-and-swap write. Earlier releases write each alone.

// maxChangesInWrite is far more changes than the resolver asks for between two hooks.
const maxChangesInWrite = 50

// statusWrite holds the Unit as the agent has read it, and then as it is after each change.
type statusWrite []*state.Unit

func (w statusWrite) latest() *state.Unit { return w[len(w)-1] }

// storeOutcome writes how the attempt has ended.
func (p *podProcess) storeOutcome(c *cluster, fault stepFault) {
	ended := withAttempt(p.unit, p.attempt, p.outcome)
	if p.outcome == state.Succeeded {
		p.applyToolWrites(&ended.Status)
	}
	p.attempt.RecordOutcome(&ended.Status, ended.Status.History.Attempts[0], state.ActionResult{ID: p.event.Subject.ID})
	if p.tools.session != nil {
		p.tools.session.ApplyReads(&ended.Status)
	}
	if p.combinesWrites && !p.hasOldAgent {
		p.addResolverSteps(c, statusWrite{p.unit, ended}, fault)
	} else {
		p.updateStatus(c, statusWrite{p.unit, ended}, fault)
	}
}

// takeResolverSteps does what the resolver asks, up to the next write.
func (p *podProcess) takeResolverSteps(c *cluster, fault stepFault) {
	input := resolverInputKey{p.unit, p.probeFailedAt.IsZero(), c.now.Unix()}
	if input != p.idleInput {
		p.addResolverSteps(c, statusWrite{p.unit}, fault)
	}
}

// addResolverSteps adds changes to the write until the agent must wait, starts a hook or completes its teardown. It then
// makes the write.
func (p *podProcess) addResolverSteps(c *cluster, write statusWrite, fault stepFault) {
	for len(write) < maxChangesInWrite {
		switch step := p.askResolver(c, write.latest()).(type) {
		case resolver.WriteStatus:
			changed := *write.latest()
			changed.Status = step.Status
			write = append(write, &changed)
			if p.combinesWrites && !p.hasOldAgent && !step.Status.TeardownComplete {
				continue
			}
			p.updateStatus(c, write, fault)
		case resolver.RunHook:
			p.startHook(c, write, step.Event, fault)
		case resolver.Wait:
			if len(write) == 1 || p.updateStatus(c, write, fault) {
				p.idleInput = resolverInputKey{p.unit, p.probeFailedAt.IsZero(), c.now.Unix()}
			}
		}
		return
	}
	c.require(9, false, "the resolver never stops changing the status of %s", p.unit.Name)
}

// startHook adds the start of an attempt to the write. The hook runs only if the agent sees that write succeed.
func (p *podProcess) startHook(c *cluster, write statusWrite, event resolver.Event, fault stepFault) {
	chosenFrom := write.latest()
	attempt := resolver.NewAttempt(chosenFrom, event, c.now)
	tools := p.openTools(c, chosenFrom, event)
	if p.updateStatus(c, append(write, withAttempt(chosenFrom, attempt, state.Running)), fault) {
		p.attempt, p.outcome = attempt, state.Running
		p.event, p.chosenFrom, p.tools = event, chosenFrom, tools
		c.onHookStarted(chosenFrom, attempt.Hook(), p)
	}
}

// updateStatus makes the write, and reports whether the agent saw it succeed. After a conflict, the agent keeps only the
// outcome of its attempt. After a lost reply, it finds that outcome in the Unit, and does not store it again.
func (p *podProcess) updateStatus(c *cluster, write statusWrite, fault stepFault) bool {
	if p.unit != c.units[p.ordinal] {
		p.rereadUnit(c)
		return false
	}
	for i := range len(write) - 1 {
		c.onAgentWrite(write[i], write[i+1], p)
		if p.attempt != nil && p.outcome == state.Succeeded {
			c.onSuccessStored(p)
		}
		c.countIf(p.attempt != nil && write.latest().Busy(), hooksShareWrite)
		p.attempt = nil
	}
	_ = c.updateUnitStatus(p.unit, write.latest()) // It is unchanged, so there is no conflict.
	if fault == replyLost {
		return false
	}
	p.unit = write.latest()
	return true
}

// withAttempt returns a copy of the Unit that has the attempt in its slot, and in its history with this outcome.
func withAttempt(unit *state.Unit, attempt *resolver.Attempt, outcome state.Outcome) *state.Unit {
	wanted := *unit
	// Only the latest history entry affects any decision, and a short history is faster to copy.
	wanted.Status.History.Attempts = nil
	wanted.Status = *wanted.Status.DeepCopy()
	attempt.RecordProgress(&wanted.Status, state.Attempt{Hook: attempt.Hook(), Outcome: outcome}, "")
	return &wanted
}
