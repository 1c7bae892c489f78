package resolver

import (
	"slices"
	"strconv"

	"winddown.dev/winddown/state"
)

// Events are not queued. Each one is a difference between the current state and what the
// Unit's status records as seen by its hooks. So a restart loses no event, and several
// quick changes run a hook only once.

// nextEvent returns the next event for the stage slot or the reaction slot. A reaction
// that has started comes first, until it has succeeded.
func (in *Input) nextEvent() (Event, bool) {
	status := &in.Unit.Status
	if status.Reaction != nil {
		event := reactionOf(status.Reaction)
		if event.Hook == state.ConfigChanged {
			event.Subject.Version = in.Unit.Spec.Config.Version() // Each attempt reads the latest config.
		}
		return event, true
	}
	stageEvent, hasStageEvent := in.nextStageEvent()
	switch {
	case status.Stage == state.StageIdle:
		return in.nextReaction()
	case status.Stage == state.StageSetup && !isPartOfInstall(stageEvent.Hook):
		// A new unit enters its relations after install, so that its later hooks see them.
		if event, due := in.nextRelationChange(); due {
			return event, true
		}
	case status.Stage == state.StageTeardown && hasStageEvent:
		// A charm defines its services in pebble-ready, so after a container restart that
		// hook runs again before the next teardown hook. If it has never run, the services
		// have never existed, and are not started now.
		for _, pebble := range in.Pebbles {
			_, hasRun := status.Seen.Pebble[pebble.Container]
			event, due := in.pebbleReadyEvent(pebble)
			if due && hasRun {
				return event, true
			}
		}
	}
	return stageEvent, hasStageEvent
}

// isPartOfInstall reports whether a new unit runs the hook before it enters its relations with other applications.
func isPartOfInstall(hook state.Hook) bool {
	_, ok := hook.Is(state.StorageAttached, state.RelationCreated)
	return ok || hook == state.Install || hook == state.UpgradeCharm
}

// nextReaction returns the most urgent change that an idle unit must run a hook for, or record.
func (in *Input) nextReaction() (Event, bool) {
	for _, event := range in.pendingReactions() {
		if in.Hooks.Has(event.Hook) || isTrackedWithoutHook(event.Hook) || in.isFirstChange(event) {
			return event, true
		}
	}
	return Event{}, false
}

// isTrackedWithoutHook reports whether the status records this kind of event even if the
// hook has no file. That is so for relation membership and for Pebble's readiness.
func isTrackedWithoutHook(hook state.Hook) bool {
	_, tracked := hook.Is(state.RelationCreated, state.RelationJoined, state.RelationDeparted, state.RelationBroken, state.PebbleReady)
	return tracked
}

// nextStageEvent returns the first hook of the current stage that applies to the unit and
// comes after the last one that finished.
func (in *Input) nextStageEvent() (Event, bool) {
	status := &in.Unit.Status
	stageHooks := in.stageHooks()
	first := 0
	for i, hook := range stageHooks {
		if slices.Contains(status.Finished, hook) {
			first = i + 1
		}
	}
	for _, hook := range stageHooks[first:] {
		if hook == state.Stop {
			if event, due := in.nextTeardownExit(); due {
				return event, true
			}
		}
		if event, applies := in.stageEvent(hook); applies {
			return event, true
		}
	}
	return Event{}, false
}

// stageEvent returns the event for one hook of the current stage, and whether the unit
// needs it.
func (in *Input) stageEvent(hook state.Hook) (event Event, applies bool) {
	event = Event{Slot: StageSlot, Hook: hook}
	applies = in.Hooks.Has(hook) || in.isRequired(hook)
	endpoint, _ := hook.Relation()
	relation := in.Unit.Status.Relations[endpoint]
	switch hook {
	case state.ConfigChanged:
		event.Subject.Version = in.Unit.Spec.Config.Version()
	case state.LeaderElected:
		event.Subject.Version = in.leaderTerm()
		applies = applies && in.isNewLeader()
	case state.RelationCreated.Of(endpoint):
		applies = !relation.Created
	case state.RelationDeparted.Of(endpoint):
		// It runs once for each member, and each run removes that member.
		applies = applies && len(relation.Members) > 0
		if applies {
			event.Subject.Peer = relation.Members[0].Peer
		}
	}
	return event, applies
}

