package api

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/names"
	"paddock/internal/books"
	"paddock/internal/indexer/backfill"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// A report by hour reads every line of its period.
	longestHourlyReport = 7 * 24 * time.Hour
	// The node that a deposit was sent through may be ahead of Paddock's.
	depositPatience = 5 * time.Second
	depositRetry    = 400 * time.Millisecond
)

func (s *Server) bookRoutes() {
	handle(s, forOwner("GET /v1/owner/report", "get-report", "Read a statement of profit and loss").by(sandbox.RoleViewer).keepingToLabels(), s.report)
	handle(s, forOwner("GET /v1/owner/near-limits", "list-near-limits", "List the limits that are nearly used").by(sandbox.RoleViewer).keepingToLabels(), s.nearLimits)
	handle(s, forOwner("POST /v1/owner/deposits", "record-deposit", "Record a confirmed deposit at once").by(sandbox.RoleManager).keepingToLabels(), s.recordDeposit)
}

type reportInput struct {
	From    string   `query:"from" doc:"An RFC 3339 time, a date, or an age such as 30m, 24h or 7d. Without it the report starts with the first record."`
	Until   string   `query:"until" doc:"Only what came before this time, which is written as from is."`
	By      string   `query:"by" doc:"What a row stands for: sandbox, which is the default, mint, agent, day, or hour for up to 7 days."`
	Labels  []string `query:"label" doc:"Labels that a sandbox must all have."`
	Sandbox string   `query:"sandbox" doc:"The id or name of the one sandbox to report on."`
}

func (in *reportInput) request() (request books.Request, err error) {
	var fromErr, untilErr error
	request.From, fromErr = parseTime("from", in.From)
	request.Until, untilErr = parseTime("until", in.Until)
	request.By = cmp.Or(strings.ToLower(strings.TrimSpace(in.By)), sandbox.ReportGroupings()[0])
	switch {
	case fromErr != nil || untilErr != nil:
		return request, cmp.Or(fromErr, untilErr)
	case !slices.Contains(sandbox.ReportGroupings(), request.By):
		return request, invalid("by: %.40q is not a way to group a report.", in.By).WithHint("Use %s.", names.OneOf(sandbox.ReportGroupings()))
	case in.Until != "" && !request.From.Before(request.Until):
		return request, invalid("until: it is not after from.").WithHint("A report leaves out until itself: for one day, give the next day's date.")
	case request.By == "hour" && cmp.Or(request.Until, time.Now()).Sub(request.From) > longestHourlyReport+time.Minute:
		return request, invalid("by: a report by hour covers 7 days at most.").WithHint("Give a later from, or group by day.")
	}
	return request, nil
}

func (s *Server) report(ctx context.Context, req *request, in *reportInput) (*sandbox.Report, error) {
	request, err := in.request()
	if err != nil {
		return nil, err
	}
	labels, err := labelFilter(ctx, in.Labels)
	if err != nil {
		return nil, err
	}
	// An archived sandbox still counts, so that a month's figures do not change when one is retired.
	var refs []store.Ref
	if in.Sandbox != "" {
		refs = []store.Ref{parseRef(in.Sandbox)}
	} else if refs, err = s.books.EverySandbox(ctx, req.Owner); err != nil {
		return nil, err
	}
	request.Sandboxes, err = s.store.SelectSandboxes(ctx, req.Owner, labels, refs)
	switch {
	case err != nil:
		return nil, err
	case len(request.Sandboxes) == 0 && in.Sandbox != "":
		return nil, noSuchSandbox(in.Sandbox)
	case len(request.Sandboxes) == 0 && len(in.Labels) > 0:
		return nil, notFound("No sandbox has the labels %q.", labels).WithHint("List your sandboxes to see their labels.")
	}
	return s.books.Report(ctx, request)
}

func (s *Server) nearLimits(ctx context.Context, req *request, in *labelsInput) (page sandbox.Page[sandbox.NearLimit], err error) {
	labels, err := labelFilter(ctx, in.Labels)
	if err != nil {
		return page, err
	}
	boxes, err := s.store.SelectSandboxes(ctx, req.Owner, labels, nil)
	if err != nil {
		return page, err
	}
	near, err := s.books.NearLimits(ctx, boxes)
	return wholeList(near), err
}

// recordDeposit takes nothing on the caller's word but the signature: all that it records is read from the chain.
func (s *Server) recordDeposit(ctx context.Context, req *request, in *withBody[sandbox.Deposit]) (page sandbox.Page[sandbox.Summary], err error) {
	signature, err := parseSignature(in.Body.Signature)
	if err != nil {
		return page, err
	}
	boxes, err := s.store.SelectSandboxes(ctx, req.Owner, req.scope(), nil)
	if err != nil {
		return page, err
	}
	recorder := &backfill.Backfill{Store: s.store, Node: s.deps.RPC, Registry: s.deps.Registry, Cluster: s.deps.Cluster, Metrics: s.deps.Metrics, Logger: s.log}
	paid, added, err := recorder.RecordDeposit(ctx, boxes, signature)
	for started := time.Now(); errors.Is(err, backfill.ErrUnknownTransaction); paid, added, err = recorder.RecordDeposit(ctx, boxes, signature) {
		if time.Since(started) > depositPatience {
			return page, notFound("The node has not confirmed that transaction.").WithHint("If it lands, the indexer records it by itself.")
		}
		time.Sleep(depositRetry)
	}
	if err == nil && len(paid) == 0 {
		err = invalid("signature: that transaction is no deposit to any of your sandboxes.").WithHint("Give the signature of a transfer to a sandbox's wallet.")
	}
	for _, record := range added {
		s.deps.Metrics.ExternalRecord()
		s.feed.Publish(ctx, jobs.Update{SandboxID: record.SandboxID, ActionID: record.ID, Status: record.Record.Status, Done: true})
	}
	return wholeList(mapped(paid, ownerSummary)), err
}

// profitOf gives nil when the books do not answer, since the rest of a status matters more.
func (s *Server) profitOf(ctx context.Context, sandboxID uuid.UUID) *sandbox.Profit {
	ctx, cancel := context.WithTimeout(ctx, chainPatience)
	defer cancel()
	profit, err := s.books.Profit(ctx, sandboxID)
	if err != nil {
		s.log.WarnContext(ctx, "read a profit", "sandbox", sandboxID, "error", err)
	}
	return profit
}
