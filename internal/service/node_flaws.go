package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
)

const (
	// An index lists a wallet's token accounts in milliseconds. A scan of mainnet's accounts takes minutes.
	tokenIndexPatience = 2 * time.Second
	// Of this many recent transactions, one is likely to have succeeded.
	sampleSize = 20
	// Agave answers so when it gives up on a scan.
	codeScanError = -32012
)

// NodeFlaws gives what each endpoint lacks, for those whose verdict from CheckEndpoints is nil. It makes three calls of each.
func NodeFlaws(ctx context.Context, node *rpc.Client, verdicts []error) [][]Flaw {
	ctx, cancel := context.WithTimeout(ctx, flawTimeout)
	defer cancel()
	var (
		flaws = make([][]Flaw, len(verdicts))
		whole = make([]bool, len(verdicts))
		all   sync.WaitGroup
	)
	for i, endpoint := range node.Endpoints() {
		if verdicts[i] == nil {
			all.Go(func() {
				history := historyFlaws(ctx, endpoint)
				flaws[i], whole[i] = append(history, tokenIndexFlaws(ctx, endpoint)...), history == nil
			})
		}
	}
	all.Wait()
	for i := range flaws {
		for j := range flaws[i] {
			flaw := &flaws[i][j]
			flaw.flag, flaw.problem = "rpc-url", fmt.Sprintf("RPC endpoint %d %s", i, flaw.problem)
			flaw.Grave = flaw.Grave && !slices.Contains(whole, true)
		}
	}
	return flaws
}

// historyFlaws reads a recent transaction as the indexer reads a landing.
func historyFlaws(ctx context.Context, node *rpc.Client) []Flaw {
	var landed json.RawMessage
	recent, err := node.Signatures(ctx, solana.SystemProgramID, solana.Signature{}, solana.Signature{}, sampleSize)
	// A transaction that failed may have no inner calls on any node.
	if i := slices.IndexFunc(recent, func(entry rpc.SignatureInfo) bool { return entry.Err == nil }); i >= 0 {
		landed, err = node.Transaction(ctx, recent[i].Signature)
	}
	if failure, ok := errors.AsType[*rpc.Error](err); ok && (errors.Is(err, rpc.ErrNoHistory) || errors.Is(err, rpc.ErrUnsupported)) {
		return []Flaw{{
			Grave:   true,
			problem: fmt.Sprintf("has no transaction history (%s), so it can neither show a landing nor prove an expiry", failure.Detail),
			remedy:  "run the node with --enable-rpc-transaction-history, or use a provider that has history",
		}}
	}
	var sample struct {
		Meta struct{ InnerInstructions []json.RawMessage }
	}
	if json.Unmarshal(landed, &sample) == nil && sample.Meta.InnerInstructions == nil {
		return []Flaw{{
			Grave:   true,
			problem: "keeps no inner calls in its history, so landings read there cannot be judged or decoded",
			remedy:  "run the node with --enable-extended-tx-metadata-storage",
		}}
	}
	return nil
}

// tokenIndexFlaws lists the token accounts of a wallet that has none. No call says outright whether there is an index.
func tokenIndexFlaws(ctx context.Context, node *rpc.Client) []Flaw {
	listing, cancel := context.WithTimeout(ctx, tokenIndexPatience)
	defer cancel()
	_, _, err := node.TokenAccounts(listing, 0, solana.NewWallet().PublicKey(), solana.TokenProgramID)
	var sign string
	switch failure, ok := errors.AsType[*rpc.Error](err); {
	case ok && (errors.Is(err, rpc.ErrUnsupported) || failure.Code == codeScanError):
		sign = failure.Detail
	case ctx.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, rpc.ErrTimeout)):
		sign = "it did not list a wallet's token accounts in time"
	default:
		return nil
	}
	return []Flaw{{
		problem: fmt.Sprintf("seems to have no token index (%s), so holdings are slow or missing", sign),
		remedy:  "run the node with --account-index spl-token-owner",
	}}
}
