package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"winddown.dev/winddown/facade"
	"winddown.dev/winddown/internal/plain"
)

func newStatus(e *env) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "status [APP]",
		Short:   "Show applications, their units, and what is being waited for",
		Example: "  winddown status\n  winddown status db --format json",
		Args:    argCount(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains([]string{"tabular", "json", "yaml"}, format) {
				return usageError(cmd, "--format takes tabular, json or yaml, not %q", format)
			}
			api, err := e.facade()
			if err != nil {
				return err
			}
			status, err := api.Status(cmd.Context(), append(args, "")[0])
			if err != nil {
				return err
			}
			return writeStatus(e.Out, status, format)
		},
	}
	cmd.Flags().StringVarP(&format, "format", "o", "tabular", "tabular, json or yaml")
	return cmd
}

func writeStatus(out io.Writer, status facade.Status, format string) error {
	switch format {
	case "json":
		return json.NewEncoder(out).Encode(status)
	case "yaml":
		text, err := yaml.Marshal(status)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	}
	if len(status.Applications) == 0 {
		_, err := fmt.Fprintf(out, "There are no applications in namespace %q.\n", status.Model.Name)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, name := range slices.Sorted(maps.Keys(status.Applications)) {
		app := status.Applications[name]
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintf(table, "%s, scale %d, %s: %s\n", name, app.Scale, app.Status.Current, plain.Line(app.Status.Message))
		for _, warning := range app.Warnings {
			fmt.Fprintf(table, "warning: %s\n", plain.Line(warning))
		}
		fmt.Fprintln(table, "\nUNIT\tLIFE\tPOD\tACTIVITY")
		for _, name := range unitNames(app.Units) {
			unit := app.Units[name]
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, unit.Life, unit.PodStatus, plain.Line(unit.Status.Message))
		}
	}
	return table.Flush()
}
