package rig

import (
	"strings"
	"testing"
)

func TestJudgeCatchesEachBreach(t *testing.T) {
	const up, down = "data-storage-attached install start ", "data-storage-detaching stop remove "
	for story, want := range map[string]string{
		up + down + down + up + "start":            "",
		up + "data-storage-detaching " + down + up: "",
		up + up:                              "never torn down",
		up + "data-storage-detaching remove": "had not succeeded",
		up + "data-storage-detaching stop " + down: "a later hook had begun",
		up + "data-storage-detaching stop " + up:   "ran a start-up hook",
		up + down:                                  "it should serve: true",
		up + "data-storage-detaching":              "has begun 1",
	} {
		var journal Journal
		for hook := range strings.FieldsSeq(story) {
			journal = append(journal, Entry{Hook: hook, Event: Began, Text: "503"}, Entry{Hook: hook, Event: Succeeded})
		}
		if err := journal.Judge(true); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", story, err, want)
		}
	}
}
