// Package unitexec asks a unit's agent to run a command between its hooks, for "winddown exec" and
// "scale-application --check". It runs in the CLI, and uses the user's own right to exec in the pod.
package unitexec

import (
	"context"
	"io"
	"time"

	"github.com/juju/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"winddown.dev/winddown/internal/execapi"
	"winddown.dev/winddown/internal/kube/lookup"
	"winddown.dev/winddown/internal/kube/podstatus"
	"winddown.dev/winddown/state"
)

// Client runs commands in the units of one namespace.
type Client struct {
	scope  *lookup.Scope
	config *rest.Config
	// timeout limits the wait for a running hook, and then each command.
	timeout time.Duration
}

// New returns a Client. It does not contact the cluster.
func New(config *rest.Config, namespace string, timeout time.Duration) (*Client, error) {
	scope, err := lookup.New(config, namespace)
	if err != nil {
		return nil, err
	}
	return &Client{scope: scope, config: config, timeout: timeout}, nil
}

// Command is a program to run in a unit.
type Command struct {
	Unit lookup.UnitName
	// Args are the program's name and its arguments. No shell reads them.
	Args []string
	// AsHook is the hook whose context the command gets, or "". Scale is the scale to take for it, or nil.
	AsHook         state.Hook
	Scale          *int32
	Stdout, Stderr io.Writer
}

// Run runs the command, and returns its exit code. If the context ends, Run interrupts the command.
func (c *Client) Run(ctx context.Context, command Command) (exitCode int, err error) {
	unit, err := c.scope.Unit(ctx, command.Unit)
	if err != nil {
		return 0, err
	}
	pod, err := c.findPod(ctx, unit)
	if err != nil {
		return 0, err
	}
	request := execapi.Request{Timeout: c.timeout}
	if command.AsHook != "" {
		members, err := c.readMembers(ctx, command.Unit.Application)
		if err != nil {
			return 0, err
		}
		if request.Rehearsal, err = members.planRehearsal(unit, command.AsHook, command.Scale); err != nil {
			return 0, err
		}
	}
	if request.By, err = c.scope.Caller(ctx); err != nil {
		return 0, err
	}
	return c.stream(ctx, pod, request, command.Args, command.Stdout, command.Stderr)
}

// findPod returns the unit's pod, if it has an agent that can run commands.
func (c *Client) findPod(ctx context.Context, unit *state.Unit) (*corev1.Pod, error) {
	pod, err := c.scope.Kube.CoreV1().Pods(unit.Namespace).Get(ctx, unit.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, checkAgent(unit, nil)
	}
	if err != nil {
		return nil, lookup.Explain(err)
	}
	return pod, checkAgent(unit, pod)
}

// checkAgent returns an error unless the unit has a running agent that can run commands. The pod may be nil.
func checkAgent(unit *state.Unit, pod *corev1.Pod) error {
	app := unit.Spec.Application
	switch {
	case unit.Finished():
		return errors.Errorf(`the unit is dead, and runs nothing more: "winddown show-status-log %s" shows what it did`, unit.UnitName())
	case unit.Spec.Released:
		return errors.New(`the unit is being released, and runs nothing more: use "kubectl exec"`)
	case pod == nil && unit.Spec.Stopped:
		return errors.Errorf(`the unit has no pod, because it is stopped: raise the scale with "winddown scale-application %s"`, app)
	case pod == nil:
		return errors.Errorf(`the unit has no pod just now: "winddown status %s" says why`, app)
	case pod.DeletionTimestamp != nil:
		return errors.Errorf("pod %s is being deleted: try again when the unit has a new pod", pod.Name)
	case !unit.RunsIn(pod.UID) || !podstatus.IsAgentRunning(pod):
		return errors.Errorf(`the agent is not running in pod %s: "winddown status %s" says why`, pod.Name, app)
	case unit.HasOldAgent():
		return errors.Errorf(`pod %s has the agent of an earlier release, which cannot run commands: run "winddown upgrade-agent %s"`, pod.Name, app)
	default:
		return nil
	}
}
