package relations

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/plaintext"
	"winddown.dev/winddown/state"
	"winddown.dev/winddown/state/relation"
)

// The reasons of a Relation's conditions.
const (
	JoinedReason             = "Joined"
	JoiningReason            = "Joining"
	ApplicationMissingReason = "ApplicationMissing"
	InvalidReason            = "Invalid"
)

const maxMessage = 1024

// Status returns the status that the Relation should have.
func (n Namespace) Status(r *relation.Relation, now time.Time) relation.Status {
	current, reason, message := n.condition(r)
	status := *r.Status.DeepCopy()
	status.ObservedGeneration = r.Generation
	for _, kind := range []state.ConditionType{state.Ready, state.Reconciling, state.Stalled} {
		entry := metav1.Condition{
			Type: string(kind), Status: metav1.ConditionFalse, Reason: reason, ObservedGeneration: r.Generation, LastTransitionTime: metav1.NewTime(now),
		}
		if kind == current {
			entry.Status = metav1.ConditionTrue
		}
		if kind == current || kind == state.Ready {
			entry.Message = plaintext.Clip(plaintext.Line(message), maxMessage)
		}
		meta.SetStatusCondition(&status.Conditions, entry)
	}
	return status
}

func (n Namespace) condition(r *relation.Relation) (_ state.ConditionType, reason, message string) {
	switch err := n.Check(r); {
	case errors.Is(err, errors.NotFound):
		return state.Reconciling, ApplicationMissingReason, err.Error()
	case err != nil:
		return state.Stalled, InvalidReason, err.Error()
	}
	if !IsReady(r) {
		if wait := n.JoinWait(r); wait != "" {
			return state.Reconciling, JoiningReason, wait
		}
	}
	return state.Ready, JoinedReason, fmt.Sprintf("%s is related to %s", r.Spec.Requirer, r.Spec.Provider)
}

// IsReady reports whether the Relation's status says that its units have joined it.
func IsReady(r *relation.Relation) bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, string(state.Ready))
}

// Verdict returns what the Relation's status says of [Namespace.Check]. Both results are false if it has not been checked.
func Verdict(r *relation.Relation) (isValid, awaitsApplication bool) {
	ready := meta.FindStatusCondition(r.Status.Conditions, string(state.Ready))
	if ready == nil {
		return false, false
	}
	return ready.Reason == JoinedReason || ready.Reason == JoiningReason, ready.Reason == ApplicationMissingReason
}

// JoinWait describes a unit that has not yet joined every unit of the other side. It returns "" if there is none.
func (n Namespace) JoinWait(r *relation.Relation) string {
	if name := n.applicationWithoutUnits(r); name != "" {
		return fmt.Sprintf("waiting for %s to get its units", name)
	}
	if r.Spec.ID == 0 {
		return "waiting for the controller to give it an ID"
	}
	units := n.runningUnits(r.Spec)
	for _, unit := range units {
		own, remote, _ := r.Spec.Ends(unit.Spec.Application)
		progress := unit.Status.Relations[state.RelationKey(own.Endpoint, r.Spec.ID)]
		isJoined := func(other *state.Unit) bool {
			return slices.ContainsFunc(progress.Members, func(m state.Member) bool { return m.Peer == other.Peer() && m.Version != "" })
		}
		lacksMember := slices.ContainsFunc(units, func(other *state.Unit) bool { return other.Spec.Application == remote.Application && !isJoined(other) })
		if !progress.Created || lacksMember {
			return describeWait(unit, "join it")
		}
	}
	return ""
}

// applicationWithoutUnits returns an application of the relation that has yet to get its units, or "".
func (n Namespace) applicationWithoutUnits(r *relation.Relation) string {
	for _, name := range []string{r.Spec.Provider.Application, r.Spec.Requirer.Application} {
		if n.awaitsFirstUnit(name) {
			return name
		}
	}
	return ""
}

// awaitsFirstUnit reports whether the application has no unit, and is not known to want none. A status from a backup
// can be Ready before the Units that it counts have been restored.
func (n Namespace) awaitsFirstUnit(name string) bool {
	app := n.Applications[name]
	hasUnit := slices.ContainsFunc(n.Units, func(u *state.Unit) bool { return u.Spec.Application == name })
	if app == nil || hasUnit {
		return false
	}
	occupied := app.Status.Occupied
	return !meta.IsStatusConditionTrue(app.Status.Conditions, string(state.Ready)) || occupied != nil && occupied.End > occupied.Start
}

// LeaveWait describes a unit that has not yet run relation-broken for a relation that was deleted. It returns "" if
// there is none.
func (n Namespace) LeaveWait(spec relation.Spec) string {
	for _, unit := range n.runningUnits(spec) {
		own, _, _ := spec.Ends(unit.Spec.Application)
		_, isInSpec := unit.Spec.RelationWithID(spec.ID)
		if _, isInStatus := unit.Status.Relations[state.RelationKey(own.Endpoint, spec.ID)]; isInSpec || isInStatus {
			return describeWait(unit, "leave it")
		}
	}
	return ""
}

// runningUnits returns the units of both applications that are expected to run relation hooks. One whose hook has
// failed comes first, because it is what the others wait for.
func (n Namespace) runningUnits(spec relation.Spec) []*state.Unit {
	units := slices.DeleteFunc(slices.Clone(n.Units), func(u *state.Unit) bool {
		_, _, isRelated := spec.Ends(u.Spec.Application)
		return !isRelated || u.Spec.Life != state.Alive || u.Spec.Stopped || u.Spec.Released
	})
	rank := func(u *state.Unit) int {
		if u.WaitReason() == state.WaitHookRetry || u.HasOldAgent() {
			return 0
		}
		return 1
	}
	slices.SortFunc(units, func(a, b *state.Unit) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Spec.Application, b.Spec.Application), cmp.Compare(a.Spec.Ordinal, b.Spec.Ordinal))
	})
	return units
}

// describeWait names a cause only if it lasts, so that the status is not written again for every hook.
func describeWait(unit *state.Unit, goal string) string {
	message := fmt.Sprintf("waiting for %s to %s", unit.UnitName(), goal)
	switch hook := unit.CurrentHook(); {
	case unit.HasOldAgent():
		return message + fmt.Sprintf(`: its agent is too old for relations, so run "winddown upgrade-agent %s"`, unit.Spec.Application)
	case hook != nil && hook.Failures > 0:
		return message + fmt.Sprintf(`: its hook %q is failing, and "winddown debug-log %s" shows why`, hook.Name, unit.Spec.Application)
	default:
		return message
	}
}
