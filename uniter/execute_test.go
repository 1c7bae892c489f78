package uniter

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/worker/v3"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"winddown.dev/winddown/internal/reaper"
	"winddown.dev/winddown/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runScript runs a real process as the hook "remove", and returns what it logged.
func runScript(ctx context.Context, t *testing.T, script string, progress func(string)) (result, string) {
	t.Helper()
	dir, log, children := t.TempDir(), &strings.Builder{}, reaper.New()
	defer worker.Stop(children) //nolint:errcheck // A Reaper has no errors.
	if err := os.WriteFile(filepath.Join(dir, "remove"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	u := &Uniter{config: Config{
		Reaper: children, Metrics: NewMetrics(prometheus.NewRegistry()), Log: slog.New(slog.NewTextHandler(log, nil)), Environment: os.Environ(),
	}}
	result := u.execute(ctx, invocation{unit: &state.Unit{}, hooks: hookSet{dir: dir}, hook: state.Remove, attempt: 1}, progress)
	return result, log.String()
}

func TestExecute(t *testing.T) {
	for name, test := range map[string]struct {
		script        string
		outcome       outcome
		err, lastLine string
	}{
		"succeeds":            {"#!/bin/sh\necho one; printf 'two\\n\\n'", succeeded, "<nil>", "two"},
		"fails":               {"#!/bin/sh\necho working; echo broken >&2; exit 3", failed, "exit status 3", "broken"},
		"is killed":           {"#!/bin/sh\nkill -KILL $$", failed, "signal: killed", ""},
		"cannot start":        {"#!/no/such/shell\n", failed, "cannot start it", ""},
		"reads its input":     {"#!/bin/sh\ncat", succeeded, "<nil>", ""},
		"draws a bar":         {"#!/bin/sh\nprintf '10%%\\r20%%'", succeeded, "<nil>", "20%"},
		"leaves a child":      {"#!/bin/sh\nsleep 1000 &\necho done", succeeded, "<nil>", "done"},
		"prints escapes":      {"#!/bin/sh\nprintf '\\033[2J'", succeeded, "<nil>", `\x1b[2J`},
		"prints a great deal": {"#!/bin/sh\nhead -c 300000 /dev/zero | tr '\\0' x; echo; echo end", succeeded, "<nil>", "end"},
	} {
		t.Run(name, func(t *testing.T) {
			got, log := runScript(t.Context(), t, test.script, func(string) {})
			if got.outcome != test.outcome || !strings.Contains(fmt.Sprint(got.err), test.err) || got.lastLine != test.lastLine {
				t.Errorf("got %+v", got)
			}
			for line := range strings.Lines(log) {
				if len(line) > 2*maxLine || strings.Contains(line, "\x1b") {
					t.Fatalf("logged %.200q", line)
				}
			}
		})
	}
}

func TestHookThatIsCutShortHasNotSucceeded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got, log := runScript(ctx, t, "#!/bin/sh\ntrap 'echo trapped; exit 0' TERM\necho waiting\nsleep 1000 & wait", func(string) { cancel() })
	if got.outcome != interrupted || !strings.Contains(log, "trapped") {
		t.Errorf("got %+v, and the log:\n%s", got, log)
	}
}
