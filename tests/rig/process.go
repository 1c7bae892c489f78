package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"winddown.dev/winddown/internal/layout"
)

// findProcess returns a process whose folder under /proc matches, or nil.
func findProcess(matches func(dir string, commandLine string) bool) *os.Process {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if commandLine, _ := os.ReadFile(dir + "/cmdline"); matches(dir, string(commandLine)) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			process, _ := os.FindProcess(pid) // On Linux it always succeeds.
			return process
		}
	}
	return nil
}

// AgentOf returns the gate or the agent that runs in the pod now, or nil.
func AgentOf(pod types.UID) *os.Process {
	return findProcess(func(dir, commandLine string) bool {
		if !strings.HasPrefix(commandLine, layout.Agent+"\x00") && !strings.HasPrefix(commandLine, layout.ImageAgent+"\x00") {
			return false
		}
		uid, _ := os.ReadFile(filepath.Join(dir, "root", layout.IdentityDir, layout.PodUIDFile))
		return types.UID(uid) == pod
	})
}

// KillPart kills one of this sandbox's own programs, such as the kubelet, and returns
// when the sandbox has started it again and the API answers.
func (c *Cluster) KillPart(t *testing.T, program string) {
	t.Helper()
	find := func() *os.Process {
		return findProcess(func(dir, commandLine string) bool {
			cwd, _ := os.Readlink(dir + "/cwd")
			return cwd == c.Dir && strings.HasPrefix(commandLine, program+"\x00")
		})
	}
	old := find()
	Must(t, Expect(old != nil, "the sandbox has no %s", program))
	Must(t, old.Kill())
	Await(t, func() error {
		if next := find(); next == nil || next.Pid == old.Pid {
			return Expect(false, "%s has not come back", program)
		}
		return c.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	})
}
