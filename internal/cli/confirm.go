package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/juju/errors"
)

// interactive reports whether there is a person to ask.
func (e *env) interactive() bool {
	_, isTerminal := descriptor(e.In)
	return isTerminal
}

// confirm asks a question, and fails unless the answer is yes.
func (e *env) confirm(ctx context.Context, question string) error {
	fmt.Fprintf(e.Err, "%s [y/N] ", question)
	answers := make(chan error, 1)
	go func() {
		line, err := bufio.NewReader(e.In).ReadString('\n')
		switch answer := strings.ToLower(strings.TrimSpace(line)); {
		case answer == "y" || answer == "yes":
			answers <- nil
		case answer == "" && err != nil:
			fmt.Fprintln(e.Err)
			answers <- errors.New("there was no answer, so nothing was changed: pass --yes to go ahead without being asked")
		default:
			answers <- errors.New("cancelled: nothing was changed")
		}
	}()
	select {
	case err := <-answers:
		return err
	case <-ctx.Done():
		return errors.New("cancelled: nothing was changed")
	}
}
