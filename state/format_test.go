package state

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// The samples in testdata were read from a real cluster, and must never be edited:
// they are what users have stored.

func open[T any](t *testing.T, sample string) *T {
	t.Helper()
	text, err := os.ReadFile("testdata/format-1/" + sample + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	object := new(T)
	var stored, written map[string]any
	if err := yaml.UnmarshalStrict(text, object); err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(object)
	if yaml.Unmarshal(text, &stored) != nil || json.Unmarshal(encoded, &written) != nil {
		t.Fatal("it is not an object")
	}
	// Durations are spelt anew, so the objects are compared as they are read.
	again := new(T)
	if err := json.Unmarshal(encoded, again); err != nil || !cmp.Equal(object, again) || len(stored) != len(written) {
		t.Errorf("%s does not open whole: %v\n%s", sample, err, cmp.Diff(stored, written))
	}
	if err := CheckFormat(any(object).(metav1.Object)); err != nil {
		t.Error(err)
	}
	return object
}

func TestFormat1StillOpens(t *testing.T) {
	app, alive, dying := open[Application](t, "application"), open[Unit](t, "unit-alive"), open[Unit](t, "unit-dying")
	config, err := app.Spec.EffectiveConfig()
	if err != nil || config != alive.Spec.Config {
		t.Errorf("config-changed would run again: the config is %s, %v", config, err)
	}
	if !alive.Leads() || !alive.Knows(dying.Peer()) || app.Status.Shared.Data[PlainPeers]["primary"] != "db-0" {
		t.Errorf("the leader reads as %+v", alive)
	}
	if diff := cmp.Diff([]Hook{Remove}, dying.RemainingHooks()); diff != "" || dying.Finished() {
		t.Error(diff)
	}
	if revision := open[corev1.ConfigMap](t, "revision"); HookFilesOf(revision).Revision(app.Name) != dying.Spec.Hooks.Revision {
		t.Error("the revision no longer matches its name")
	}
	attempts := open[Departure](t, "departure").Record.History.Attempts
	if last := attempts[len(attempts)-1]; last.Hook != Remove || last.LastLine() != "handing over" {
		t.Errorf("the departure ends with %+v", last)
	}
}
