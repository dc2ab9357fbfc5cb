// Package version returns the version of the build, for the version command, the logs, the metrics and the Lease.
package version

import "runtime/debug"

// unstamped is the version of a build that has no other version information. Keep it in step with the chart's appVersion.
const unstamped = "v0.2.0-dev"

// stamp is set by the linker.
var stamp string

// Get returns the version that the linker set, or else the version that the Go toolchain recorded.
func Get() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return unstamped
}
