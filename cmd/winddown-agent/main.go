// Command winddown-agent runs in each pod that winddown manages: as "gate" in
// the init container, and as "run" beside the workload.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"winddown.dev/winddown/internal/agent"
	"winddown.dev/winddown/internal/layout"
)

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)

	port := flag.Int("port", layout.ProbePort, "where to serve the readiness probe and metrics")
	flag.Parse()

	var err error
	switch flag.Arg(0) {
	case "gate":
		err = agent.Gate(signals)
	case "run":
		err = agent.Run(signals, *port)
	default:
		fmt.Fprintln(os.Stderr, "usage: winddown-agent [-port N] gate|run")
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "winddown-agent:", err)
		os.Exit(1)
	}
}
