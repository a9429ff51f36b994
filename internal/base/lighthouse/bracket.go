package lighthouse

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

// Bracket is what must hold across some calls of a transaction. It bounds changes and not balances, since a balance
// depends on which of the wallet's other transactions have landed.
type Bracket struct {
	Wallet solana.PublicKey
	// Least is the lowest change of the wallet's lamports.
	Least  sandbox.Delta
	Tokens []Token
	// Unopened lists the accounts that must have no data when the calls start, and none after them unless Tokens has them.
	Unopened []solana.PublicKey
}

// Token is one of the wallet's token accounts, which must still be the wallet's after the calls.
type Token struct {
	Address solana.PublicKey
	// Least is the lowest change of its balance.
	Least sandbox.Delta
	// Native is set for wrapped SOL. Its lamports are watched, as they include what was never synced.
	Native bool
	// Opens is set when the calls themselves open the account, so there is no balance to note.
	Opens bool
	// Delegate and CloseAuthority are nil where there must be none.
	Delegate, CloseAuthority *solana.PublicKey
	DelegatedAmount          uint64
	// Mint and Program are zero for an associated account. Any other can be closed, and opened again as something else.
	Mint, Program solana.PublicKey
}

// MemorySize is the bytes whose rent the wallet lends while the bracket is open.
func (b *Bracket) MemorySize() int { return len(b.balances()) * noteSize }

// Opening gives the calls that go before those that the bracket encloses.
func (b *Bracket) Opening() (calls []solana.Instruction) {
	for _, account := range b.Unopened {
		calls = append(calls, assertFacts(assertAccountInfoMulti, account, hasNoData))
	}
	// The last place is written first. That pays all the memory's rent before the wallet's lamports are read.
	memory := MemoryOf(b.Wallet)
	for place, watched := range slices.Backward(b.balances()) {
		calls = append(calls, memory.note(place, watched))
	}
	return calls
}

// Closing gives the calls that go after them. The last returns the memory's rent.
func (b *Bracket) Closing() (calls []solana.Instruction) {
	memory := MemoryOf(b.Wallet)
	for place, watched := range b.balances() {
		calls = append(calls, memory.assertChange(place, watched))
	}
	for i := range b.Tokens {
		calls = append(calls, b.Tokens[i].assertControl(b.Wallet)...)
	}
	// A program could open one of these as the wallet's associated account, with a delegate that takes what comes later.
	for _, account := range b.Unopened {
		if !slices.ContainsFunc(b.Tokens, func(token Token) bool { return token.Address == account }) {
			calls = append(calls, assertFacts(assertAccountInfoMulti, account, hasNoData))
		}
	}
	return append(calls, assertFacts(assertAccountInfoMulti, b.Wallet, ownedBySystem, hasNoData), memory.close())
}

// balances lists what is noted, by its place in the memory.
func (b *Bracket) balances() (watched []balance) {
	for _, token := range b.Tokens {
		if !token.Opens {
			watched = append(watched, balance{account: token.Address, lamports: token.Native, least: token.Least})
		}
	}
	return append(watched, balance{account: b.Wallet, lamports: true, least: b.Least})
}

func (t *Token) assertControl(wallet solana.PublicKey) []solana.Instruction {
	facts := [][]byte{addressFact(tokenOwner, wallet), authorityFact(tokenDelegate, t.Delegate), authorityFact(tokenCloseAuthority, t.CloseAuthority)}
	if t.Delegate != nil {
		facts = append(facts, numberFact(tokenDelegatedAmount, t.DelegatedAmount, atMost))
	}
	if t.Opens && !t.Least.Negative {
		facts = append(facts, numberFact(tokenAmount, uint64(t.Least.Magnitude), atLeast))
	}
	if t.Program.IsZero() {
		return []solana.Instruction{assertFacts(assertTokenAccountMulti, t.Address, facts...)}
	}
	return []solana.Instruction{
		assertFacts(assertTokenAccountMulti, t.Address, append(facts, addressFact(tokenMint, t.Mint))...),
		assertFacts(assertAccountInfoMulti, t.Address, knownOwner(t.Program)),
	}
}
