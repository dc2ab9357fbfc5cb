// Package version says which build this is.
package version

import "runtime/debug"

// unstamped is the version of a build that knows nothing of its origin. It follows the chart's appVersion.
const unstamped = "v0.2.0-dev"

// stamp is set by the linker.
var stamp string

// Get returns the version that the linker stamped in, or else the one that the Go toolchain recorded.
func Get() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return unstamped
}
