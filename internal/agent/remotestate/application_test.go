package remotestate

import (
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/agent/resolver"
	"winddown.dev/winddown/state"
)

var self = state.Peer{Ordinal: 0, UID: "db-0"}

// webUnit returns a version of web/0, which has joined db/0 in relation 100 and is also related to cache.
func webUnit(version int, change func(*state.Unit)) map[string]*state.Unit {
	unit := &state.Unit{
		ObjectMeta: metav1.ObjectMeta{UID: "web-0", ResourceVersion: strconv.Itoa(version)},
		Spec:       state.UnitSpec{Application: "web", Life: state.Alive, LeaderTerm: 1},
		Status: state.UnitStatus{
			Address: "10.0.0.9",
			Shared:  state.Shared{Version: int64(version), Data: map[string]state.Bag{"db:100": {"name": "shop"}}},
			Relations: map[string]state.Relation{
				"db:100":    {Application: "db", Created: true, Data: state.Bag{"role": "reader"}, Members: []state.Member{{Peer: self}}},
				"cache:101": {Application: "cache", Created: true},
				"peers":     {Created: true},
			},
		},
	}
	change(unit)
	return map[string]*state.Unit{"web-0": unit}
}

func describe(web *application, key string) resolver.RemoteState {
	remote := resolver.RemoteState{Peers: map[string]map[state.Peer]string{}}
	web.describeRelation(key, &remote)
	return remote
}

func TestOnlyTheRelationsWithThisApplicationAreSeen(t *testing.T) {
	web := &application{name: "web", own: "db", self: self}
	web.takeUnits(webUnit(1, func(*state.Unit) {}))
	if remote := describe(web, "sql:100"); len(remote.Peers["sql:100"]) != 1 || remote.StillJoined["sql:100"] != "web/0" {
		t.Errorf("its own relation is %+v", remote)
	}
	if remote := describe(web, "sql:101"); len(remote.Peers["sql:101"]) > 0 {
		t.Errorf("a relation with another application is %+v", remote)
	}
}

func TestDataStaysReadableWhenTheOtherSideLeavesFirst(t *testing.T) {
	web := &application{name: "web", own: "db", self: self}
	web.takeUnits(webUnit(1, func(*state.Unit) {}))
	before := describe(web, "sql:100").ApplicationVersions["sql:100"]
	changed := web.takeUnits(webUnit(2, func(u *state.Unit) { u.Status.Relations, u.Status.Shared.Data = nil, nil }))

	remote := describe(web, "sql:100")
	if !changed || len(remote.Peers["sql:100"])+len(remote.StillJoined) > 0 || remote.ApplicationVersions["sql:100"] != before {
		t.Errorf("the relation is %+v", remote)
	}
	peer := state.Peer{UID: "web-0"}
	web.takeUnits(nil)
	web.forgetDeparted(&state.Unit{Status: state.UnitStatus{Relations: map[string]state.Relation{"sql:100": {Members: []state.Member{{Peer: peer}}}}}})
	if got := web.peers[peer].data[commonKey("sql:100")]["role"]; got != "reader" {
		t.Errorf("before relation-departed, its data has the role %q", got)
	}
	if web.forgetDeparted(&state.Unit{}); len(web.peers) > 0 {
		t.Errorf("after relation-departed, the peers are %v", web.peers)
	}
}

func TestUnitThatRunsNoRelationHooksIsNotWaitedFor(t *testing.T) {
	for name, change := range map[string]func(*state.Unit){
		"dying":     func(u *state.Unit) { u.Spec.Life = state.Dying },
		"suspended": func(u *state.Unit) { u.Spec.Stopped = true },
		"released":  func(u *state.Unit) { u.Spec.Released = true },
	} {
		web := &application{name: "web", own: "db", self: self}
		web.takeUnits(webUnit(1, change))
		if waits := describe(web, "sql:100").StillJoined; len(waits) > 0 {
			t.Errorf("%s: it waits for %v", name, waits)
		}
	}
}

func TestMemberWithNoDataHasAVersion(t *testing.T) {
	web := &application{name: "web", own: "db", self: self}
	web.takeUnits(webUnit(1, func(u *state.Unit) {
		u.Status.Address, u.Status.Relations["db:100"] = "", state.Relation{Application: "db", Created: true}
	}))
	if version := describe(web, "sql:100").Peers["sql:100"][state.Peer{UID: "web-0"}]; version == "" {
		t.Error("it has none, so no relation-changed would follow its relation-joined")
	}
}
