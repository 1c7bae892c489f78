package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"winddown.dev/winddown/facade"
	"winddown.dev/winddown/internal/scope"
)

type waitOptions struct {
	wait    bool
	timeout time.Duration
}

func (o *waitOptions) addFlags(cmd *cobra.Command, until string) {
	cmd.Flags().BoolVar(&o.wait, "wait", false, "show progress until "+until)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "stop waiting after this long; the work goes on (default: no limit)")
}

func (o *waitOptions) check(cmd *cobra.Command) error {
	if o.timeout < 0 || o.timeout > 0 && !o.wait {
		return usageError(cmd, "--timeout takes a duration such as 10m, and needs --wait")
	}
	return nil
}

// goal is what a command waits for.
type goal struct {
	application string
	// generation is that of the request. Anything older is not news of it.
	generation int64
	// ready is set when being at scale is not enough.
	ready bool
	// revision, if set, is the hook revision that was asked for.
	revision string
}

// reached fails if the goal cannot be reached without a person's help.
func (g goal) reached(status facade.Status) (bool, error) {
	switch app, exists := status.Applications[g.application]; {
	case !exists:
		return false, scope.Errorf(errors.NotFound, "%s has been deleted", g.application)
	case app.Generation < g.generation, g.revision != "" && app.HookRevision != g.revision:
		return false, nil
	case app.Status.Current == facade.Blocked:
		return false, errors.Errorf("%s is blocked, and will carry on once this is put right: %s", g.application, app.Status.Message)
	default:
		return app.AtScale && (!g.ready || app.Status.Current == facade.Active), nil
	}
}

// await shows progress until the goal is reached, if --wait was given.
func (o *waitOptions) await(ctx context.Context, e *env, g goal) error {
	if !o.wait {
		return nil
	}
	api, err := e.facade()
	if err != nil {
		return err
	}
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.timeout)
		defer cancel()
	}
	statuses, err := api.WatchStatus(ctx, g.application)
	if err != nil && ctx.Err() == nil {
		return err
	}
	progress := newProgressLog(e)
	var last facade.ApplicationStatus
	if err == nil {
		for status := range statuses {
			last = status.Applications[g.application]
			done, err := g.reached(status)
			progress.show(g.application, last, done)
			if err != nil {
				return err
			} else if done {
				fmt.Fprintf(e.Out, "%s: %s\n", g.application, count(last.Scale, "unit"))
				return nil
			}
		}
	}
	const goesOn = `the work goes on, and "winddown status" shows it`
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return scope.Errorf(errors.Timeout, "stopped waiting after %v (%s): %s", o.timeout, goesOn, last.Status.Message)
	}
	return errors.New("stopped watching: " + goesOn)
}
