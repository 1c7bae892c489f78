package pebble

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/canonical/pebble/client"
	"github.com/juju/errors"
	"gopkg.in/tomb.v2"

	"winddown.dev/winddown/state"
)

// Config is what a Keeper needs.
type Config struct {
	// Dir holds a folder for each of the Containers.
	Dir        string
	Containers []string
	// Life returns that of the pod's unit, and a channel that is closed when it may
	// have changed.
	Life func() (state.Life, <-chan struct{})
	Log  *slog.Logger
}

// Keeper is the worker that follows each container's Pebble, and keeps a workload
// that has ended from coming back once its unit is leaving. It outlives the uniter.
type Keeper struct {
	tomb       tomb.Tomb
	config     Config
	containers []*container
	changed    chan struct{}
}

// NewKeeper starts a Keeper. With no containers it does nothing.
func NewKeeper(config Config) (*Keeper, error) {
	k := &Keeper{config: config, changed: make(chan struct{}, 1)}
	for _, name := range config.Containers {
		c := &container{
			name: name, folder: folder(filepath.Join(config.Dir, name)), latest: Sighting{Container: name},
			log: config.Log.With("container", name), changed: k.notify,
		}
		err := c.folder.write(agentNote, []byte(strconv.Itoa(os.Getuid())), 0o644)
		if err == nil {
			c.client, err = client.New(&client.Config{Socket: c.folder.socket()})
		}
		if err != nil {
			return nil, errors.Annotatef(err, "cannot use the folder that is shared with container %q", name)
		}
		k.containers = append(k.containers, c)
	}
	k.tomb.Go(func() error {
		ctx := k.tomb.Context(context.Background())
		// These are not waited for: most of the client's calls cannot be cancelled.
		for _, c := range k.containers {
			go c.follow(ctx)
			go k.tend(ctx, c)
		}
		<-ctx.Done()
		return nil
	})
	return k, nil
}

// Kill asks the worker to stop.
func (k *Keeper) Kill() { k.tomb.Kill(nil) }

// Wait waits for the worker to stop.
func (k *Keeper) Wait() error { return k.tomb.Wait() }

func (k *Keeper) notify() {
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

// Changed delivers to one reader when [Keeper.Sightings] may have changed.
func (k *Keeper) Changed() <-chan struct{} { return k.changed }

// Sightings returns what is known of each container, in the configured order.
func (k *Keeper) Sightings() (sightings []Sighting) {
	for _, c := range k.containers {
		sightings = append(sightings, c.sighting())
	}
	return sightings
}

// Socket returns the path of the first container's socket, or nothing.
func (k *Keeper) Socket() string {
	if len(k.containers) == 0 {
		return ""
	}
	return k.containers[0].folder.socket()
}

// Restrain is for the moment before a dying unit's hook, which may end a service
// that the last hook began.
func (k *Keeper) Restrain(ctx context.Context) error {
	for _, c := range k.containers {
		if c.sighting().Boot == "" {
			continue
		}
		done := make(chan error, 1)
		go func() { done <- c.restrain(state.Dying) }()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-done:
			if err != nil {
				return errors.Annotatef(err, "cannot tell Pebble in container %q that the unit is dying", c.name)
			}
		}
	}
	return nil
}

// Seal is for the moment before a unit is recorded as torn down. From then on, a
// container that restarts starts no service.
func (k *Keeper) Seal() error {
	for _, c := range k.containers {
		if err := c.folder.noteLife(state.Dead); err != nil {
			return errors.Annotatef(err, "cannot tell container %q that the unit is dead", c.name)
		}
	}
	return nil
}

// tend acts on the unit's life. Pebble has no way to say that a service has ended,
// so a dying unit's is asked every second.
func (k *Keeper) tend(ctx context.Context, c *container) {
	type occasion struct {
		life state.Life
		boot string
	}
	var restrained occasion
	for {
		life, outdated := k.config.Life()
		var due <-chan time.Time
		if life != state.Alive {
			due = time.After(time.Second)
			now, err := occasion{life, c.sighting().Boot}, c.folder.noteLife(life)
			if err == nil && now.boot != "" && now != restrained {
				if err = c.restrain(life); err == nil {
					restrained = now
				}
			}
			if err == nil && now.boot != "" && life == state.Dying && c.folder.has(commandNote) {
				err = c.noteDown()
			}
			if err != nil && c.sighting().Boot != "" {
				c.log.Warn("cannot keep the workload from restarting: " + err.Error())
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-outdated:
		case <-due:
		}
	}
}
