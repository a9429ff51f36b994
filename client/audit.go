package client

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"paddock/internal/base/auditlog"
	"paddock/internal/base/reconciled"
	"paddock/sandbox"
)

const (
	// auditPatience is how long workers get to seal what is new, and the indexer to record a deposit.
	auditPatience = 20 * time.Second
	pendingPoll   = time.Second
)

// Verify holds the owner's records and operations against their sealed log, and the log against the pin of an earlier
// verification, which is empty the first time. The checks run here, not on the server. Keep the result's Pin.
func (o *Owner) Verify(ctx context.Context, ownerAddress string, pin sandbox.AuditPin) (*sandbox.Verification, error) {
	return auditlog.Verify(ctx, auditSource{o.t}, ownerAddress, pin, auditPatience)
}

type auditSource struct{ t *transport }

func (s auditSource) Log(ctx context.Context, from int64) (*auditlog.AuditLeaves, error) {
	return call[auditlog.AuditLeaves](ctx, s.t, get("/v1/owner/audit/log", params("from", strconv.FormatInt(from, 10))))
}

func (s auditSource) List(ctx context.Context, cursor string) ([]auditlog.AuditFacts, string, error) {
	page, err := call[sandbox.Page[auditlog.AuditFacts]](ctx, s.t, get("/v1/owner/audit/facts", params("cursor", cursor)))
	if err != nil {
		return nil, "", err
	}
	return page.Items, page.NextCursor, nil
}

func (s auditSource) Look(ctx context.Context, ids []string) ([]auditlog.AuditFacts, error) {
	return items(call[sandbox.Page[auditlog.AuditFacts]](ctx, s.t, get("/v1/owner/audit/facts", params("id", joined(ids)))))
}

// Reconcile holds the wallet's records against the chain, SOL and tokens. It costs the server an RPC call for each record.
func (s *OwnedSandbox) Reconcile(ctx context.Context) (*sandbox.Reconciliation, error) {
	result := &sandbox.Reconciliation{Findings: []sandbox.Finding{}, Notes: []string{}}
	// A transaction is listed under each of the wallet's accounts that it names.
	reported, pruned, patience := map[sandbox.Finding]bool{}, 0, auditPatience
	for cursor := ""; ; {
		step, err := call[reconciled.ReconcileStep](ctx, s.t,
			request{method: http.MethodPost, path: s.path + "/reconciliation", body: reconciled.ReconcileRequest{Cursor: cursor}})
		if err != nil {
			return nil, err
		}
		if len(step.Pending) > 0 && patience > 0 {
			if patience -= pendingPoll; sleep(ctx, pendingPoll) != nil {
				return nil, ctx.Err()
			}
			continue
		}
		for _, found := range slices.Concat(step.Findings, step.Pending) {
			if !reported[found] {
				reported[found], result.Findings = true, append(result.Findings, found)
			}
		}
		result.Records, result.Notes, pruned = result.Records+step.Records, append(result.Notes, step.Notes...), pruned+step.Pruned
		if cursor = step.NextCursor; cursor == "" {
			break
		}
	}
	if pruned > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("Records that are older than the node's history, and were not compared: %d.", pruned))
	}
	return result, nil
}