func (in *Input) leaderTerm() string { return strconv.FormatInt(in.Unit.Spec.LeaderTerm, 10) }

// isNewLeader reports whether the unit is the leader, and has not run leader-elected in this term.
func (in *Input) isNewLeader() bool {
	return in.Unit.Leads() && in.Unit.Status.Seen.LeaderTerm != in.leaderTerm()
}

// pendingReactions returns an event for each change that an idle unit's hooks have not
// seen, most urgent first.
func (in *Input) pendingReactions() []Event {
	status := &in.Unit.Status
	var events []Event
	add := func(hook state.Hook, subject state.Subject) {
		events = append(events, Event{ReactionSlot, hook, subject})
	}
	for _, endpoint := range in.Hooks.Shape.Peers {
		if !status.Relations[endpoint].Created {
			add(state.RelationCreated.Of(endpoint), state.Subject{})
		}
	}
	if event, due := in.nextRelationChange(); due {
		events = append(events, event)
	}
	if in.isNewLeader() {
		add(state.LeaderElected, state.Subject{Version: in.leaderTerm()})
	}
	if version := in.Unit.Spec.Config.Version(); version != status.Seen.Config {
		add(state.ConfigChanged, state.Subject{Version: version})
	}
	for _, pebble := range in.Pebbles {
		if event, due := in.pebbleReadyEvent(pebble); due {
			events = append(events, event)
		}
	}
	for _, endpoint := range in.Hooks.Shape.Peers {
		events = append(events, in.memberEvents(endpoint, in.Remote.Shared.Data[endpoint].Version())...)
	}
	for _, key := range in.relatedKeys() {
		if status.Relations[key].Created && !in.hasEnded(key) {
			events = append(events, in.memberEvents(key, in.Remote.ApplicationVersions[key])...)
		}
	}
	for _, secret := range in.Remote.SecretEvents {
		if !slices.Contains(status.Seen.Secrets, secret.SeenSecret) {
			add(secret.Hook, state.Subject{ID: secret.ID, Version: secret.Version, Name: secret.Label})
		}
	}
	for _, pebble := range in.Pebbles {
		// If no notice has been seen, the text is empty and the time is 0.
		lastSeenAt, _ := strconv.ParseInt(status.Seen.Pebble[pebble.Container].Notice, 10, 64)
		for _, notice := range pebble.Notices {
			if notice.At > lastSeenAt {
				subject := state.Subject{ID: notice.ID, Name: notice.Name, Version: strconv.FormatInt(notice.At, 10)}
				add(notice.Kind.Of(pebble.Container), subject)
			}
		}
	}
	return events
}

// pebbleReadyEvent returns the container's pebble-ready event. It is due once after each
// start of Pebble.
func (in *Input) pebbleReadyEvent(pebble Pebble) (event Event, due bool) {
	event = Event{ReactionSlot, state.PebbleReady.Of(pebble.Container), state.Subject{Version: pebble.Boot}}
	due = pebble.Boot != "" && pebble.Boot != in.Unit.Status.Seen.Pebble[pebble.Container].Boot
	return event, due
}

// nextAction returns the first requested action that has no result.
func (in *Input) nextAction() (Event, bool) {
	for _, request := range in.Unit.Spec.Actions {
		if in.Unit.Status.Result(request.ID) == nil {
			return Event{ActionSlot, state.ActionKind.Of(request.Name), state.Subject{ID: request.ID}}, true
		}
	}
	return Event{}, false
}
