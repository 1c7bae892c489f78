package scope

import (
	"context"
	"strings"

	"github.com/juju/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"winddown.dev/winddown/state"
)

// UnitName names whichever unit is at one ordinal of an application.
type UnitName struct {
	Application string
	Ordinal     state.Ordinal
}

func (n UnitName) String() string { return n.Ordinal.UnitName(n.Application) }

// ParseUnitName reads a name such as "db/2".
func ParseUnitName(text string) (UnitName, error) {
	before, after, _ := strings.Cut(text, "/")
	application, ordinal, ok := state.SplitPodName(before + "-" + after)
	if ok && application == before && CheckName(application) == nil {
		return UnitName{application, ordinal}, nil
	}
	example := UnitName{"db", 2}
	if application, ordinal, ok := state.SplitPodName(text); ok && CheckName(application) == nil {
		example = UnitName{application, ordinal}
	}
	return UnitName{}, Errorf(errors.NotValid, "%q is not a unit's name, such as %q", text, example)
}

// Unit returns the named Unit.
func (s *Scope) Unit(ctx context.Context, name UnitName) (*state.Unit, error) {
	unit, err := s.Store.Units(s.Namespace).Get(ctx, name.Ordinal.PodName(name.Application))
	if !apierrors.IsNotFound(err) {
		return unit, Explain(err)
	}
	if _, err := s.Application(ctx, name.Application); errors.Is(err, errors.NotFound) || errors.Is(err, errors.NotProvisioned) {
		return nil, err
	}
	return nil, Errorf(errors.NotFound, `no such unit in namespace %q ("winddown status %s" lists them)`, s.Namespace, name.Application)
}
