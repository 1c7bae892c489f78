package facade

import (
	"context"

	"github.com/juju/errors"
	"k8s.io/client-go/util/retry"

	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

// Scale asks for the application to have this many units, and returns it as
// stored. The units follow in their own time.
func (f *Facade) Scale(ctx context.Context, application string, scale int) (*state.Application, error) {
	var stored *state.Application
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if scale < 0 || scale > state.MaxScale {
			return scope.Errorf(errors.NotValid, "the scale must be a whole number from 0 to %d, not %d", state.MaxScale, scale)
		}
		seen, err := f.scope.Application(ctx, application)
		if err != nil {
			return err
		}
		if err := checkScalable(seen, int32(scale)); err != nil {
			return err
		}
		wanted := seen.DeepCopy()
		wanted.Spec.Scale = new(int32(scale))
		stored, err = f.scope.Store.Applications(f.scope.Namespace).Swap(ctx, seen, wanted)
		return err
	})
	return stored, errors.Annotatef(scope.Explain(err), "cannot scale %q", application)
}

// checkScalable refuses a scale-down that could not begin. Left queued, it would
// start unannounced whenever someone mended the application.
func checkScalable(app *state.Application, scale int32) error {
	switch {
	case app.DeletionTimestamp != nil:
		return scope.Errorf(errors.NotValid, "the application is being deleted")
	case app.Is(state.Stalled) && app.Spec.Scale != nil && scale < *app.Spec.Scale:
		return scope.Errorf(errors.NotValid, "%s", app.Message())
	default:
		return nil
	}
}
