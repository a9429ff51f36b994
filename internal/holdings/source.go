package holdings

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/sync/errgroup"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/base/baseline"
	"paddock/internal/base/wrapped"
	"paddock/sandbox"
	"paddock/store"
)

const (
	accountsPerCall = 100
	// ChartedTokens keeps a wallet that strangers have filled with tokens from filling the database too.
	ChartedTokens = 32
)

// source reads snapshots from the chain.
type source struct {
	node     chain.AccountReader
	registry *chain.Registry
	mints    *mintCache
}

// walletRead is a wallet's SOL and, where they were asked for, the lamports at its unopened wrapped SOL addresses.
type walletRead struct {
	store.Snapshot
	bare map[wrapped.Account]uint64
	// accounts is what was read at those addresses.
	accounts []*chain.Account
}

// wallets reads only the SOL of each sandbox, all together.
func (s source) wallets(ctx context.Context, states []store.SnapshotState) ([]store.Snapshot, error) {
	reads, err := s.walletsAndWrapped(ctx, states, func(int) bool { return false })
	return snapshotsOf(reads), err
}

func snapshotsOf(reads []walletRead) []store.Snapshot {
	snapshots := make([]store.Snapshot, len(reads))
	for i, read := range reads {
		snapshots[i] = read.Snapshot
	}
	return snapshots
}

// walletsAndWrapped reads the wrapped SOL addresses of the chosen sandboxes in the same request as the wallets,
// since no search for token accounts finds an address that is not open.
func (s source) walletsAndWrapped(ctx context.Context, states []store.SnapshotState, chosen func(i int) bool) ([]walletRead, error) {
	var addresses []solana.PublicKey
	var minSlot uint64
	own := make([][]wrapped.Account, len(states))
	for i, state := range states {
		wallet, err := solana.PublicKeyFromBase58(state.Wallet)
		if err != nil {
			return nil, fmt.Errorf("the wallet of sandbox %s: %w", state.SandboxID, err)
		}
		addresses, minSlot = append(addresses, wallet), max(minSlot, state.LastLandedSlot)
		if chosen(i) {
			for _, account := range wrapped.Accounts(wallet) {
				addresses, own[i] = append(addresses, account.Address), append(own[i], account)
			}
		}
	}
	started := time.Now()
	accounts, slot, err := s.node.Accounts(ctx, minSlot, addresses...)
	if err != nil {
		return nil, err
	}
	reads := make([]walletRead, len(states))
	for i, state := range states {
		reads[i] = walletRead{store.Snapshot{SandboxID: state.SandboxID, SolSlot: slot, Started: started}, map[wrapped.Account]uint64{}, accounts[:1+len(own[i])]}
		if accounts[0] != nil {
			reads[i].Sol = sandbox.Amount(accounts[0].Lamports)
		}
		for j, account := range accounts[1 : 1+len(own[i])] {
			if account != nil && len(account.Data) == 0 {
				reads[i].bare[own[i][j]] = account.Lamports
			}
		}
		accounts = accounts[1+len(own[i]):]
	}
	return reads, nil
}

