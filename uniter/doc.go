// Package uniter chooses, runs and records a unit's hooks, and answers its
// readiness probe.
//
// The uniter keeps no progress of its own. A resolver picks each step from the
// Unit, and a hook is recorded there before it starts and after it ends, so any
// agent in any pod can carry on from where the last one stopped.
package uniter
