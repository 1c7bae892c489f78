package uniter

import (
	"os"
	"sync/atomic"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// output copies a hook's two pipes into its transcript. One goroutine reads
// both, so that an error printed after some progress is logged after it.
type output struct {
	transcript *transcript
	pipes      [streams]*os.File
	hookEnded  atomic.Bool
	done       chan struct{}
}

// newOutput returns the pipes' writing ends, which the caller must close.
func newOutput(transcript *transcript) (o *output, stdoutEnd, stderrEnd *os.File, err error) {
	o = &output{transcript: transcript, done: make(chan struct{})}
	if o.pipes[stdout], stdoutEnd, err = os.Pipe(); err != nil {
		return nil, nil, nil, err
	}
	if o.pipes[stderr], stderrEnd, err = os.Pipe(); err != nil {
		o.pipes[stdout].Close()
		stdoutEnd.Close()
		return nil, nil, nil, err
	}
	go o.copy()
	return o, stdoutEnd, stderrEnd, nil
}

// finish returns when all that the hook wrote has been copied.
func (o *output) finish() {
	o.hookEnded.Store(true)
	<-o.done
}

func (o *output) copy() {
	defer close(o.done)
	defer o.transcript.flush()
	var polled [streams]unix.PollFd
	for stream, pipe := range o.pipes {
		defer pipe.Close()
		polled[stream] = unix.PollFd{Fd: int32(pipe.Fd()), Events: unix.POLLIN}
	}

	// A daemon that left the hook's process group may hold a pipe open for ever.
	// So once the hook has ended, read no more than a pipe can hold.
	const pollMilliseconds, closed = 100, -1
	buffer := make([]byte, 64<<10)
	for lastReads := 16; lastReads > 0 && (polled[stdout].Fd != closed || polled[stderr].Fd != closed); {
		ended := o.hookEnded.Load()
		ready, err := unix.Poll(polled[:], pollMilliseconds)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return
		}
		if ended && ready == 0 {
			return
		} else if ended {
			lastReads--
		}
		for s, pipe := range o.pipes {
			if polled[s].Revents == 0 {
				continue
			}
			n, err := pipe.Read(buffer)
			o.transcript.write(stream(s), buffer[:n])
			if err != nil {
				polled[s].Fd = closed
			}
		}
	}
}
