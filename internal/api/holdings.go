package api

import (
	"context"

	"github.com/google/uuid"

	"paddock/sandbox"
)

type holdingsInput struct {
	IncludeRaw bool `query:"includeRaw" doc:"Add each position's bytes."`
}

func (s *Server) readHoldings(ctx context.Context, req *request, in *holdingsInput) (*sandbox.Holdings, error) {
	if _, err := walletOf(req.Sandbox); err != nil {
		return nil, err
	}
	holdings, err := s.holdings.Read(ctx, req.Sandbox.ID, in.IncludeRaw)
	if err != nil {
		return nil, err
	}
	return holdings, s.books.Appraise(ctx, req.Sandbox.ID, holdings)
}

type balancesInput struct {
	Since string `query:"since" doc:"An RFC 3339 time, a date, or an age such as 30m, 24h or 7d."`
}

func (s *Server) balances(ctx context.Context, req *request, in *balancesInput) (page sandbox.Page[sandbox.BalancePoint], err error) {
	since, err := parseSince(in.Since)
	if err != nil {
		return page, err
	}
	points, err := s.holdings.Balances(ctx, req.Sandbox.ID, since)
	return wholeList(points), err
}

type labelsInput struct {
	Labels []string `query:"label" doc:"Labels that a sandbox must all have."`
}

func (s *Server) fleetHoldings(ctx context.Context, req *request, in *labelsInput) (*sandbox.FleetHoldings, error) {
	labels, err := labelFilter(ctx, in.Labels)
	if err != nil {
		return nil, err
	}
	boxes, err := s.store.SelectSandboxes(ctx, req.Owner, labels, nil)
	if err != nil {
		return nil, err
	}
	return s.holdings.Totals(ctx, mapped(boxes, idOf))
}

// addSnapshots gives a list its balances without a call to the node.
func (s *Server) addSnapshots(ctx context.Context, summaries []sandbox.Summary) error {
	ids := mapped(summaries, func(summary sandbox.Summary) uuid.UUID { return uuid.MustParse(summary.ID) })
	balances, err := s.holdings.LatestSol(ctx, ids)
	for i, id := range ids {
		if balance, ok := balances[id]; ok {
			summaries[i].SnapshotLamports = &balance
		}
	}
	return err
}
