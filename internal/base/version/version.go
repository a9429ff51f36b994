// Package version names the running build.
package version

import "runtime/debug"

// release is set by the linker: -X paddock/internal/base/version.release=v1.2.3.
var release string

// String gives the release's name, else the module version that Go stamped from the checkout, else "dev".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
