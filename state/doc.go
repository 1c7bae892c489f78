// Package state defines winddown's resources, the rules of a unit's life, and
// every read and write of those resources.
//
// [Collection.Swap], [Collection.SwapStatus] and [Collection.Delete] name the object
// that the writer saw, and fail with a conflict if it has since changed or been
// replaced. [Collection.Merge] is for a write that holds whatever else has changed.
//
// +groupName=winddown.dev
// +versionName=v1alpha1
package state
