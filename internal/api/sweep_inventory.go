package api

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/holdings/inventory"
	"paddock/sandbox"
	"paddock/store"
)

// callsSearched is how many of a sandbox's newest landings with a program are searched for one that it sent itself.
const callsSearched = 100

func (s *Server) inventoryTaker(ctx context.Context, box store.Sandbox) (*inventory.Taker, error) {
	wallet, walletErr := walletOf(box)
	owner, ownerErr := solana.PublicKeyFromBase58(box.Owner)
	stored, err := s.store.Snapshot(ctx, box.ID, nil)
	if err = cmp.Or(walletErr, ownerErr, err); err != nil {
		return nil, err
	}
	taker := &inventory.Taker{Node: s.deps.RPC, Registry: s.deps.Registry, Wallet: wallet, Owner: owner}
	taker.Trusts = func(ctx context.Context, program solana.PublicKey) (bool, error) {
		return s.hasUsed(ctx, box, program.String())
	}
	for _, text := range stored.Acquired {
		mint, err := solana.PublicKeyFromBase58(text)
		if err != nil {
			return nil, err
		}
		taker.Bought = append(taker.Bought, mint)
	}
	return taker, nil
}

// hasUsed reports whether a sandbox's rules enable a program, or it has called it. Anyone can open an account in a
// program for any wallet, so neither that account nor a transaction from outside counts.
func (s *Server) hasUsed(ctx context.Context, box store.Sandbox, program string) (bool, error) {
	rules, _, err := s.rulesInForce(ctx, box)
	// Rules that no longer verify enable nothing, and must not close the way out.
	if _, unverified := errors.AsType[*sandbox.Refusal](err); err != nil && !unverified {
		return false, err
	}
	if rules != nil && slices.ContainsFunc(rules.Programs, func(rule sandbox.ProgramRule) bool { return rule.Enabled && rule.ProgramID == program }) {
		return true, nil
	}
	records, _, err := s.store.History(ctx, store.HistoryQuery{
		HistoryScope: store.HistoryScope{Owner: box.Owner, SandboxID: box.ID}, Status: sandbox.StatusLanded, Program: program, Limit: callsSearched,
	})
	return slices.ContainsFunc(records, func(record sandbox.Record) bool { return record.Action != sandbox.ActionExternal }), err
}
