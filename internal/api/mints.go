package api

import (
	"context"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/wording"
	"paddock/sandbox"
)

type mintsInput struct {
	Mints []string `query:"mint" doc:"Up to 50 addresses. One that is not a mint is left out of the answer."`
}

func (s *Server) describeMints(ctx context.Context, _ *request, in *mintsInput) (page sandbox.Page[sandbox.Mint], err error) {
	if len(in.Mints) > wording.MintsPerLookUp {
		return page, invalid("mint: give at most %d at once.", wording.MintsPerLookUp)
	}
	addresses := make([]solana.PublicKey, len(in.Mints))
	for i, text := range in.Mints {
		if addresses[i], err = solana.PublicKeyFromBase58(strings.TrimSpace(text)); err != nil {
			return page, invalid("mint: %.50q is not an address.", text)
		}
	}
	mints, err := s.holdings.Mints(ctx, addresses)
	return wholeList(mints), err
}
