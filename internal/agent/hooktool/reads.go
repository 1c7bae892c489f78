package hooktool

import (
	"slices"

	"winddown.dev/winddown/state"
)

// A unit runs relation-changed when the current data differs from the version in its status. Data can change, be read by a
// hook, and change back before that hook has ended. This file makes relation-changed run in that case too.

// outdatedVersion differs from the version of any data, so recording it makes relation-changed run.
const outdatedVersion = "outdated"

// remoteRead is one version of a unit's or an application's data that the hook has read.
type remoteRead struct {
	key string
	// peer is the zero Peer for an application's data.
	peer    state.Peer
	version string
}

func (s *Session) readUnitData(ref relationRef, peer state.Peer) state.Bag {
	data := s.config.RemoteState.PeerData(ref.application, ref.key, peer)
	if peer.UID != "" {
		s.recordRead(remoteRead{ref.key, peer, data.MemberVersion()})
	}
	return data
}

func (s *Session) readApplicationData(ref relationRef) (data state.Bag) {
	switch {
	case !ref.isPeer():
		data = s.config.RemoteState.ApplicationData(ref.application, ref.key)
	case s.config.Unit.Leads():
		// The leader also sees what this hook has set. That is no version of the data, because it may never be stored.
		s.recordRead(remoteRead{key: ref.key, version: s.initialShared.Data[ref.key].Version()})
		return s.shared.Data[ref.key]
	default:
		data = s.config.RemoteState.Shared().Data[ref.key]
	}
	s.recordRead(remoteRead{key: ref.key, version: data.Version()})
	return data
}

func (s *Session) recordRead(read remoteRead) {
	s.update(func() { s.reads = With(s.reads, read, true) })
}

// ApplyReads makes relation-changed due wherever the hook has read other data than the status records. Call it after
// the hook has been marked as done. It is safe to repeat.
func (s *Session) ApplyReads(status *state.UnitStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for read := range s.reads {
		relation := status.Relations[read.key]
		i := slices.IndexFunc(relation.Members, func(m state.Member) bool { return m.Peer == read.peer })
		switch {
		case read.peer.UID == "" && relation.Created && relation.SharedVersion != read.version:
			relation.SharedVersion = outdatedVersion
		case i >= 0 && relation.Members[i].Version != "" && relation.Members[i].Version != read.version:
			relation.Members = slices.Clone(relation.Members)
			relation.Members[i].Version = outdatedVersion
		default:
			continue
		}
		status.Relations[read.key] = relation
	}
}
