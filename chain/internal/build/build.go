// Package build turns an action into instructions. It knows the baseline and any program's IDL. What is particular
// to a protocol comes from a Venue, which registers itself here.
package build

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/chain/internal/fill"
	"paddock/chain/internal/onchain"
	"paddock/sandbox"
)

const (
	addressCacheSize = 1 << 16
	accountCacheSize = 1 << 14
	// maxReadRounds bounds how many reads, each depending on the last, one plan makes.
	maxReadRounds = 8
	// MaxMessageKeys is the most accounts that one transaction may name.
	MaxMessageKeys = 64
)

// Builder turns actions into instructions. It is safe for concurrent use.
type Builder struct {
	programs Programs
	reader   onchain.Reader

	addresses *lru.Cache[string, solana.PublicKey]
	// stable holds configuration accounts, and mintPrograms the program that owns each mint.
	stable       *lru.Cache[solana.PublicKey, expiring[*onchain.Account]]
	mintPrograms *lru.Cache[solana.PublicKey, expiring[solana.PublicKey]]
	// readTogether holds the accounts that an earlier plan read, by its wallet and first account, so that a like plan
	// asks for them all in one request.
	readTogether *lru.Cache[[2]solana.PublicKey, []solana.PublicKey]
	// venueCaches holds this builder's entries of each *Cache that a venue declares.
	venueCaches sync.Map
	// services is by program, and remoteValues holds what they have said that holdings are worth.
	services     map[solana.PublicKey]Service
	remoteValues *lru.Cache[Order, remoteValue]
}

// NewBuilder makes a builder that reads the chain through reader.
func NewBuilder(programs Programs, reader onchain.Reader) *Builder {
	return &Builder{
		programs: programs, reader: reader,
		addresses:    newLRU[string, solana.PublicKey](addressCacheSize),
		stable:       newLRU[solana.PublicKey, expiring[*onchain.Account]](accountCacheSize),
		mintPrograms: newLRU[solana.PublicKey, expiring[solana.PublicKey]](accountCacheSize),
		readTogether: newLRU[[2]solana.PublicKey, []solana.PublicKey](accountCacheSize),
		remoteValues: newLRU[Order, remoteValue](accountCacheSize),
	}
}

// PlanRequest is an action and the sandbox that it is for. Its fields are those of chain.PlanRequest, which explains them.
type PlanRequest struct {
	Action        *sandbox.Action
	Wallet, Owner solana.PublicKey
	Allowlist     []solana.PublicKey
	MinSlot       uint64
	AllLamports   uint64
	Fresh         bool
	Screen        func(program solana.PublicKey, instruction string) *sandbox.Refusal
	Rules         *sandbox.Rules
	DirectOnly    bool
}

// Plan gives an action's instructions, with their set-up and without compute budget or memo.
// An action that cannot be built is a *sandbox.Refusal; any other error means that the chain could not be read.
func (b *Builder) Plan(ctx context.Context, request PlanRequest) ([]solana.Instruction, error) {
	p := b.newPlan(request)
	if err := p.run(ctx, p.addAction); err != nil {
		// A service's offer that cannot be built must not shut out the venues that it outbid.
		if request.DirectOnly = true; p.tookRemote {
			if direct, directErr := b.Plan(ctx, request); directErr == nil {
				return direct, nil
			}
		}
		return nil, err
	}
	return slices.Concat(p.setUp, p.body), nil
}

// plan is one action being built. Building never waits on the chain: a step that lacks an account notes it and
// returns fill.ErrPending, all noted accounts are read in one request, and building starts again.
type plan struct {
	*Builder
	PlanRequest
	// spread is a random number that picks among equally valid accounts, the same way in every round.
	spread uint32

	known  map[solana.PublicKey]*onchain.Account
	wanted []solana.PublicKey
	// search is a query by filter or by owner that a step waits on, and found holds the results of those made.
	search func(context.Context) error
	found  map[[2]solana.PublicKey][]*onchain.Account
	// questions holds what a swap has asked of each remote venue. They run under ctx, which ends with the plan.
	questions map[solana.PublicKey]*question
	ctx       context.Context
	// tookRemote is set once a remote venue's offer has won.
	tookRemote bool

	setUp, body []solana.Instruction
	// open says whether the instructions so far leave a token account open or closed.
	open map[solana.PublicKey]bool
	// unsynced lists the wrapped SOL accounts that have been paid lamports since their last syncNative.
	unsynced []fill.TokenAccount
	// mostForBuys is the SOL that the arguments of the buys so far allow.
	mostForBuys sandbox.Amount
}

func (b *Builder) newPlan(request PlanRequest) *plan {
	return &plan{Builder: b, PlanRequest: request, spread: rand.Uint32(), found: map[[2]solana.PublicKey][]*onchain.Account{}}
}

func (p *plan) run(ctx context.Context, build func() error) error {
	var cancel context.CancelFunc
	p.ctx, cancel = context.WithCancel(ctx)
	defer cancel()
	var read []solana.PublicKey
	for range maxReadRounds {
		p.setUp, p.body, p.open, p.wanted, p.search = nil, nil, nil, nil, nil
		p.unsynced, p.mostForBuys = nil, 0
		err := build()
		if !errors.Is(err, fill.ErrPending) {
			p.rememberReads(read)
			return err
		}
		if p.search != nil {
			if err := p.search(ctx); err != nil {
				return fmt.Errorf("search accounts to build the action: %w", err)
			}
			continue
		}
		if len(read) == 0 {
			p.anticipateReads()
		}
		if err := p.fetch(ctx); err != nil {
			return fmt.Errorf("read accounts to build the action: %w", err)
		}
		read = append(read, p.wanted...)
	}
	return Invalid("Filling in the accounts takes more than %d reads in a row.", maxReadRounds).WithHint("Name more of the accounts yourself.")
}

func (p *plan) addAction() error {
	switch args := &p.Action.Args; p.Action.Action {
	case sandbox.ActionInvoke:
		return Worst(p.addInvoke(args.Instructions), p.addAssertions())
	case sandbox.ActionCall:
		return Worst(p.addCall(args), p.addAssertions())
	case sandbox.ActionSwap:
		return Worst(p.addSwap(args), p.addAssertions())
	case sandbox.ActionWithdraw:
		return p.addWithdrawal(args)
	default:
		return Invalid("There is no action %.40q.", p.Action.Action).WithHint("Use swap, call, invoke or withdraw.")
	}
}

func (p *plan) screen(program solana.PublicKey, instruction string) error {
	if p.Screen == nil {
		return nil
	}
	if refusal := p.Screen(program, instruction); refusal != nil {
		return refusal
	}
	return nil
}
