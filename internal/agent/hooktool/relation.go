package hooktool

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"winddown.dev/winddown/state"
)

// maxRelationDataSize is how many bytes a unit, or the application, may publish in all its
// relations together.
const maxRelationDataSize = 128 << 10

// relationIDs leaves out a relation during its relation-broken, so that a hook which goes through all the relations of an
// endpoint drops it.
func (s *Session) relationIDs(r *request) error {
	if err := r.parse(0, 1); err != nil {
		return err
	}
	endpoint := r.Arg(0)
	if endpoint == "" {
		current, _ := s.resolveRelation("")
		endpoint = current.endpoint
	}
	ids := []string{}
	for _, ref := range s.relations() {
		if ref.endpoint == endpoint && !s.isHookOf(ref, state.RelationBroken) {
			ids = append(ids, ref.String())
		}
	}
	return printValue(r, ids)
}

// isHookOf reports whether the running hook is of this kind, and is about the relation.
func (s *Session) isHookOf(ref relationRef, kind state.HookKind) bool {
	return s.hookRelationKey() == ref.key && s.config.Hook == kind.Of(ref.endpoint)
}

// subjectIn returns the other unit that the running hook is about, if that is in the relation's application.
func (s *Session) subjectIn(ref relationRef) state.Peer {
	isAboutPeer := s.config.Subject.Relation == 0 && ref.isPeer()
	if isAboutPeer || s.hookRelationKey() == ref.key {
		return s.config.Subject.Peer
	}
	return state.Peer{}
}

// visibleMembers returns the other units in a relation, as the running hook should see them. A
// relation-joined hook already sees the joining unit, and a relation-departed hook no longer
// sees the departing one.
func (s *Session) visibleMembers(ref relationRef) (peers []state.Peer) {
	subject := s.config.Subject.Peer
	for _, member := range s.draft.Relations[ref.key].Members {
		if member.Peer != subject || !s.isHookOf(ref, state.RelationDeparted) {
			peers = append(peers, member.Peer)
		}
	}
	if s.isHookOf(ref, state.RelationJoined) && !slices.Contains(peers, subject) {
		peers = append(peers, subject)
	}
	slices.SortFunc(peers, func(a, b state.Peer) int { return int(a.Ordinal - b.Ordinal) })
	return peers
}

func (s *Session) relationList(r *request) error {
	reference := defineRelationFlag(r)
	app := r.Bool("app", false, "")
	if err := r.parse(0, 0); err != nil {
		return err
	}
	ref, err := s.resolveRelation(*reference)
	if err != nil {
		return err
	}
	if *app {
		return printValue(r, ref.application)
	}
	names := []string{}
	for _, peer := range s.visibleMembers(ref) {
		// Leave out a unit that was deleted while this agent was not running. There is no data
		// for the hook to read, not even an address.
		if s.config.RemoteState.PeerData(ref.application, ref.key, peer) != nil || peer == s.config.Subject.Peer {
			names = append(names, peer.Ordinal.UnitName(ref.application))
		}
	}
	return printValue(r, names)
}

func (s *Session) relationGet(r *request) error {
	reference := defineRelationFlag(r)
	app := r.Bool("app", false, "")
	if err := r.parse(0, 2); err != nil {
		return err
	}
	ref, err := s.resolveRelation(*reference)
	if err != nil {
		return err
	}
	bag, err := s.relationData(ref, r.Arg(1), *app)
	if err != nil {
		return err
	}
	if r.Arg(0) == "-" {
		return printKey(r, bag, "")
	}
	return printKey(r, bag, r.Arg(0))
}

