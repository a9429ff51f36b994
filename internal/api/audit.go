package api

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"paddock/internal/audit"
	"paddock/internal/audit/reconcile"
	"paddock/internal/base/auditlog"
	"paddock/internal/base/reconciled"
	"paddock/sandbox"
)

func (s *Server) auditRoutes() {
	handle(s, forOwner("GET /v1/owner/audit/log", "get-audit-log", "Read the sealed log and its checkpoint").by(sandbox.RoleViewer), s.auditLog)
	handle(s, forOwner("GET /v1/owner/audit/facts", "get-audit-facts", "Read the facts that the sealed log vouches for").by(sandbox.RoleViewer), s.auditFacts)
	step := forOwner("POST "+ownerSandboxPath+"/reconciliation", "reconcile", "Take one step of holding a wallet's records against the chain")
	step.onlyReads = true
	handle(s, step.by(sandbox.RoleViewer), s.reconcileStep)
}

type auditLogInput struct {
	From int64 `query:"from" minimum:"0" doc:"The position of the first leaf."`
}

func (s *Server) auditLog(ctx context.Context, req *request, in *auditLogInput) (*auditlog.AuditLeaves, error) {
	return audit.NewReader(s.store, req.Owner).Log(ctx, in.From)
}

type auditFactsInput struct {
	Cursor string   `query:"cursor"`
	IDs    []string `query:"id" doc:"Up to 100 records or operations to read, in place of a page of all."`
}

func (s *Server) auditFacts(ctx context.Context, req *request, in *auditFactsInput) (page sandbox.Page[auditlog.AuditFacts], err error) {
	reader := audit.NewReader(s.store, req.Owner)
	if len(in.IDs) > 0 {
		ids, err := parseAuditIDs(in.IDs)
		if err != nil {
			return page, err
		}
		facts, err := reader.Look(ctx, ids)
		return wholeList(facts), err
	}
	key, err := decodeCursor(in.Cursor, 1)
	if err != nil {
		return page, err
	}
	var at audit.Position
	if key[0] != "" && json.Unmarshal([]byte(key[0]), &at) != nil {
		return page, badCursor()
	}
	facts, next, err := reader.List(ctx, at)
	if page = wholeList(facts); next != nil {
		text, failure := json.Marshal(next)
		page.NextCursor, err = encodeCursor(string(text)), failure
	}
	return page, err
}

func parseAuditIDs(texts []string) (ids []auditlog.ID, err error) {
	if len(texts) > auditlog.MaxLookup {
		return nil, invalid("id: %d are too many.", len(texts)).WithHint("Give up to %d.", auditlog.MaxLookup)
	}
	for _, text := range texts {
		id, err := auditlog.ParseID(strings.TrimSpace(text))
		if err != nil {
			return nil, invalid("id: %v.", err).WithHint("Give a record's UUID, or the number of an entry in your log.")
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (s *Server) reconcileStep(ctx context.Context, req *request, in *withBody[reconciled.ReconcileRequest]) (*reconciled.ReconcileStep, error) {
	if _, err := walletOf(req.Sandbox); err != nil {
		return nil, err
	}
	step, err := reconcile.New(s.deps).Step(ctx, req.Sandbox, strings.TrimSpace(in.Body.Cursor))
	if errors.Is(err, reconcile.ErrBadCursor) {
		return nil, badCursor()
	}
	return step, err
}
