// Package provisioner moves each application to its requested scale, and removes
// a pod only when its unit is dead.
//
// Each application has a worker. A worker takes a snapshot, asks the pure
// function plan for the next actions, and carries them out. Caches only tell it
// that there is work: every action is planned from live reads, and is written
// with the UID and version that were read as its precondition.
package provisioner
