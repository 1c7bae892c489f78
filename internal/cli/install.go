package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"winddown.dev/winddown/internal/install"
	"winddown.dev/winddown/internal/scope"
)

func newInstall(e *env) *cobra.Command {
	var image string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "install --image IMAGE",
		Short: "Install winddown in a cluster",
		Long: `Install winddown's resource definitions, and its controller in the namespace
winddown-system, and return when the controller is ready. It is safe to repeat.

Installing a different image restarts the pods of every adopted StatefulSet once.`,
		Example: "  winddown install --image registry.example/winddown:v1",
		Args:    argCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := install.CheckImage(image); err != nil {
				return usageError(cmd, "%v", err)
			}
			cluster, _, err := e.cluster()
			if err != nil {
				return err
			}
			if err := install.Apply(cmd.Context(), cluster, image); err != nil {
				return scope.Explain(err)
			}
			e.say("waiting for the controller to start")
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			if err := install.Await(ctx, cluster, image); err != nil {
				return err
			}
			fmt.Fprintf(e.Out, "winddown is ready in namespace %s\n", install.Namespace)
			return nil
		},
	}
	cmd.Flags().StringVar(&image, "image", "", "winddown's image, which every node must be able to pull")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait for the controller")
	return cmd
}