// rest reads one sandbox's tokens and positions. Its slot is the lowest at which any part was read.
// It calls readWallet while it searches for token accounts. It also gives what a later read can check, or nil.
func (s source) rest(ctx context.Context, stored *store.StoredSnapshot, readWallet func() (walletRead, error)) (*store.SnapshotRest, *search, error) {
	wallet, err := solana.PublicKeyFromBase58(stored.Wallet)
	if err != nil {
		return nil, nil, fmt.Errorf("the wallet of sandbox %s: %w", stored.SandboxID, err)
	}
	rest := &store.SnapshotRest{Positions: []sandbox.Position{}, Charted: map[string]sandbox.Amount{}}
	var (
		accounts [2][]*chain.Account
		slots    [2]uint64
		read     walletRead
	)
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() (err error) { read, err = readWallet(); return err })
	for i, program := range []solana.PublicKey{baseline.Token, baseline.Token2022} {
		group.Go(func() (err error) {
			accounts[i], slots[i], err = s.node.TokenAccounts(reading, stored.LastLandedSlot, wallet, program)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	rest.Slot = min(slots[0], slots[1])
	if rest.Tokens, err = s.tokens(ctx, slices.Concat(accounts[:]...), read.bare, wallet); err != nil {
		return nil, nil, err
	}
	for _, token := range boughtFirst(rest.Tokens, stored.Acquired)[:min(ChartedTokens, len(rest.Tokens))] {
		rest.Charted[token.Mint] = token.Amount
	}
	found := searchOf(wallet, min(rest.Slot, read.SolSlot), slices.Concat(read.accounts, accounts[0], accounts[1]))
	return rest, found, s.addPositions(ctx, rest, stored, wallet)
}

// tokens sums token accounts by mint and leaves out the empty. Wrapped SOL counts whether or not it is synced or open.
func (s source) tokens(ctx context.Context, accounts []*chain.Account, bare map[wrapped.Account]uint64, wallet solana.PublicKey) ([]sandbox.TokenHolding, error) {
	amounts, frozen := map[solana.PublicKey]sandbox.Amount{}, map[solana.PublicKey]sandbox.Amount{}
	for own, lamports := range bare {
		// The account may have been opened between the two reads.
		if !slices.ContainsFunc(accounts, func(open *chain.Account) bool { return open.Address == own.Address }) {
			amounts[own.Mint] = sandbox.Amount(lamports)
		}
	}
	for _, account := range accounts {
		token, ok := chain.ParseTokenAccount(account)
		if token.Native {
			token.Amount = max(token.Amount, wrapped.Balance(account.Lamports, account.Data))
		}
		if ok && token.Owner == wallet && token.Amount > 0 {
			amounts[token.Mint] = amounts[token.Mint].Plus(sandbox.Amount(token.Amount))
			if token.Frozen {
				frozen[token.Mint] = frozen[token.Mint].Plus(sandbox.Amount(token.Amount))
			}
		}
	}
	mints, err := s.mints.of(ctx, s.node, slices.Collect(maps.Keys(amounts)))
	if err != nil {
		return nil, err
	}
	tokens := make([]sandbox.TokenHolding, 0, len(amounts))
	for mint, amount := range amounts {
		tokens = append(tokens, sandbox.TokenHolding{
			Mint: mint.String(), Amount: amount, FrozenAmount: frozen[mint], Decimals: mints[mint].Decimals, MintTraits: mints[mint].MintTraits,
		})
	}
	slices.SortFunc(tokens, func(a, b sandbox.TokenHolding) int { return strings.Compare(a.Mint, b.Mint) })
	return tokens, nil
}

// addPositions searches only the programs that the sandbox has to do with, since a search is a heavy call.
// Providers may refuse it altogether, which must not hide the SOL and the tokens.
func (s source) addPositions(ctx context.Context, rest *store.SnapshotRest, stored *store.StoredSnapshot, wallet solana.PublicKey) error {
	for _, program := range s.registry.Programs() {
		id := program.ID.String()
		known := slices.DeleteFunc(slices.Clone(stored.Positions), func(p sandbox.Position) bool { return p.Program != id })
		if len(known) == 0 && !slices.Contains(stored.Programs, id) {
			continue
		}
		search := &searchOrRecall{AccountReader: s.node, known: known}
		found, err := program.Positions(ctx, search, rest.Slot, wallet)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			rest.Warnings = append(rest.Warnings, fmt.Sprintf("The positions in %s are those last read: %v.", program.Name, err))
			found = known
		} else if search.failure != nil {
			rest.Warnings = append(rest.Warnings, fmt.Sprintf("New positions in %s may be missing, unless they are at its usual addresses: %v.", program.Name, search.failure))
		}
		rest.Positions = append(rest.Positions, found...)
	}
	return nil
}

// patient waits a little for a node that has not reached a slot: a landing is often seen on another node first.
type patient struct{ node *rpc.Client }

func (p patient) Accounts(ctx context.Context, minSlot uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	return untilCaughtUp(ctx, func() ([]*chain.Account, uint64, error) { return p.node.Accounts(ctx, minSlot, addresses...) })
}

func (p patient) TokenAccounts(ctx context.Context, minSlot uint64, owner, program solana.PublicKey) ([]*chain.Account, uint64, error) {
	return untilCaughtUp(ctx, func() ([]*chain.Account, uint64, error) { return p.node.TokenAccounts(ctx, minSlot, owner, program) })
}

func (p patient) ProgramAccounts(ctx context.Context, minSlot uint64, program solana.PublicKey, filters ...chain.Filter) ([]*chain.Account, uint64, error) {
	return untilCaughtUp(ctx, func() ([]*chain.Account, uint64, error) {
		return p.node.ProgramAccounts(ctx, minSlot, program, filters...)
	})
}

func untilCaughtUp(ctx context.Context, read func() ([]*chain.Account, uint64, error)) ([]*chain.Account, uint64, error) {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		accounts, slot, err := read()
		if !errors.Is(err, rpc.ErrBehind) || pause > time.Second {
			return accounts, slot, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, 0, err
		}
	}
}
