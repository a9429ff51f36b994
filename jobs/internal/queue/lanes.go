package queue

import (
	"slices"
	"strconv"
	"strings"

	"paddock/internal/base/priority"
)

// Ranks is the number of lanes that each tier has.
const Ranks = 4

// A Lane is one first-in, first-out line of actions, with a queue in each shard. An owner or a sandbox may hold only
// so many places in the lanes of low rank, so whoever floods a tier fills its later lanes, and others pass by.
type Lane struct {
	Tier priority.Tier
	Rank int
}

// Tiers lists the tiers that queued actions have, the most urgent first.
var Tiers = []priority.Tier{priority.Owner, priority.Exit, priority.Action}

// The first and last lanes of ordinary actions keep the names that earlier releases serve.
var laneNames = map[priority.Tier][Ranks]string{
	priority.Owner:  {"owner", "owner1", "owner2", "owner3"},
	priority.Exit:   {"exits", "exits1", "exits2", "exits3"},
	priority.Action: {"actions", "actions1", "actions2", "overflow"},
}

// Weight is a lane's share of the workers, against the other lanes that hold a task. No lane is ever starved.
func (l Lane) Weight() int { return 1 << (len(Tiers) - 1 - slices.Index(Tiers, l.Tier)) }

// String gives the lane's name, which is that of no queue.
func (l Lane) String() string { return laneNames[l.Tier][l.Rank] }

func (l Lane) queue(shard int) string { return l.String() + "-" + strconv.Itoa(shard) }

// LaneOf reads the name of a queue or a lane. Any other name counts as the last lane.
func LaneOf(name string) Lane {
	name, _, _ = strings.Cut(name, "-")
	for _, tier := range Tiers {
		names := laneNames[tier]
		if rank := slices.Index(names[:], name); rank >= 0 {
			return Lane{tier, rank}
		}
	}
	return Lane{priority.Action, Ranks - 1}
}
