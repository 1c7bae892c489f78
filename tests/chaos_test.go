//go:build e2e

package tests

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"winddown.dev/winddown/state"
	"winddown.dev/winddown/tests/internal/rig"
)

var operations = flag.Int("operations", 500, "how many operations the chaos test makes")

const (
	maxChaosScale = 4
	// operationsPerRound is how many operations are made before the faults are ended and the result is checked.
	operationsPerRound = 20
)

// chaos is three applications on three nodes. Each operation is a random request, a pause, and a random fault.
type chaos struct {
	t      *testing.T
	random *rand.Rand
	nodes  rig.Nodes
	apps   []*chaosApp
	// hasOutages is true if the API server and the controller are among the things that are killed.
	hasOutages bool

	// At most one node is lost, and one is being drained.
	lost, drained *rig.Node
	drain         *rig.Command
	// counts has how often each kind of request and fault has happened.
	counts map[string]int
}

// chaosApp is one application, and what has been done to it.
type chaosApp struct {
	*rig.App
	// release is nil unless Helm scales the application.
	release *rig.Release
	scale   int
	inputs  [maxChaosScale]rig.OrdinalInputs
}

// expectScale records a request for that scale.
func (a *chaosApp) expectScale(scale int) {
	a.scale = scale
	for o := range maxChaosScale {
		a.inputs[o].SetWanted(o < scale)
	}
}

// chaosStep is one kind of request or fault. Its function returns false if there was nothing to apply it to.
type chaosStep struct {
	name   string
	weight int
	apply  func(*chaos, *chaosApp) bool
}

// The audit needs every version of each object, which a restarted API server cannot give, and it needs a webhook
// that answers. So the half of the operations that has outages is checked against the journal alone.
func TestScalingUnderChaos(t *testing.T) {
	requireSoak(t)
	t.Run("audited", func(t *testing.T) { newChaos(t, 0, false).run(*operations / 2) })
	t.Run("with outages", func(t *testing.T) {
		newChaos(t, 1, true).run(*operations - *operations/2)
		cluster.ScaleController(t, 2)
	})
}

func newChaos(t *testing.T, stream uint64, hasOutages bool) *chaos {
	c := &chaos{t: t, random: rand.New(rand.NewPCG(*seed, stream)), nodes: cluster.TakeNodes(t, 3), hasOutages: hasOutages, counts: map[string]int{}}
	common := []rig.Option{rig.OnNodes(c.nodes), rig.WithRacingEvictions, rig.TolerateLostNode(5 * time.Second), rig.Script("remove", "sleep 1")}
	if hasOutages {
		common = append(common, rig.WithoutAudit)
	}
	with := func(options ...rig.Option) []rig.Option { return slices.Concat(common, options) }
	held, release := installWithHelm(t, rig.Helm4ServerSide, with(rig.WithRestartHooks)...)
	c.apps = []*chaosApp{
		{App: cluster.Start(t, with(rig.WithRestartHooks)...)},
		{App: cluster.Start(t, with(rig.OrderedReady)...)},
		{App: held, release: release},
	}
	for _, app := range c.apps {
		app.expectScale(3)
	}
	return c
}

func (c *chaos) run(operations int) {
	for done := 1; done <= operations; done++ {
		app := c.anyApp()
		c.applyOneOf(chaosRequests, app)
		c.pause()
		c.applyOneOf(c.faults(), app)
		if done%operationsPerRound != 0 && done != operations {
			continue
		}
		c.endFaults()
		c.requireConvergence()
		// A restore replaces a whole namespace, so it comes between the rounds. Faults begin before it has finished.
		if done != operations && done%(2*operationsPerRound) == operationsPerRound {
			c.restoreInMidTeardown(c.apps[done/operationsPerRound%len(c.apps)])
		}
	}
	var teardowns int
	for _, app := range c.apps {
		teardowns += len(app.Journal().Of("remove", rig.Succeeded))
	}
	c.t.Logf("%d operations and %d teardowns: %v", operations, teardowns, c.counts)
}

func (c *chaos) anyApp() *chaosApp { return c.apps[c.random.IntN(len(c.apps))] }

func (c *chaos) pause() {
	time.Sleep(time.Duration(c.random.ExpFloat64() * float64(1500*time.Millisecond)))
}

// applyOneOf picks a step by its weight, and applies it.
func (c *chaos) applyOneOf(steps []chaosStep, app *chaosApp) {
	var weighted []chaosStep
	for _, step := range steps {
		weighted = append(weighted, slices.Repeat([]chaosStep{step}, step.weight)...)
	}
	if step := weighted[c.random.IntN(len(weighted))]; step.apply(c, app) {
		c.counts[step.name]++
		c.t.Logf("%s %s: %s, at scale %d", time.Now().Format(time.TimeOnly), app.Namespace, step.name, app.scale)
	}
}

// requireConvergence waits until each application has its scale, and checks every hook that has run so far.
func (c *chaos) requireConvergence() {
	for _, app := range c.apps {
		app.AwaitScale(app.scale)
		rig.Await(c.t, func() (err error) {
			for o := range state.Ordinal(maxChaosScale) {
				err = cmp.Or(err, app.Unit(o).Journal().CheckLifecycle(app.inputs[o]))
			}
			return err
		})
	}
}
