package chain

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gagliardetto/solana-go"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/chain/internal/fill"
	"paddock/sandbox"
)

const (
	addressCacheSize = 1 << 16
	accountCacheSize = 1 << 14
	// maxReadRounds bounds how many reads, each depending on the last, one plan makes.
	maxReadRounds = 8
)

// Builder turns actions into instructions. It is safe for concurrent use.
type Builder struct {
	registry *Registry
	reader   AccountReader

	addresses *lru.Cache[string, solana.PublicKey]
	// stable holds configuration accounts, and mintPrograms the program that owns each mint.
	stable       *lru.Cache[solana.PublicKey, expiring[*Account]]
	mintPrograms *lru.Cache[solana.PublicKey, expiring[solana.PublicKey]]
	// readTogether holds what a plan went on to read, by wallet and first read, so that the next asks for it all at once.
	readTogether *lru.Cache[[2]solana.PublicKey, []solana.PublicKey]
	// reserves holds the lending reserve of each market and mint.
	reserves *lru.Cache[[2]solana.PublicKey, expiring[solana.PublicKey]]
}

// NewBuilder makes a builder that reads the chain through reader.
func NewBuilder(registry *Registry, reader AccountReader) *Builder {
	return &Builder{
		registry: registry, reader: reader,
		addresses:    newCache[string, solana.PublicKey](addressCacheSize),
		stable:       newCache[solana.PublicKey, expiring[*Account]](accountCacheSize),
		mintPrograms: newCache[solana.PublicKey, expiring[solana.PublicKey]](accountCacheSize),
		readTogether: newCache[[2]solana.PublicKey, []solana.PublicKey](accountCacheSize),
		reserves:     newCache[[2]solana.PublicKey, expiring[solana.PublicKey]](accountCacheSize),
	}
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // It fails only for a size below 1.
	return cache
}

// PlanRequest is an action and the sandbox that it is for.
type PlanRequest struct {
	Action        *sandbox.Action
	Wallet, Owner solana.PublicKey
	// Allowlist is the wallets that the rules let the sandbox pay, beside the owner's.
	Allowlist []solana.PublicKey
	// MinSlot is the oldest state that may be read.
	MinSlot uint64
	// AllLamports stands for lamports "all" in a withdrawal.
	AllLamports uint64
	// Fresh reads everything from the chain, whatever is cached.
	Fresh bool
	// Screen refuses a program, or one of its instructions, before it is built. Nil lets everything through.
	Screen func(program solana.PublicKey, instruction string) *sandbox.Refusal
}

// Plan gives an action's instructions, with their set-up and without compute budget or memo.
// An action that cannot be built is a *sandbox.Refusal; any other error means that the chain could not be read.
func (b *Builder) Plan(ctx context.Context, request PlanRequest) ([]solana.Instruction, error) {
	p := b.newPlan(request)
	if err := p.run(ctx, p.addAction); err != nil {
		return nil, err
	}
	return slices.Concat(p.setUp, p.body), nil
}

// plan is one action being built. Building never waits on the chain: a step that lacks an account notes it and
// returns fill.ErrPending, all noted accounts are read in one request, and building starts again.
type plan struct {
	*Builder
	PlanRequest
	// spread picks among equally valid accounts, the same way in every round.
	spread uint32

	known  map[solana.PublicKey]*Account
	wanted []solana.PublicKey
	// search is a read of another kind that a step waits on.
	search func(context.Context) error
	found  map[[2]solana.PublicKey][]*Account

	setUp, body []solana.Instruction
	// open says whether the instructions so far leave a token account open or closed.
	open map[solana.PublicKey]bool
	// unsynced lists the wrapped SOL accounts that have been paid lamports since their last syncNative.
	unsynced []fill.TokenAccount
	// mostForBuys is the SOL that the arguments of the buys so far allow.
	mostForBuys sandbox.Amount
}

func (b *Builder) newPlan(request PlanRequest) *plan {
	return &plan{Builder: b, PlanRequest: request, spread: rand.Uint32()}
}

func (p *plan) run(ctx context.Context, build func() error) error {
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
	return invalid("Filling in the accounts takes more than %d reads in a row.", maxReadRounds).WithHint("Name more of the accounts yourself.")
}

func (p *plan) addAction() error {
	switch args := &p.Action.Args; p.Action.Action {
	case sandbox.ActionInvoke:
		return worst(p.addInvoke(args.Instructions), p.addAssertions())
	case sandbox.ActionCall:
		return worst(p.addCall(args), p.addAssertions())
	case sandbox.ActionWithdraw:
		return p.addWithdrawal(args)
	default:
		return invalid("There is no action %.40q.", p.Action.Action).WithHint("Use invoke, call or withdraw.")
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

// worst gives the first true failure among errors, or else fill.ErrPending if one is that.
// Steps run on past a pending one, so that their reads share a request.
func worst(errs ...error) error {
	var pending error
	for _, err := range errs {
		if errors.Is(err, fill.ErrPending) {
			pending = err
		} else if err != nil {
			return err
		}
	}
	return pending
}
