// Package lifeflag ties what runs in a pod to the life of its unit.
//
// A [Watcher] follows the Unit. [AwaitAdmission] is the gate that holds a pod in
// init until its unit is wanted. A [Flag] is up while the pod acts as a unit
// with something left to run, and stops the uniter when it falls.
package lifeflag
