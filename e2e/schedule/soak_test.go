//go:build soak

package schedule

import "testing"

// PADDOCK_STEPS sets the length of the run.
func TestSoak(t *testing.T) {
	run(t, setting(t, "PADDOCK_STEPS", 100_000))
}
