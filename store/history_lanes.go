package store

import (
	"slices"

	"github.com/google/uuid"

	"paddock/sandbox"
)

// history_index keeps apart the records of each status, kind of action and kind of sender. Each such set is a lane.
// A filter on any of the three picks lanes and reads no other record, and a page without one merges all the lanes.
// The names here are those that history_lane, in SQL, gives.

var (
	finalStatuses = []sandbox.Status{sandbox.StatusLanded, sandbox.StatusFailed, sandbox.StatusRejected, sandbox.StatusExpired}
	laneKinds     = []string{sandbox.ActionInvoke, sandbox.ActionCall, sandbox.ActionSwap, sandbox.ActionWithdraw, sandbox.ActionExternal, otherKind}
)

// otherKind is the lane of any other action, such as a request that did not parse.
const otherKind = "other"

func laneKind(action string) string {
	if slices.Contains(laneKinds, action) {
		return action
	}
	return otherKind
}

// lanes lists those in which the query's records can lie.
func (q HistoryQuery) lanes() []string {
	lanes := []string{}
	for _, status := range finalStatuses {
		for _, kind := range laneKinds {
			if q.Status != "" && q.Status != status || len(q.Actions) > 0 && !slices.Contains(column(q.Actions, laneKind), kind) {
				continue
			}
			lane := string(status) + " " + kind
			if q.AgentID == uuid.Nil && (!q.ByOwner || kind != sandbox.ActionExternal) {
				lanes = append(lanes, lane)
			}
			if !q.ByOwner && kind != sandbox.ActionExternal {
				lanes = append(lanes, lane+" agent")
			}
		}
	}
	return lanes
}

var (
	everyLane   = HistoryQuery{}.lanes()
	landedLanes = HistoryQuery{Status: sandbox.StatusLanded}.lanes()
)

// newestSQL gives the created_at and id of the newest entries under one key of history_index that meet a condition.
// The index orders only by time, so it gives all that share the last time, and the caller orders them by id.
func newestSQL(keyColumn, key, condition, limit string) string {
	return `(
		SELECT created_at, action_id AS id FROM history_index WHERE ` + keyColumn + ` = ` + key + ` AND ` + condition + `
		ORDER BY created_at DESC FETCH FIRST (` + limit + `) ROWS WITH TIES)`
}
