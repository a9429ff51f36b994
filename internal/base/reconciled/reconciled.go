// Package reconciled is what the API and its client exchange in a reconciliation, which takes many short requests.
package reconciled

import "paddock/sandbox"

type ReconcileRequest struct {
	Cursor string `json:"cursor,omitempty" doc:"The last step's nextCursor, or none to begin."`
}

// ReconcileStep is what one step found.
type ReconcileStep struct {
	Records  int               `json:"records" doc:"How many records were compared with their transaction."`
	Pruned   int               `json:"pruned" doc:"How many were not, being older than the node's history."`
	Findings []sandbox.Finding `json:"findings"`
	Pending  []sandbox.Finding `json:"pending" doc:"Transactions that lack a record, and that the indexer has yet to reach. Repeat the step to see whether it does."`
	Notes    []string          `json:"notes"`
	// NextCursor is empty after the last step.
	NextCursor string `json:"nextCursor,omitempty"`
}
