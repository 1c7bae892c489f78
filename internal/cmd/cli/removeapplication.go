package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"winddown.dev/winddown/facade"
	"winddown.dev/winddown/internal/kube/lookup"
)

type removeApplicationOptions struct {
	changeOptions
	forceOptions
	purge bool
}

// purgeUsage is the help of --purge, which release has too.
const purgeUsage = "also delete the application's Events and its Departures, which hold the logs of removed units"

func newRemoveApplication(e *env) *cobra.Command {
	var o removeApplicationOptions
	cmd := &cobra.Command{
		Use:   "remove-application APP",
		Short: "Tear down every unit, and delete the Application",
		Long: `Tear down every unit of an application, and then delete its Application object. An
adopted StatefulSet is left with 0 replicas, and without winddown's containers. A charm's
StatefulSet is deleted, with the other objects that "winddown deploy" created.
The application's relations end, and the command lists them.

The logs of the removed units are kept, in Departure objects. Pass --purge to delete
them. --purge also works after the application has been removed.

--destroy-storage deletes the volume claims of the current units. It does not delete
claims that were left by units removed earlier. The command lists those, and prints the
kubectl command that deletes them.

If the removal is stuck, run the command again with --force. To stop managing a
StatefulSet and leave its pods running, use "winddown release" instead.`,
		Example: `  # Tear down every unit of db, delete their volume claims, and wait until that is done.
  winddown remove-application db --destroy-storage --wait`,
		Args:              argCountBetween(1, 1),
		ValidArgsFunction: firstArgOnly(e.completeApplications),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(lookup.CheckName(args[0]), o.checkForce(cmd)); err != nil {
				return err
			}
			return o.run(cmd, e, o.buildRequest(args[0]))
		},
	}
	o.addFlags(cmd, "the application has been removed")
	o.addForceFlags(cmd)
	cmd.Flags().BoolVar(&o.purge, "purge", false, purgeUsage)
	return cmd
}

func (o *removeApplicationOptions) buildRequest(application string) changeRequest {
	return func(ctx context.Context, api *facade.Facade, dryRun bool) (change, error) {
		reply, err := api.DestroyApplications(ctx, facade.DestroyApplicationsArgs{Applications: []facade.DestroyApplication{
			{ApplicationTag: facade.ApplicationTag(application), DestroyOptions: o.destroyOptions(dryRun), Purge: o.purge},
		}})
		if err != nil {
			return change{}, err
		}
		if refusal := reply.Results[0].Error; refusal != nil {
			return change{}, refusal
		}
		info := reply.Results[0].Info
		started := "removing"
		if info.AlreadyRemoved {
			started = "purged"
		}
		return change{
			summary:        describeRemoval(application, info, o.purge),
			startedMessage: application + ": " + started,
			teardowns:      info.DestroyedUnits,
			warnings:       info.Warnings,
			endsRelations:  len(info.DestroyedRelations) > 0,
			deletesLogs:    o.purge,
			notes:          append(endingRelationLines(info.DestroyedRelations), earlierStorageLines(info)...),
			goal:           removalGoal{application: application, force: o.force},
		}, nil
	}
}

// describeRemoval returns the summary of a removal.
func describeRemoval(application string, info *facade.DestroyApplicationInfo, purge bool) string {
	if info.AlreadyRemoved {
		return "delete the Departures and Events of " + application + ", which has already been removed"
	}
	if purge {
		application += " with its Departures and Events"
	}
	if info.DestroyedStatefulSet {
		return "remove " + application + ", and delete its StatefulSet"
	}
	return "remove " + application + ", and leave its StatefulSet with no replicas"
}

// earlierStorageLines lists the volume claims that earlier units left and that the removal does not delete, with
// the command that deletes them.
func earlierStorageLines(info *facade.DestroyApplicationInfo) []string {
	if len(info.EarlierStorage) == 0 {
		return nil
	}
	claims := joinNames(info.EarlierStorage, claimName)
	return []string{
		"The volume claims of earlier units are kept: " + claims + ". To delete them, and their data:",
		"  " + info.DeleteEarlierStorage,
	}
}
