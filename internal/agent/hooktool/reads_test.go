package hooktool

import (
	"testing"

	"winddown.dev/winddown/state"
)

func TestRelationChangedIsDueIfAHookHasReadOtherDataThanIsRecorded(t *testing.T) {
	app := newFakeApp("")
	app.relate()
	web := state.Peer{UID: "uid-web"}
	unitVersion, applicationVersion := app.PeerData("web", "sql:100", web).Version(), app.ApplicationData("web", "sql:100").Version()
	for name, versions := range map[string]struct{ unit, application, wantUnit, wantApplication string }{
		"the same data":               {unitVersion, applicationVersion, unitVersion, applicationVersion},
		"other data":                  {"earlier", "", outdatedVersion, outdatedVersion},
		"a unit that has just joined": {"", applicationVersion, "", applicationVersion},
	} {
		unit := app.unit("db/1").DeepCopy()
		unit.Status.Relations["sql:100"] = state.Relation{
			Application: "web", Created: true, SharedVersion: versions.application, Members: []state.Member{{Peer: web, Version: versions.unit}},
		}
		session := NewSession(Call{Unit: unit.DeepCopy(), Hook: state.ConfigChanged, RemoteState: app})
		for _, owner := range []string{"web/0", "web"} {
			if _, err := session.Run(t.Context(), "relation-get", "-r", "sql:100", "-", owner); err != nil {
				t.Fatal(err)
			}
		}
		// The process may have acted on what it read, even if it then failed.
		session.ApplyAll(&unit.Status, state.Failed)
		if got := unit.Status.Relations["sql:100"]; got.Members[0].Version != versions.wantUnit || got.SharedVersion != versions.wantApplication {
			t.Errorf("after a read of %s, the relation is %+v", name, got)
		}
	}
}

func TestRelationChangedIsDueIfTheLeaderHasReadOtherPeerDataThanIsRecorded(t *testing.T) {
	stored := state.Bag{"primary": "db/2"}
	for recorded, want := range map[string]string{stored.Version(): stored.Version(), "earlier": outdatedVersion} {
		app := newFakeApp("")
		leader := app.unit("db/0")
		leader.Status.Shared = state.Shared{Version: 1, Data: map[string]state.Bag{"peers": stored}}
		leader.Status.Relations["peers"] = state.Relation{Created: true, SharedVersion: recorded}
		session := NewSession(Call{Unit: leader.DeepCopy(), Hook: state.ConfigChanged, Peers: []string{"peers"}, RemoteState: app})
		// What the hook has set and then undone must not count, or such a relation-changed would run forever.
		for _, args := range [][]string{
			{"relation-set", "-r", "peers", "--app", "primary=none"},
			{"relation-get", "-r", "peers", "--app", "primary", "db"},
			{"relation-set", "-r", "peers", "--app", "primary=db/2"},
		} {
			if _, err := session.Run(t.Context(), args...); err != nil {
				t.Fatal(err)
			}
		}
		session.ApplyAll(&leader.Status, state.Succeeded)
		if got := leader.Status.Relations["peers"].SharedVersion; got != want {
			t.Errorf("the version %q has become %q, want %q", recorded, got, want)
		}
	}
}
