package rig

import (
	"bytes"
	"os"
	"os/exec"
	"sync"
)

// Command is the CLI, left running until the test ends or interrupts it.
type Command struct {
	app     *App
	process *exec.Cmd

	mu     sync.Mutex
	output bytes.Buffer
}

// Background starts the CLI in the application's namespace.
func (a *App) Background(args ...string) *Command {
	a.t.Helper()
	c := &Command{app: a, process: exec.CommandContext(a.t.Context(), a.CLI, append([]string{"--namespace", a.Namespace}, args...)...)}
	c.process.Stdout, c.process.Stderr = c, c
	Must(a.t, c.process.Start())
	return c
}

func (c *Command) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Write(data)
}

// Output returns both its streams so far.
func (c *Command) Output() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.String()
}

// AwaitOutput waits until its output holds every fragment.
func (c *Command) AwaitOutput(fragments ...string) {
	c.app.t.Helper()
	Await(c.app.t, func() error { return Contains(c.Output(), fragments...) })
}

// Interrupt presses Ctrl-C, and returns the exit code.
func (c *Command) Interrupt() int {
	c.app.t.Helper()
	Must(c.app.t, c.process.Process.Signal(os.Interrupt))
	_ = c.process.Wait() // The exit code says it all.
	return c.process.ProcessState.ExitCode()
}
