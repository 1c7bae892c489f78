// Package state defines winddown's resources, the rules of a unit's life, and
// every read and write of those resources.
//
// Every write is a compare-and-swap: it names the object that the writer saw,
// and fails with a conflict if that object has since changed or been replaced.
//
// +groupName=winddown.dev
// +versionName=v1alpha1
package state
