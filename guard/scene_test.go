package guard_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/internal/testkit/forwarder"
	"paddock/sandbox"
)

type (
	address = solana.PublicKey
	list    = []address
)

const (
	sol  = 1_000_000_000
	fee  = 5000
	rent = 1_488_440
)

// named gives the same address for the same name.
func named(name string) address { return sha256.Sum256([]byte(name)) }

var (
	wallet, owner, friend, stranger = named("wallet"), named("owner"), named("friend"), named("stranger")
	coin, usdc                      = named("coin"), named("usdc")

	registry = sync.OnceValue(func() *chain.Registry { return must(chain.LoadRegistry("")) })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func programID(name string) address {
	program, _ := registry().Lookup(name)
	return program.ID
}

// Rules are written as the keys after version and transferAllowlist.
const (
	anyProgram  = `"programs": [{"name": "Pump.fun"}, {"name": "PumpSwap"}, {"name": "Kamino"}]`
	pumpOnly    = `"programs": [{"name": "Pump.fun"}]`
	pumpLimited = `"programs": [{"name": "Pump.fun", "spendLimit": {"lamports": "1000000000", "windowSeconds": 3600}}]`
	windowed    = `"limits": {"window": {"lamports": "1000000000", "windowSeconds": 3600}}`
)

func rulesOf(keys string) *sandbox.Rules {
	return must(sandbox.ParseRules(fmt.Appendf(nil, `{"version": 3, "transferAllowlist": [%q], %s}`, friend, keys)))
}

func guardOf(keys string) *guard.Guard {
	return must(guard.New(rulesOf(keys), registry(), wallet, owner))
}

// scene writes a trace. Each method that makes a call also applies it to the balances, in the order of the source.
type scene struct {
	trace  chain.Trace
	tokens []*token
}

type token struct {
	chain.TokenBalance
	closed                   bool
	delegate, closeAuthority address
}

func newScene() *scene {
	return &scene{trace: chain.Trace{
		Simulated: true, Fee: fee, Keys: []chain.Key{{Address: wallet, Signer: true, Writable: true, Before: 10 * sol, After: 10*sol - fee}},
	}}
}

func (s *scene) key(account address) *chain.Key {
	i := slices.IndexFunc(s.trace.Keys, func(key chain.Key) bool { return key.Address == account })
	if i < 0 {
		i, s.trace.Keys = len(s.trace.Keys), append(s.trace.Keys, chain.Key{Address: account, Writable: true})
	}
	return &s.trace.Keys[i]
}

func (s *scene) fund(account address, lamports uint64) address {
	key := s.key(account)
	key.Before, key.After = lamports, lamports
	return account
}

func associated(holder, mint address) address {
	account, _, _ := solana.FindProgramAddress([][]byte{holder[:], baseline.Token[:], mint[:]}, baseline.AssociatedToken)
	return account
}

// holds gives a holder an associated token account from before the transaction.
func (s *scene) holds(holder, mint address, amount uint64) address {
	return s.account(associated(holder, mint), holder, mint, amount).Account
}

func (s *scene) account(at, holder, mint address, amount uint64) *token {
	t := &token{TokenBalance: chain.TokenBalance{Account: at, Mint: mint, Owner: holder, Program: baseline.Token, Amount: amount}}
	s.tokens, s.trace.TokensBefore = append(s.tokens, t), append(s.trace.TokensBefore, t.TokenBalance)
	s.fund(at, rent)
	if mint == baseline.WrappedSOL {
		s.fund(at, rent+amount)
	}
	return t
}

func (s *scene) token(at address) *token {
	return s.tokens[slices.IndexFunc(s.tokens, func(t *token) bool { return t.Account == at && !t.closed })]
}

func (s *scene) raw(program address, accounts list, data []byte, inner ...*chain.Call) *chain.Call {
	s.key(program).Writable = false
	for _, account := range accounts {
		s.key(account)
	}
	return &chain.Call{Program: program, Accounts: accounts, Data: data, Inner: inner}
}

// base makes a baseline call, and moves nothing.
func (s *scene) base(program address, name string, accounts list, args ...any) *chain.Call {
	return s.raw(program, accounts, must(forwarder.Baseline(program, name, accounts, args...).Data()))
}

func (s *scene) credit(from, to address, lamports uint64) {
	s.key(from).After -= lamports
	s.key(to).After += lamports
}

func (s *scene) pay(to address, lamports uint64) *chain.Call {
	s.credit(wallet, to, lamports)
	return s.base(baseline.System, "transfer", list{wallet, to}, lamports)
}

// wrap pays lamports to a wrapped SOL account, and syncs it.
func (s *scene) wrap(account address, lamports uint64) []*chain.Call {
	s.token(account).Amount += lamports
	return []*chain.Call{s.pay(account, lamports), s.base(baseline.Token, "syncNative", list{account})}
}

// reopen is a createIdempotent that finds the account open.
func (s *scene) reopen(holder, mint address) *chain.Call {
	return s.base(baseline.AssociatedToken, "createIdempotent", list{wallet, associated(holder, mint), holder, mint, baseline.System, baseline.Token})
}

func (s *scene) create(account address, lamports uint64) *chain.Call {
	s.credit(wallet, account, lamports)
	return s.base(baseline.System, "createAccount", list{wallet, account}, lamports, 165, baseline.Token)
}

func (s *scene) send(from, to address, amount uint64) *chain.Call {
	source := s.token(from)
	source.Amount -= amount
	s.token(to).Amount += amount
	if source.Mint == baseline.WrappedSOL {
		s.credit(from, to, amount)
	}
	return s.base(baseline.Token, "transfer", list{from, to, source.Owner}, amount)
}

func (s *scene) open(holder, mint address) *chain.Call {
	at := associated(holder, mint)
	s.tokens = append(s.tokens, &token{TokenBalance: chain.TokenBalance{Account: at, Mint: mint, Owner: holder, Program: baseline.Token}})
	call := s.base(baseline.AssociatedToken, "create", list{wallet, at, holder, mint, baseline.System, baseline.Token})
	call.Inner = []*chain.Call{s.create(at, rent), s.base(baseline.Token, "initializeAccount3", list{at, mint}, holder)}
	return call
}

func (s *scene) close(account, to address) *chain.Call {
	s.token(account).closed = true
	s.credit(account, to, s.key(account).After)
	return s.base(baseline.Token, "closeAccount", list{account, to, wallet})
}

type roles = map[string]address

// call makes a call of a registry program. An account that roles does not give is named(its name).
func (s *scene) call(programName, instruction string, given roles, args []uint64, inner ...*chain.Call) *chain.Call {
	program, _ := registry().Lookup(programName)
	rule := program.Policy().Instruction(instruction)
	var accounts list
	for _, name := range rule.Accounts {
		account, ok := given[name]
		switch {
		case ok:
		case name == "user" || name == "owner" || name == "obligationOwner":
			account = wallet
		case name == "referrerUserMetadata" || name == "placeholderUserDestinationCollateral":
			account = program.ID
		default:
			account = named(name)
		}
		accounts = append(accounts, account)
	}
	data := slices.Clone(rule.Discriminator)
	for _, arg := range args {
		data = binary.LittleEndian.AppendUint64(data, arg)
	}
	return s.raw(program.ID, accounts, data, inner...)
}

func (s *scene) anchor(program address, name string, inner ...*chain.Call) *chain.Call {
	sum := sha256.Sum256([]byte("global:" + name))
	return s.raw(program, nil, sum[:8], inner...)
}

var curve = named("bondingCurve")

// buy buys 100 coins on the curve into a token account, and makes any further inner calls.
func (s *scene) buy(into address, cost, maxCost uint64, more ...*chain.Call) *chain.Call {
	vault := s.account(named(fmt.Sprint("curve tokens ", len(s.tokens))), curve, coin, 100).Account
	if s.key(curve).Before == 0 {
		s.key(curve).Before, s.key(curve).After = 5*sol, s.key(curve).After+5*sol
	}
	inner := append([]*chain.Call{s.send(vault, into, 100), s.pay(curve, cost)}, more...)
	return s.call("Pump.fun", "buy", roles{"mint": coin, "associatedUser": into, "associatedBondingCurve": vault}, []uint64{100, maxCost}, inner...)
}

// sell sells coins on the curve, which pays with no call.
func (s *scene) sell(from address, amount, proceeds uint64, more ...*chain.Call) *chain.Call {
	vault := s.account(named("associatedBondingCurve"), curve, coin, 0).Account
	s.key(curve).Before += proceeds
	s.key(wallet).After += proceeds
	return s.call("Pump.fun", "sell", roles{"mint": coin, "associatedUser": from}, []uint64{amount, 0}, append(more, s.send(from, vault, amount))...)
}

func canonicalPool() address {
	authority, _, _ := solana.FindProgramAddress([][]byte{[]byte("pool-authority"), coin[:]}, programID("Pump.fun"))
	pool, _, _ := solana.FindProgramAddress([][]byte{[]byte("pool"), {0, 0}, authority[:], coin[:], baseline.WrappedSOL[:]}, programID("PumpSwap"))
	return pool
}

// swap sells 100 coins in a pool, for 1 SOL.
func (s *scene) swap(pool, proceedsTo address) *chain.Call {
	own, base, quote := s.holds(wallet, coin, 100), s.holds(pool, coin, 0), s.holds(pool, baseline.WrappedSOL, sol)
	return s.call("PumpSwap", "sell", roles{
		"pool": pool, "baseMint": coin, "quoteMint": baseline.WrappedSOL, "userBaseTokenAccount": own, "userQuoteTokenAccount": proceedsTo,
		"poolBaseTokenAccount": base, "poolQuoteTokenAccount": quote,
	}, []uint64{100, 0}, s.send(own, base, 100), s.send(quote, proceedsTo, sol))
}

var mainMarket = solana.MustPublicKeyFromBase58("7u3HeHxYDLhnCoErrtycNokbQYbWGzLs6JSDqGAv5PfF")

func (s *scene) deposit(market address, amount uint64, more ...*chain.Call) *chain.Call {
	own, supply := s.holds(wallet, usdc, amount), s.account(named("reserveLiquiditySupply"), market, usdc, 0).Account
	return s.call("Kamino", "depositReserveLiquidityAndObligationCollateralV2",
		roles{"lendingMarket": market, "reserveLiquidityMint": usdc, "userSourceLiquidity": own}, []uint64{amount}, append(more, s.send(own, supply, amount))...)
}

// run finishes the trace of a simulation.
func (s *scene) run(calls ...*chain.Call) *chain.Trace {
	s.trace.Calls, s.trace.After = calls, map[address]*chain.Account{}
	for _, key := range s.trace.Keys {
		if s.trace.After[key.Address] = nil; key.After > 0 {
			s.trace.After[key.Address] = &chain.Account{Address: key.Address, Lamports: key.After}
		}
	}
	for _, t := range s.tokens {
		if !t.closed {
			s.trace.TokensAfter = append(s.trace.TokensAfter, t.TokenBalance)
			s.trace.After[t.Account].Owner, s.trace.After[t.Account].Data = t.Program, t.state()
		}
	}
	return &s.trace
}

func (t *token) state() []byte {
	data := make([]byte, 165)
	copy(data, t.Mint[:])
	copy(data[32:], t.Owner[:])
	data[108] = 1
	for offset, authority := range map[int]address{72: t.delegate, 129: t.closeAuthority} {
		if !authority.IsZero() {
			data[offset] = 1
			copy(data[offset+4:], authority[:])
		}
	}
	return data
}

func landed(trace *chain.Trace) *chain.Trace {
	landing := *trace
	landing.Simulated, landing.After = false, nil
	return &landing
}

const passes sandbox.Code = ""

type row struct {
	name  string
	rules string
	trace func(s *scene) *chain.Trace
	want  sandbox.Code
}

func codeOf(refusal *sandbox.Refusal) sandbox.Code {
	if refusal == nil {
		return passes
	}
	return refusal.Code
}

// judge runs a table. Whatever passes as a trial must pass as a landing too.
func judge(t *testing.T, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			g, trace := guardOf(r.rules), r.trace(newScene())
			refusal := g.Admit(g.Judge(trace, false), sandbox.Usage{}).Refusal
			require.Equal(t, r.want, codeOf(refusal), "%v", refusal)
			if refusal == nil {
				require.Nil(t, g.Judge(landed(trace), false).Refusal)
			} else {
				require.NotEmpty(t, refusal.Hint)
			}
		})
	}
}

func mustAddress(text string) address { return solana.MustPublicKeyFromBase58(text) }
