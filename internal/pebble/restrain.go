package pebble

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/juju/errors"
	"sigs.k8s.io/yaml"

	"winddown.dev/winddown/state"
)

// layer is as much of a Pebble layer, or plan, as winddown reads and writes.
type layer struct {
	Services map[string]service `json:"services"`
}

type service struct {
	Override  string `json:"override,omitempty"`
	Command   string `json:"command,omitempty"`
	Startup   string `json:"startup,omitempty"`
	KillDelay string `json:"kill-delay,omitempty"`
	OnSuccess string `json:"on-success,omitempty"`
	OnFailure string `json:"on-failure,omitempty"`
}

const ignore = "ignore"

func (l layer) encode() []byte {
	encoded, _ := json.Marshal(l) // Strings always encode, and JSON is YAML.
	return encoded
}

// restrain has Pebble leave down a dying unit's services that exit cleanly, and a
// dead unit's however they end. It restarts none that is running.
func (c *container) restrain(life state.Life) error {
	c.restraining.Lock()
	defer c.restraining.Unlock()
	changed, err := c.amendPlan(life)
	if err != nil || len(changed.Services) == 0 {
		return err
	}
	services, err := c.client.Services(&client.ServicesOptions{})
	if err != nil {
		return err
	}
	for _, s := range services {
		var do func(*client.ServiceOptions) (string, error)
		switch _, ours := changed.Services[s.Name]; {
		case ours && s.Current == client.StatusBackoff && life == state.Dead:
			do = c.client.Stop
		case ours && (s.Current == client.StatusActive || s.Current == client.StatusBackoff):
			// A service keeps the settings that it was started with. Starting one
			// that is running does nothing but bring those up to date.
			do = c.client.Start
		default:
			continue
		}
		id, err := do(&client.ServiceOptions{Names: []string{s.Name}})
		if err == nil {
			_, err = c.client.WaitChange(id, nil)
		}
		if err != nil {
			return errors.Annotatef(err, "service %q", s.Name)
		}
	}
	if life == state.Dead {
		return c.stopChecks()
	}
	return nil
}

// amendPlan returns the layer that it had to add.
func (c *container) amendPlan(life state.Life) (added layer, err error) {
	var plan layer
	text, err := c.client.PlanBytes(&client.PlanOptions{})
	if err == nil {
		err = yaml.Unmarshal(text, &plan)
	}
	wanted := service{Override: "merge", OnSuccess: ignore}
	if life == state.Dead {
		wanted.OnFailure = ignore
	}
	added.Services = map[string]service{}
	for name, s := range plan.Services {
		if s.OnSuccess != ignore || life == state.Dead && s.OnFailure != ignore {
			added.Services[name] = wanted
		}
	}
	if err != nil || len(added.Services) == 0 {
		return added, err
	}
	// A new label each time, to lie above whatever a hook has added since.
	return added, c.client.AddLayer(&client.AddLayerOptions{Label: fmt.Sprint("winddown-", time.Now().UnixNano()), LayerData: added.encode()})
}

// stopChecks stops the checks, since one that fails can restart a service.
func (c *container) stopChecks() error {
	checks, err := c.client.Checks(&client.ChecksOptions{})
	if err != nil || len(checks) == 0 {
		return err
	}
	var names []string
	for _, check := range checks {
		names = append(names, check.Name)
	}
	_, err = c.client.StopChecks(&client.ChecksActionOptions{Names: names})
	return err
}

// ownService returns the service that stands for the container's command.
func (c *container) ownService() (*client.ServiceInfo, error) {
	services, err := c.client.Services(&client.ServicesOptions{Names: []string{c.name}})
	if err == nil && len(services) == 0 {
		return nil, errors.Errorf("Pebble has no service %q", c.name)
	} else if err != nil {
		return nil, err
	}
	return services[0], nil
}

// noteDown tells a restarted container whether its dying workload had ended. A
// liveness probe restarts the container of one that has.
func (c *container) noteDown() error {
	own, err := c.ownService()
	if err != nil {
		return err
	}
	if own.Current != client.StatusInactive {
		return c.folder.set(downNote, false)
	}
	if c.folder.has(downNote) || own.CurrentSince.IsZero() {
		return nil
	}
	// Pebble also stops the service on its own way out, and then closes its socket.
	changes, err := c.client.Changes(&client.ChangesOptions{Selector: client.ChangesInProgress})
	if err != nil || slices.ContainsFunc(changes, func(change *client.Change) bool { return change.Kind == "stop" }) {
		return err
	}
	boot := c.sighting().Boot
	if time.Sleep(2 * recheck); boot == "" || c.sighting().Boot != boot {
		return nil
	}
	return c.folder.set(downNote, true)
}
