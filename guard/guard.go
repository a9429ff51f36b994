package guard

import (
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/ownersig"
	"paddock/internal/base/rulestext"
	"paddock/sandbox"
)

// Pipeline names this guard in the records of the actions that it checked.
const Pipeline = "execute-v1"

// Guard enforces one revision of one sandbox's rules. It is safe for concurrent use.
type Guard struct {
	rules    *sandbox.Rules
	registry *chain.Registry
	wallet   solana.PublicKey
	owner    solana.PublicKey
	// forOwner is set for the owner's own withdrawals.
	forOwner  bool
	allowlist map[solana.PublicKey]bool
	// payees lists the wallet, the owner and the allowlist.
	payees []solana.PublicKey
	// limitedPrograms lists the enabled programs that have a spendLimit.
	limitedPrograms []solana.PublicKey
	permits         map[solana.PublicKey]*permit
	tokens          tokenTable
	caps            map[sandbox.Meter]limit
	tipAccounts     []solana.PublicKey
}

// Open checks the owner's signature on a revision and gives its guard.
// Any fault is a [sandbox.Refusal] with the code [sandbox.CodeRulesUnsigned].
func Open(signed sandbox.SignedRules, subject sandbox.RulesSubject, registry *chain.Registry) (*Guard, error) {
	g, err := open(signed, subject, registry)
	if err != nil {
		return nil, sandbox.Refuse(sandbox.CodeRulesUnsigned, "Revision %d of the rules cannot be trusted: %v.", signed.Revision, err).
			WithHint("The owner must sign the rules again, with `a4 owner rules sign FILE`.")
	}
	return g, nil
}

func open(signed sandbox.SignedRules, subject sandbox.RulesSubject, registry *chain.Registry) (*Guard, error) {
	wallet, walletErr := solana.PublicKeyFromBase58(subject.Wallet)
	owner, ownerErr := solana.PublicKeyFromBase58(subject.Owner)
	if walletErr != nil || ownerErr != nil {
		return nil, errors.New("the sandbox's wallet or owner is not an address")
	}
	if err := rulestext.Check(signed, subject); err != nil {
		return nil, err
	}
	if !ownersig.Verify(owner, signed.Message, signed.Signature) {
		return nil, errors.New("the signature is not the owner's")
	}
	rules, err := sandbox.ParseRules([]byte(signed.Document))
	if err != nil {
		return nil, err
	}
	if place := firstDefault(rules); place != "" {
		return nil, fmt.Errorf("%s is left to a default, which an upgrade could widen", place)
	}
	return newGuard(rules, registry, wallet, owner), nil
}

// New gives a guard for rules that nobody signed, to judge transactions offline.
func New(rules *sandbox.Rules, registry *chain.Registry, wallet, owner solana.PublicKey) (*Guard, error) {
	spelled, err := spell(rules, registry)
	if err != nil {
		return nil, err
	}
	return newGuard(spelled, registry, wallet, owner), nil
}

// ForOwner gives the guard of the owner's own withdrawals. It needs no rules, and lets value go to the owner alone.
func ForOwner(registry *chain.Registry, wallet, owner solana.PublicKey) *Guard {
	rules := &sandbox.Rules{
		Version: sandbox.RulesVersion, Programs: []sandbox.ProgramRule{}, TransferAllowlist: []string{},
		Limits: sandbox.Limits{MaxNetworkFeeLamports: new(sandbox.DefaultMaxNetworkFeeLamports)},
	}
	g := newGuard(rules, registry, wallet, owner)
	g.forOwner, g.permits = true, reclaimPermits(registry)
	return g
}

// newGuard takes valid rules with every default spelled out.
func newGuard(rules *sandbox.Rules, registry *chain.Registry, wallet, owner solana.PublicKey) *Guard {
	g := &Guard{
		rules: rules, registry: registry, wallet: wallet, owner: owner, permits: permitsOf(rules, registry),
		allowlist: map[solana.PublicKey]bool{}, payees: []solana.PublicKey{wallet, owner}, tokens: tokenRules(rules),
	}
	for _, text := range rules.TransferAllowlist {
		address := solana.MustPublicKeyFromBase58(text)
		g.allowlist[address], g.payees = true, append(g.payees, address)
	}
	g.caps = map[sandbox.Meter]limit{}
	for _, l := range g.limits(nil) {
		g.caps[l.meter] = l
		if l.program != "" {
			g.limitedPrograms = append(g.limitedPrograms, addressOrZero(l.program))
		}
	}
	return g
}

// Rules gives the rules in force, with their defaults spelled out. The caller must not change them.
func (g *Guard) Rules() *sandbox.Rules { return g.rules }

// Allowlist gives the rules' transferAllowlist, for the builder. The caller must not change it.
func (g *Guard) Allowlist() []solana.PublicKey { return g.payees[2:] }

// MaxNetworkFee is the most that one action may pay the network, its tip included.
func (g *Guard) MaxNetworkFee() sandbox.Amount { return *g.rules.Limits.MaxNetworkFeeLamports }
