package rig

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

const up, down = "data-storage-attached install start ", "data-storage-detaching stop remove "

// journalOf takes hooks that succeed. Each "workload" starts a new pod: pod-1, then pod-2.
func journalOf(story string) (journal Journal) {
	pods := 0
	for hook := range strings.FieldsSeq(story) {
		if hook == Workload {
			pods++
		}
		pod := types.UID(fmt.Sprint("pod-", pods))
		journal = append(journal, Entry{PodUID: pod, Hook: hook, Event: Began, Text: "503"}, Entry{PodUID: pod, Hook: hook, Event: Succeeded})
	}
	return journal
}

func TestJudgeCatchesEachBreach(t *testing.T) {
	wanted, unwanted := Treatment{Wanted: true, Dismissals: 2}, Treatment{Dismissals: 1}
	for _, test := range []struct {
		story     string
		treatment Treatment
		want      string
	}{
		{up + down + down + up + "start", wanted, ""},
		{up + "data-storage-detaching " + down + up, wanted, ""},
		{up + up, wanted, "never torn down"},
		{up + "data-storage-detaching remove", wanted, "had not succeeded"},
		{up + "data-storage-detaching stop " + down, wanted, "a later hook had begun"},
		{up + "data-storage-detaching stop " + up, wanted, "ran a start-up hook"},
		{up + down, wanted, "it should serve: true"},
		{up + "data-storage-detaching", wanted, "has begun 1"},
		{up + down + up, Treatment{Wanted: true}, "nobody had asked"},
		{up + down + down, unwanted, "nobody had asked"},
		{"workload " + up + down + "workload remove", unwanted, ""},
		{"workload " + up + down + "workload", Treatment{Dismissals: 1, Deleted: []types.UID{"pod-1"}}, ""},
		{"workload " + up + down + "workload", unwanted, "pod-2 ran the workload"},
		{"workload", unwanted, "pod-1 ran the workload"},
	} {
		if err := journalOf(test.story).Judge(test.treatment); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.story, err, test.want)
		}
	}
}
