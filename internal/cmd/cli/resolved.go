package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/facade"
	"winddown.dev/winddown/internal/kube/lookup"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

type resolvedOptions struct {
	all, noRetry, yes bool
}

func newResolved(e *env) *cobra.Command {
	var o resolvedOptions
	cmd := &cobra.Command{
		Use:   "resolved (UNIT... | --all)",
		Short: "Retry a failed hook now, or skip it",
		Long: `Retry a unit's failed hook now, instead of waiting for the next automatic retry.

With --no-retry, skip the hook instead. A skipped hook counts as done, and is interrupted
if it is still running. If you skip a teardown hook, the unit's volume claims are kept.
If you skip pre-restart, the pod is restarted unprepared: to keep it, use "winddown restart
--cancel" instead. winddown records who retried or skipped each hook.

The agent in the unit's pod does the retrying and skipping. For a unit that has no pod,
use "winddown remove-unit --force" instead. To skip the post-teardown that a dead unit waits
for, name either that unit or the one that runs the hook.`,
		Example: `  # Retry the failed hook of db/2 now.
  winddown resolved db/2

  # Skip that hook.
  winddown resolved db/2 --no-retry

  # Retry every failed hook in the namespace.
  winddown resolved --all`,
		ValidArgsFunction: e.completeUnits,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.all == (len(args) > 0) {
				return usageError(cmd, "name the units, or pass --all")
			}
			return o.run(cmd.Context(), e, args)
		},
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "act on every unit in the namespace whose hook has failed")
	cmd.Flags().BoolVar(&o.noRetry, "no-retry", false, "skip the hook instead of retrying it")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask for confirmation before skipping a hook")
	return cmd
}

// run finds the hooks with a dry run, asks for confirmation before a skip, and then retries or skips those hooks.
func (o *resolvedOptions) run(ctx context.Context, e *env, names []string) error {
	units, err := e.parseUnitNames(ctx, names)
	if err != nil {
		return err
	}
	api, err := e.newFacade()
	if err != nil {
		return err
	}
	args := facade.ResolveUnitsArgs{All: o.all, Retry: new(!o.noRetry), DryRun: true}
	for _, unit := range units {
		args.Tags.Entities = append(args.Tags.Entities, facade.Entity{Tag: tagOf(unit)})
	}
	planned, err := resolveUnits(ctx, api, args)
	// With --all, an error for one unit does not stop the others from being resolved.
	if err != nil && (!o.all || len(planned) == 0) {
		return err
	}
	if len(planned) == 0 {
		return writeLines(e.Out, []string{"No hook has failed."})
	}

	scope, err := e.newScope()
	if err != nil {
		return err
	}
	e.warn(missingAgentWarnings(ctx, scope, planned))
	verb := "retrying"
	if o.noRetry {
		verb = "skipping"
		e.warn(skipWarnings(planned))
		if !o.yes && e.isInteractive() {
			e.printProgress("This would skip %s. Whatever a skipped hook has not done yet stays undone.",
				joinNames(planned, describeResolved))
			if err := e.confirm(ctx, "Continue?"); err != nil {
				return err
			}
		}
	}
	// Resolve only the units that the dry run found, and only if each is still on the same hook.
	args = facade.ResolveUnitsArgs{Retry: args.Retry, Expect: planned}
	for _, hook := range planned {
		args.Tags.Entities = append(args.Tags.Entities, facade.Entity{Tag: hook.UnitTag})
	}
	resolved, err := resolveUnits(ctx, api, args)
	if len(resolved) > 0 {
		fmt.Fprintln(e.Out, verb, joinNames(resolved, describeResolved))
	}
	return err
}

// missingAgentWarnings names the units in which no agent is running to retry or skip the hook. It says nothing about
// a pod that it cannot read.
func missingAgentWarnings(ctx context.Context, scope *lookup.Scope, hooks []facade.Resolved) (warnings []string) {
	for _, r := range hooks {
		if r.Hook == state.PostTeardown {
			continue // The controller skips it for a dead unit, and moves it away from a unit that has no pod.
		}
		unit := unitNameOf(r.UnitTag)
		pod, err := scope.Kube.CoreV1().Pods(scope.Namespace).Get(ctx, unit.Ordinal.PodName(unit.Application), metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && !podstatus.IsAgentRunning(pod) {
			warnings = append(warnings, fmt.Sprintf(
				`the agent of %s is not running, so nothing happens until it is: "winddown status %s" shows why`, unit, unit.Application))
		}
	}
	return warnings
}

// skipWarnings says what follows from skipping a restart hook or post-teardown.
func skipWarnings(hooks []facade.Resolved) (warnings []string) {
	for _, r := range hooks {
		unit := unitNameOf(r.UnitTag)
		switch r.Hook {
		case state.PreRestart:
			warnings = append(warnings, fmt.Sprintf(
				"without pre-restart, the pod of %s is deleted whether or not the application can spare it", unit))
		case state.PostTeardown:
			warnings = append(warnings, "without post-teardown, the other members may still count the unit that has left as one of them")
		case state.PostRestart:
			warnings = append(warnings, fmt.Sprintf(
				"without post-restart, what pre-restart did in %s is not undone, and the next unit may restart before this one has recovered", unit))
		}
	}
	return warnings
}

func describeResolved(r facade.Resolved) string {
	return fmt.Sprintf("hook %q of %s", r.Hook, unitNameOf(r.UnitTag))
}

// resolveUnits calls the facade. It returns the hooks that were resolved, and the other units' errors joined
// together.
func resolveUnits(ctx context.Context, api *facade.Facade, args facade.ResolveUnitsArgs) (resolved []facade.Resolved, err error) {
	reply, err := api.ResolveUnits(ctx, args)
	for _, result := range reply.Results {
		if result.Error != nil {
			err = errors.Join(err, result.Error)
		} else {
			resolved = append(resolved, *result.Info)
		}
	}
	return resolved, err
}
