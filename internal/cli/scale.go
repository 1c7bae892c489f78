package cli

import (
	"fmt"
	"strconv"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

func newScaleApplication(e *env) *cobra.Command {
	var o waitOptions
	cmd := &cobra.Command{
		Use:   "scale-application APP N",
		Short: "Set the number of units",
		Long: `Set the number of units, from 0 to 10,000. Surplus units run their teardown hooks,
for as long as those take, and only then lose their pods.

Raising the scale again spares the units that are not yet dying. A dying unit
always finishes, and is then replaced by a new one.`,
		Example: "  winddown scale-application db 3 --wait",
		Args:    argCount(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			scale, err := strconv.Atoi(args[1])
			if err != nil || scale < 0 || scale > state.MaxScale {
				return badScale(args[1])
			}
			if err := o.check(cmd); err != nil {
				return err
			}
			api, err := e.facade()
			if err != nil {
				return err
			}
			app, err := api.Scale(cmd.Context(), args[0], scale)
			if err != nil {
				return err
			}
			e.warn(app.Status.Warnings)
			fmt.Fprintf(e.Out, "%s: scaling to %s\n", app.Name, count(scale, "unit"))
			return o.await(cmd.Context(), e, goal{application: app.Name, generation: app.Generation, ready: int32(scale) > app.Status.Replicas})
		},
	}
	// To a flag parser, "-1" is a flag.
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			if _, err := strconv.ParseFloat(unknown.GetSpecifiedShortnames(), 64); err == nil {
				return badScale("-" + unknown.GetSpecifiedShortnames())
			}
		}
		return usageError(cmd, "%v", err)
	})
	o.addFlags(cmd, "surplus units have gone, and new ones are ready")
	return cmd
}

func badScale(text string) error {
	return scope.Errorf(errors.NotValid, "the scale must be a whole number from 0 to %d, not %q", state.MaxScale, text)
}
