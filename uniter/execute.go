package uniter

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/juju/errors"

	"winddown.dev/winddown/internal/reaper"
)

// killDelay is how long a hook that is cut short has between SIGTERM and SIGKILL.
const killDelay = 5 * time.Second

type outcome string

const (
	succeeded outcome = "succeeded"
	failed    outcome = "failed"
	// interrupted is the outcome of a hook that the agent signalled, whatever its
	// exit code: one that traps SIGTERM and exits 0 has not done its work.
	interrupted outcome = "interrupted"
)

type result struct {
	outcome  outcome
	err      error
	lastLine string
}

// execute runs a hook to its end, with no time limit, unless the context ends
// first. Now and then it calls progress with the latest line of output.
func (u *Uniter) execute(ctx context.Context, call invocation, progress func(line string)) result {
	log := u.config.Log.With("hook", call.hook, "attempt", call.attempt)
	log.Info("hook started", "reason", call.reason)
	began := time.Now()

	var result result
	if group, output, err := u.spawn(call, newTranscript(log)); err != nil {
		result.outcome, result.err = failed, err
	} else {
		result.outcome, result.err = supervise(ctx, group, output, progress)
		group.Signal(syscall.SIGKILL)
		output.finish()
		result.lastLine = output.transcript.lastLine()
	}

	took := time.Since(began)
	u.config.Metrics.observe(call.hook, result.outcome, took)
	if log = log.With("took", took.Round(time.Millisecond)); result.outcome == failed {
		log.Error("hook failed", "error", result.err)
	} else {
		log.Info("hook " + string(result.outcome))
	}
	return result
}

func (u *Uniter) spawn(call invocation, transcript *transcript) (*reaper.Group, *output, error) {
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	output, stdout, stderr, err := newOutput(transcript)
	if err != nil {
		return nil, nil, err
	}
	group, err := u.config.Reaper.Start(call.hooks.program(call.hook), os.ProcAttr{
		Dir:   call.hooks.dir,
		Env:   call.environment(u.config.Environment),
		Files: []*os.File{stdin, stdout, stderr},
	})
	stdout.Close()
	stderr.Close()
	if err != nil {
		output.finish()
		return nil, nil, errors.Annotate(err, "cannot start it")
	}
	return group, output, nil
}

func supervise(ctx context.Context, group *reaper.Group, output *output, progress func(line string)) (outcome, error) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	var reported string
	for {
		select {
		case status := <-group.Exited:
			return judge(ctx, status)
		case <-ticker.C:
			if line := output.transcript.lastLine(); line != reported {
				reported = line
				progress(line)
			}
		case <-ctx.Done():
			select {
			case status := <-group.Exited:
				return judge(ctx, status)
			default:
				interrupt(group)
				return interrupted, nil
			}
		}
	}
}

// judge tells the outcome of a hook that ended by itself.
func judge(ctx context.Context, status syscall.WaitStatus) (outcome, error) {
	switch {
	case status.Exited() && status.ExitStatus() == 0:
		return succeeded, nil
	case ctx.Err() != nil:
		// The workload got SIGTERM when the agent did, and took the hook with it.
		return interrupted, nil
	case status.Signaled():
		return failed, errors.Errorf("signal: %v", status.Signal())
	default:
		return failed, errors.Errorf("exit status %d", status.ExitStatus())
	}
}

func interrupt(group *reaper.Group) {
	group.Signal(syscall.SIGTERM)
	select {
	case <-group.Exited:
	case <-time.After(killDelay):
		group.Signal(syscall.SIGKILL)
		<-group.Exited
	}
}
