// Package version says which build of winddown this is.
package version

import "runtime/debug"

// stamp is set by the linker.
var stamp string

// String returns the version: the Makefile's, or else the Go module's.
func String() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
