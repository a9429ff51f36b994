// Package reads answers an agent's questions about the chain, within the scope of a sandbox's rules.
package reads

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"
	"golang.org/x/sync/semaphore"

	"paddock/chain"
	"paddock/sandbox"
)

// Reader serves scoped reads. It is safe for concurrent use.
// What is out of scope or malformed is a *sandbox.Refusal; any other error means that the chain could not be read.
type Reader struct {
	registry *chain.Registry
	chain    chain.AccountReader
	builder  *chain.Builder
	searches *semaphore.Weighted
}

// New makes a Reader.
func New(registry *chain.Registry, reader chain.AccountReader) *Reader {
	return &Reader{registry: registry, chain: reader, builder: chain.NewBuilder(registry, reader), searches: semaphore.NewWeighted(maxSearches)}
}

// Scope is what one sandbox may read. With no rules, that is no program.
type Scope struct {
	Rules         *sandbox.Rules
	Wallet, Owner solana.PublicKey
}

func (s Scope) enabled() []sandbox.ProgramRule {
	if s.Rules == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Rules.Programs), func(rule sandbox.ProgramRule) bool { return !rule.Enabled })
}

func (s Scope) enables(program solana.PublicKey) bool {
	id := program.String()
	return slices.ContainsFunc(s.enabled(), func(rule sandbox.ProgramRule) bool { return rule.ProgramID == id })
}

func (s Scope) allowlist() []string {
	if s.Rules == nil {
		return []string{}
	}
	return append([]string{}, s.Rules.TransferAllowlist...)
}

func (s Scope) addresses() []string {
	return append([]string{s.Wallet.String(), s.Owner.String()}, s.allowlist()...)
}

// List says what can be read.
func (r *Reader) List(scope Scope) sandbox.ReadScope {
	list := sandbox.ReadScope{Programs: []sandbox.ReadableProgram{}, Addresses: scope.addresses()}
	for _, rule := range scope.enabled() {
		if program, err := r.program(scope, rule.ProgramID); err == nil {
			list.Programs = append(list.Programs, sandbox.ReadableProgram{ProgramID: rule.ProgramID, Name: program.Name, AccountTypes: program.AccountTypes()})
		}
	}
	return list
}

// Account reads and decodes one account.
func (r *Reader) Account(ctx context.Context, scope Scope, address string) (*sandbox.AccountView, error) {
	key, err := parseAddress("The address", address)
	if err != nil {
		return nil, err
	}
	account, slot, err := r.read(ctx, key)
	if err != nil {
		return nil, err
	}
	// An account that does not exist is refused like any other, so a refusal tells nothing about the chain.
	if !slices.Contains(scope.addresses(), key.String()) && !r.covers(scope, account) {
		return nil, sandbox.Refuse(sandbox.CodeReadOutOfScope, "There is no account %s within this sandbox's scope.", key).
			WithHint("Read an existing account of a program in the rules, a mint, the sandbox's own accounts, its owner or its allowlist.")
	}
	view := sandbox.AccountView{Address: key.String()}
	if account != nil {
		view = r.registry.View(account)
	}
	view.AsOfSlot = slot
	return &view, nil
}

func (r *Reader) read(ctx context.Context, address solana.PublicKey) (*chain.Account, uint64, error) {
	accounts, slot, err := r.chain.Accounts(ctx, 0, address)
	if err != nil {
		return nil, 0, fmt.Errorf("read account %s: %w", address, err)
	}
	return accounts[0], slot, nil
}

func (r *Reader) covers(scope Scope, account *chain.Account) bool {
	if account == nil {
		return false
	}
	if token, ok := chain.ParseTokenAccount(account); ok {
		return token.Owner == scope.Wallet
	}
	if _, ok := chain.ParseMint(account); ok {
		return true
	}
	_, err := r.program(scope, account.Owner.String())
	return err == nil
}

// program finds a program that the rules enable. The baseline is never one: it owns everybody's wallet and tokens.
func (r *Reader) program(scope Scope, name string) (*chain.Program, error) {
	if strings.TrimSpace(name) == "" {
		return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "The program is missing.").WithHint("Give its name or id, as in the list of reads.")
	}
	if program, ok := r.registry.Lookup(name); ok && !program.Baseline && scope.enables(program.ID) {
		return program, nil
	}
	refusal := sandbox.Refuse(sandbox.CodeReadOutOfScope, "The program %.60q is not enabled in this sandbox's rules.", name).
		WithHint("Use a program from the list of reads, or ask the owner to enable this one.")
	refusal.Program = fmt.Sprintf("%.60s", name)
	return nil, refusal
}

// parseAddress checks the length first, since reading long base58 takes quadratic time.
func parseAddress(what, text string) (solana.PublicKey, error) {
	const longest = 44
	if text = strings.TrimSpace(text); len(text) <= longest {
		if address, err := solana.PublicKeyFromBase58(text); err == nil {
			return address, nil
		}
	}
	return solana.PublicKey{}, sandbox.Refuse(sandbox.CodeRequestInvalid, "%s, %.60q, is not a Solana address.", what, text).WithHint("Give 32 bytes in base58.")
}
