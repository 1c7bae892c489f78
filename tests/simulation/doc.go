// Package simulation drives the real planner, hook resolver and life rules against a
// model of the cluster. A history is a seeded list of moves: users' requests, faults,
// and single steps of each actor. The guarantees are checked at every write, against
// what the model knows to have happened.
//
//	go test -tags simulation ./tests/simulation -histories 5000 -seed 1
package simulation
