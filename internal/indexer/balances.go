package indexer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/chain/rpc"
	"paddock/internal/absence"
	"paddock/internal/base/panics"
	"paddock/store"
)

const (
	// The wallets of flights that stay unseen for this long have their balances noted this often.
	balanceInterval = 2 * time.Second
	// One call reads this many balances.
	balancesAtOnce = 100
	proofsAtOnce   = 8
)

// noteBalances records the balances of wallets whose flights are slow to show. If a node is hiding a landing, the dip
// is on record before a deposit can fill it.
func (ix *Indexer) noteBalances(ctx context.Context) (more bool, err error) {
	sandboxIDs, addresses, err := ix.Store.WalletsOfUnseenFlights(ctx, balanceInterval, balancesAtOnce)
	if len(sandboxIDs) == 0 {
		return false, err
	}
	wallets := make([]solana.PublicKey, len(addresses))
	for i, address := range addresses {
		// The proof reports a wallet that is not an address.
		wallets[i], _ = solana.PublicKeyFromBase58(address)
	}
	balances, err := absence.FinalizedBalances(ctx, ix.RPC, 0, wallets...)
	if err != nil {
		return false, err
	}
	seen := make(map[uuid.UUID]store.WalletBalance, len(balances))
	for i, balance := range balances {
		seen[sandboxIDs[i]] = store.WalletBalance(balance)
	}
	return false, ix.Store.NoteFlightBalances(ctx, seen)
}

// proveByBalance gives nil for each look whose wallet's balance, as this node accounts for it, rules out a landing.
func (ix *Indexer) proveByBalance(ctx context.Context, node *rpc.Client, finalized rpc.Epoch, looks []look) ([]error, error) {
	known, err := ix.Store.FlightBalances(ctx, flightsOf(looks))
	if err != nil {
		return nil, err
	}
	positions := map[string][]int{}
	for i, balances := range known {
		positions[balances.Wallet] = append(positions[balances.Wallet], i)
	}
	verdicts := make([]error, len(looks))
	var proofs errgroup.Group
	proofs.SetLimit(proofsAtOnce)
	for address, own := range positions {
		signed := make([]absence.Signed, len(own))
		for j, i := range own {
			signed[j], verdicts[i] = signedOf(looks[i], known[i]), errNotProven
		}
		proofs.Go(func() error {
			return panics.Catch(func() error {
				wallet, err := solana.PublicKeyFromBase58(address)
				if err != nil {
					return fmt.Errorf("the wallet of sandbox %s: %w", looks[own[0]].SandboxID, err)
				}
				proven, read := ix.prover.Prove(ctx, node, finalized, wallet, signed)
				for j, verdict := range proven {
					verdicts[own[j]] = verdict
				}
				if errors.Join(proven...) == nil {
					return nil
				}
				// No later deposit must be able to cover up the balance that stood in the way.
				return ix.Store.NoteFlightBalances(ctx, map[uuid.UUID]store.WalletBalance{looks[own[0]].SandboxID: store.WalletBalance(read)})
			})
		})
	}
	return verdicts, proofs.Wait()
}

var errNotProven = errors.New("the wallet's balance could not be checked")

func signedOf(l look, known store.FlightBalances) absence.Signed {
	signed := absence.Signed{Signature: l.Signature, SigningSlot: l.SigningSlot, LastValidHeight: l.LastValidHeight, Start: absence.Balance(known.Trial)}
	for _, seen := range known.Seen {
		signed.Seen = append(signed.Seen, absence.Balance(seen))
	}
	return signed
}
