package adoption

import (
	"context"

	"github.com/juju/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

// CheckRelease says why the application cannot be released, if it cannot.
func CheckRelease(app *state.Application) error {
	switch {
	case app.BeingRemoved():
		return scope.Errorf(errors.NotValid, "it is being torn down, which cannot be taken back")
	case app.Spec.Charm != nil:
		return scope.Errorf(errors.NotValid, `it is a charm, whose workload cannot start without winddown: use "winddown remove-application"`)
	default:
		return nil
	}
}

// Release deletes the Application in the way that leaves its workload running,
// whatever its onDelete says.
func Release(ctx context.Context, in *scope.Scope, application string, purge bool) error {
	applications := in.Store.Applications(in.Namespace)
	return scope.Patiently(func() error {
		seen, err := in.Application(ctx, application)
		if err == nil {
			err = CheckRelease(seen)
		}
		if err == nil {
			// Someone who may edit it but not delete it must change nothing.
			err = applications.Delete(ctx, seen, metav1.DryRunAll)
		}
		if err != nil {
			return err
		}
		wanted := seen.DeepCopy()
		wanted.Spec.OnDelete, wanted.Spec.Removal = state.ReleaseOnDelete, nil
		wanted.Spec.Departures.Purge = wanted.Spec.Departures.Purge || purge
		if seen, err = applications.Swap(ctx, seen, wanted); err != nil {
			return err
		}
		return applications.Delete(ctx, seen)
	})
}
