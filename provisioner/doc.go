// Package provisioner moves each application to its requested scale, and removes
// a pod only when its unit is dead.
//
// Each application has a worker. A worker takes a snapshot, asks the pure
// function plan for the next actions, and carries them out. Most are planned
// from live reads. The routine steps of a scale-down are planned from the caches,
// and what they depend on is then read live. Each is written with the version that
// was read as its precondition.
package provisioner