// relationData returns what the named unit or application has published in a relation. With no name, it returns the
// data of the unit that the hook is about. In a relation hook that is about no unit, it returns that of the application on
// the other side.
func (s *Session) relationData(ref relationRef, name string, app bool) (state.Bag, error) {
	unit, subject := s.config.Unit, s.subjectIn(ref)
	application, number, isUnit := strings.Cut(name, "/")
	ordinal, err := strconv.ParseUint(number, 10, 31)
	isInRelation := name == "" || application == ref.application || application == unit.Spec.Application
	switch {
	case !isInRelation || isUnit && err != nil:
		return nil, errors.Errorf("%.100q is not in this relation: name a unit, such as %s", name, unit.Spec.Ordinal.UnitName(ref.application))
	case name == "" && !app && subject.UID != "":
		return s.readUnitData(ref, subject), nil
	case name == "" && !app && s.hookRelationKey() == "":
		return nil, errors.Errorf(`say whose data to read, as in "relation-get - %s", or pass --app`, unit.UnitName())
	case app || !isUnit:
		return s.applicationData(ref, application == unit.Spec.Application)
	case name == unit.UnitName():
		return s.draft.Relations[ref.key].Data.WithAddress(s.config.Network.Address), nil
	case application != ref.application:
		return nil, errors.Errorf("permission denied: only the units of %s may read the data of %s in this relation", ref.application, name)
	}
	// A new unit may already have the same ordinal. Prefer the one that this unit knows about.
	peer := state.Peer{Ordinal: state.Ordinal(ordinal)}
	for _, known := range append(s.visibleMembers(ref), subject) {
		if known.Ordinal == peer.Ordinal && known.UID != "" {
			peer = known
		}
	}
	return s.readUnitData(ref, peer), nil
}

// applicationData returns the data of the unit's own application, or else that of the one on the other side.
func (s *Session) applicationData(ref relationRef, isOwn bool) (state.Bag, error) {
	switch {
	case !isOwn || ref.isPeer():
		return s.readApplicationData(ref), nil
	case s.config.Unit.Leads():
		return s.shared.Data[ref.key], nil
	default:
		return nil, errors.New("permission denied: only the leader may read its own application's data in this relation")
	}
}

func (s *Session) relationSet(r *request) error {
	reference := defineRelationFlag(r)
	app := r.Bool("app", false, "")
	file := r.String("file", "", "")
	if err := r.parse(0, unlimitedArgs); err != nil {
		return err
	}
	ref, err := s.resolveRelation(*reference)
	if err != nil {
		return err
	}
	settings, err := r.readSettings(*file)
	if err != nil {
		return err
	}
	if *app {
		return s.setApplicationData(ref, settings)
	}
	bags := map[string]state.Bag{}
	for key, progress := range s.draft.Relations {
		bags[key] = progress.Data
	}
	bags[ref.key] = mergeSettings(bags[ref.key], settings)
	if err := checkSize("the unit's relation data", bags, maxRelationDataSize); err != nil {
		return err
	}
	progress := s.draft.Relations[ref.key]
	progress.Data = bags[ref.key]
	s.update(func() { s.draft.Relations = With(s.draft.Relations, ref.key, progress) })
	return nil
}

// setApplicationData applies the settings to the application's data in a relation.
func (s *Session) setApplicationData(ref relationRef, settings state.Bag) error {
	if err := s.requireLeader("write relation settings"); err != nil {
		return err
	}
	_, hadData := s.initialShared.Data[ref.key]
	bags := With(maps.Clone(s.shared.Data), ref.key, mergeSettings(s.shared.Data[ref.key], settings))
	// Another application takes a missing key for a relation that has ended, and keeps the data that it last saw.
	if len(bags[ref.key]) == 0 && (ref.isPeer() || !hadData) {
		delete(bags, ref.key)
	}
	if err := checkSize("the application's relation data", bags, maxRelationDataSize); err != nil {
		return err
	}
	s.update(func() { s.shared.Data = bags })
	return nil
}

func (s *Session) relationModelGet(r *request) error {
	reference := defineRelationFlag(r)
	if err := r.parse(0, 0); err != nil {
		return err
	}
	if _, err := s.resolveRelation(*reference); err != nil {
		return err
	}
	return printValue(r, map[string]string{"uuid": string(s.config.Unit.Spec.NamespaceUID)})
}
