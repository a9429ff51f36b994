package chain

import (
	"fmt"
	"maps"
	"slices"

	"paddock/internal/base/names"
	"paddock/sandbox"
)

// An operator may have added a program before a release built it in. Owners have signed rules under that folder's
// policy, so the folder wins, and the venue is left out as if it had never been built in.

// firstVenues were in the first release, so no deployment can have a folder that collides with them.
var firstVenues = []string{"kamino", "pump"}

// SwitchedOff says, for each built-in venue that gave way to an added program, why it did.
func (r *Registry) SwitchedOff() []string {
	var reasons []string
	for _, venue := range slices.Sorted(maps.Keys(r.switchedOff)) {
		reasons = append(reasons, fmt.Sprintf("the built-in venue %s is off, because %s", venue, r.switchedOff[venue]))
	}
	return reasons
}

// yieldingVenues gives the venues that must be left out, each with its reason.
func yieldingVenues(sources []programSource) map[string]string {
	off := map[string]string{}
	// A venue that is left out takes with it those that name it, whatever their order.
	for changed := true; changed; {
		changed = false
		for _, builtIn := range sources {
			if builtIn.venue == "" || slices.Contains(firstVenues, builtIn.venue) {
				continue
			}
			for _, other := range sources {
				switch {
				case off[builtIn.venue] != "":
				case other.program.policy.Added:
					if reason := collision(builtIn, other); reason != "" {
						off[builtIn.venue], changed = reason, true
					}
				case off[other.venue] != "" && builtIn.refersTo(other):
					off[builtIn.venue], changed = "it needs the built-in "+other.program.Name, true
				}
			}
		}
	}
	return off
}

// collision says why a built-in program cannot be loaded beside an added one. It is empty if it can.
func collision(builtIn, added programSource) string {
	if added.program.ID == builtIn.program.ID {
		return fmt.Sprintf("%s has the program id of %s", added.place, builtIn.program.Name)
	}
	for _, name := range added.names() {
		if builtIn.isCalled(name) {
			return fmt.Sprintf("%s has the name %q", added.place, name)
		}
	}
	// The built-in IDL would change which calls the signed names of such a helper stand for.
	if slices.ContainsFunc(added.file.Helpers, builtIn.hasIDOf) {
		return fmt.Sprintf("%s lists %s by its programId, as a helper with no folder", added.place, builtIn.program.Name)
	}
	for _, helper := range builtIn.file.Helpers {
		for _, name := range helper.Instructions {
			if _, err := helperSelector(added.program, name); err != nil && added.hasIDOf(helper) {
				return fmt.Sprintf("it calls %s, and the IDL in %s has no %q", helper.Name, added.place, name)
			}
		}
	}
	return ""
}

func (s programSource) names() []string { return append([]string{s.program.Name}, s.file.Aliases...) }

func (s programSource) isCalled(name string) bool {
	return slices.ContainsFunc(s.names(), func(own string) bool { return names.Fold(own) == names.Fold(name) })
}

func (s programSource) hasIDOf(calls sandbox.ProgramCalls) bool {
	id, err := parseProgramID(calls.ProgramID)
	return err == nil && id == s.program.ID
}

func (s programSource) refersTo(other programSource) bool {
	return slices.ContainsFunc(slices.Concat(s.file.Helpers, s.file.Exits), func(calls sandbox.ProgramCalls) bool {
		return other.hasIDOf(calls) || (calls.ProgramID == "" && other.isCalled(calls.Name))
	})
}
