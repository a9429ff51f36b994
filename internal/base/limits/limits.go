// Package limits turns what a trial used into the limits that a transaction asks for. A leader ranks a transaction by
// its fee over those limits, so they are close to the trial's use, with room for the state to differ at the landing.
package limits

// The most that a transaction may ask for.
const (
	MaxUnits     = 1_400_000
	MaxDataBytes = 64 << 20
)

const (
	unitRoom = 5000
	// dataRoom is for accounts that are opened or grow. It costs as much as 64 compute units.
	dataRoom = 256 << 10
)

// UnitLimit gives the compute limit.
func UnitLimit(used uint64) uint32 { return uint32(min(used+used/4+unitRoom, MaxUnits)) }

// DataLimit gives the limit on loaded data, or zero for none when the node did not say what the trial loaded.
func DataLimit(loaded uint32) uint32 {
	if loaded == 0 {
		return 0
	}
	return uint32(min(uint64(loaded)+uint64(loaded)/4+dataRoom, MaxDataBytes))
}
