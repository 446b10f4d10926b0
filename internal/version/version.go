// Package version reports which build of agentchat this is.
package version

import "runtime/debug"

// release is set by the linker; see the Makefile.
var release string

// String returns the release, or what the Go toolchain recorded for a plain "go build".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
