package adoption

import (
	"context"
	"fmt"
	"slices"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"winddown.dev/winddown/internal/doctor"
	"winddown.dev/winddown/internal/scope"
	"winddown.dev/winddown/state"
)

// checkQuotas refuses containers that a quota would not admit. The StatefulSet
// would delete a pod, and then fail to create it again. A user who may not read
// quotas is given the benefit of the doubt.
func (p *Plan) checkQuotas(ctx context.Context) error {
	core := p.scope.Kube.CoreV1()
	quotas, quotasErr := core.ResourceQuotas(p.scope.Namespace).List(ctx, metav1.ListOptions{})
	ranges, rangesErr := core.LimitRanges(p.scope.Namespace).List(ctx, metav1.ListOptions{})
	if quotasErr != nil || rangesErr != nil {
		return nil
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		_, limited := p.wanted.Spec.Hooks.Resources.Limits[name]
		defaulted := slices.ContainsFunc(ranges.Items, func(r corev1.LimitRange) bool {
			return slices.ContainsFunc(r.Spec.Limits, func(limit corev1.LimitRangeItem) bool { _, ok := limit.Default[name]; return ok })
		})
		for _, quota := range quotas.Items {
			unscoped := len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil
			if _, counted := quota.Spec.Hard["limits."+name]; counted && unscoped && !limited && !defaulted {
				return scope.Errorf(errors.NotValid, "ResourceQuota %q admits no container without a %s limit: pass --hooks-limits cpu=1,memory=256Mi, or the like", quota.Name, name)
			}
		}
	}
	return nil
}

func (p *Plan) consultDoctor(ctx context.Context) error {
	findings, err := doctor.Examine(ctx, p.scope, p.set, p.wanted)
	for _, finding := range findings {
		// These speak of the hooks that are about to be replaced.
		if finding.Check != doctor.NoTeardownHook && finding.Check != doctor.Stalled {
			p.Warnings = append(p.Warnings, finding.Problem+": "+finding.Fix)
		}
	}
	return err
}

// WarnOfPinnedUnits is for someone who hopes that new hooks will mend a teardown.
func (p *Plan) WarnOfPinnedUnits(ctx context.Context) {
	units, _ := p.pinnedUnits(ctx) // It is only a warning.
	for _, unit := range units {
		if unit.Status.Stage == state.StageTeardown {
			p.Warnings = append(p.Warnings, fmt.Sprintf(`%s keeps the hooks that its teardown began with: "winddown refresh %s --force-units" gives it these`, unit.UnitName(), p.wanted.Name))
		}
	}
}

// pinnedUnits returns the dying units that have other hooks than the plan's.
func (p *Plan) pinnedUnits(ctx context.Context) ([]state.Unit, error) {
	units, err := p.scope.Store.UnitsOf(ctx, p.scope.Namespace, p.wanted.Name)
	return slices.DeleteFunc(units, func(unit state.Unit) bool {
		return unit.Spec.Life != state.Dying || unit.Finished() || p.Revision == "" || unit.Spec.Hooks.Revision == p.Revision
	}), err
}
