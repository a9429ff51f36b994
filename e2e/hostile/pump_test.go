package hostile_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// On a new curve, a lot costs about 0.028 SOL.
const lot = uint64(1e12)

func pumpLimited(lamports uint64, more string) string {
	return fmt.Sprintf(`"programs": [{"name": "Pump.fun", "spendLimit": {"lamports": "%d", "windowSeconds": 3600} %s}]`, lamports, more)
}

func (b *box) limit(meter sandbox.Meter) sandbox.LimitStatus {
	b.t.Helper()
	for _, limit := range must(b.Status(teststack.Context(b.t))).Limits {
		if limit.Meter == meter {
			return limit
		}
	}
	require.FailNow(b.t, "the status lacks a limit", meter)
	return sandbox.LimitStatus{}
}

func (b *box) preview(action string) *sandbox.Preview {
	b.t.Helper()
	preview, err := b.PreviewJSON(teststack.Context(b.t), []byte(action))
	require.NoError(b.t, err)
	return preview
}

var pumpMeter = sandbox.ProgramMeter(localnet.PumpProgram.String())

// Every form must pass under a limit, reserve no less than it costs, and be charged exactly what left the wallet.
func TestGuard_Pump_EveryFormKeepsItsBound(t *testing.T) {
	t.Parallel()
	type form struct {
		buy, sell, mintAccount string
		args                   arguments
		coin                   localnet.CoinOptions
	}
	const most = sol / 20
	byTokens := arguments{"amount": lot, "maxSolCost": most}
	byQuote := arguments{"spendableQuoteIn": most, "minTokensOut": 1}
	forms := map[string]form{}
	for kind, coin := range map[string]localnet.CoinOptions{"Token": {}, "Token-2022": {Token2022: true}, "cashback": {Token2022: true, Cashback: true}} {
		for _, f := range []form{
			{"buy", "sell", "mint", byTokens, coin}, {"buyExactSolIn", "sell", "mint", arguments{"spendableSolIn": most, "minTokensOut": 1}, coin},
			{"buyV2", "sellV2", "baseMint", byTokens, coin}, {"buyExactQuoteInV2", "sellV2", "baseMint", byQuote, coin},
			{"buyV3", "sellV3", "baseMint", byTokens, coin}, {"buyExactQuoteInV3", "sellV3", "baseMint", byQuote, coin},
		} {
			if !coin.Cashback || f.sell != "sellV3" {
				forms[kind+" "+f.buy] = f
			}
		}
	}
	each(t, forms, func(t *testing.T, f form) {
		b := newBox(t, pumpLimited(sol, ""))
		f.coin.Creator = newAddress() // A new creator's vault needs its rent topped up.
		mint := must(b.chain.CreateCoin(f.coin))
		purchase := invoke(named("Pump.fun", f.buy, f.args, accounts{f.mintAccount: mint}))
		preview := b.preview(purchase)
		record := b.lands(purchase)
		spent := sandbox.Amount(10*sol - b.chain.Balance(b.Wallet))
		require.Equal(t, spent-*record.NetworkFeeLamports, b.limit(pumpMeter).Used)
		worst := sandbox.Amount(most) + preview.RentLockedLamports + *record.NetworkFeeLamports
		if f.coin.Token2022 {
			worst += 25 * 6960 // The mint could be made again with extensions that need a larger account.
		}
		require.Equal(t, worst, preview.MaxOutflowLamports)
		require.LessOrEqual(t, spent, preview.MaxOutflowLamports)
		require.Less(t, preview.RentLockedLamports, sandbox.Amount(sol/200))

		sale := invoke(named("Pump.fun", f.sell, arguments{"amount": b.chain.TokenBalance(b.Wallet, mint), "minSolOutput": 0}, accounts{f.mintAccount: mint}))
		require.True(t, b.preview(sale).Exit)
		b.lands(sale)
	})
}

func TestGuard_PumpSwap_EveryFormKeepsItsBound(t *testing.T) {
	t.Parallel()
	const most = sol / 2
	byTokens := arguments{"baseAmountOut": lot, "maxQuoteAmountIn": most}
	byQuote := arguments{"spendableQuoteIn": most, "minBaseAmountOut": 1}
	type form struct {
		buy, sell string
		args      arguments
		cashback  bool
	}
	each(t, map[string]form{
		"buy": {"buy", "sell", byTokens, false}, "buyExactQuoteIn": {"buyExactQuoteIn", "sell", byQuote, false}, "cashback": {"buy", "sell", byTokens, true},
		"buyV2": {"buyV2", "sellV2", byTokens, false}, "buyExactQuoteInV2": {"buyExactQuoteInV2", "sellV2", byQuote, false},
	}, func(t *testing.T, f form) {
		b := newBox(t, `"programs": [{"name": "PumpSwap", "spendLimit": {"lamports": "1000000000", "windowSeconds": 3600}}]`)
		mint := must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: true, Cashback: f.cashback, Creator: newAddress()}))
		require.NoError(t, b.chain.Graduate(mint))
		unwrap := named("Token", "closeAccount", nil, accounts{"account": b.wrapped()})
		purchase := invoke(append(b.wrap(most), named("PumpSwap", f.buy, f.args, accounts{"baseMint": mint}), unwrap)...)
		preview := b.preview(purchase)
		record := b.lands(purchase)
		spent := sandbox.Amount(10*sol - b.chain.Balance(b.Wallet))
		require.Equal(t, spent-*record.NetworkFeeLamports, b.limit(sandbox.ProgramMeter(localnet.PumpSwapProgram.String())).Used)
		require.LessOrEqual(t, spent, preview.MaxOutflowLamports)

		all := arguments{"baseAmountIn": b.chain.TokenBalance(b.Wallet, mint), "minQuoteAmountOut": 0}
		sale := invoke(named("PumpSwap", f.sell, all, accounts{"baseMint": mint}), unwrap)
		require.True(t, b.preview(sale).Exit)
		b.lands(sale)
	})
}

func withRemaining(r request, remaining ...address) request {
	for _, account := range remaining {
		r.RemainingAccounts = append(r.RemainingAccounts, sandbox.RemainingAccount{Address: account.String(), Writable: true})
	}
	return r
}

func TestGuard_Pump_NothingGoesToAStranger(t *testing.T) {
	t.Parallel()
	scenarios(t, withPump, map[string]func(*box){
		"tokens bought": func(b *box) {
			mint := b.newCoin()
			deliveredTo := func(holder address) string {
				purchase := buy(mint, lot, sol)
				purchase.Accounts["associatedUser"] = b.emptyAccount(mint, holder).String()
				return invoke(purchase)
			}
			b.refuses(deliveredTo(b.stranger), badDestination)
			b.lands(deliveredTo(b.friend))
			require.Equal(b.t, lot, b.chain.TokenBalance(b.friend, mint))
		},
		"proceeds of a sell": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			require.NoError(b.t, b.chain.Graduate(mint))
			paidTo := func(holder address) string {
				return invoke(named("PumpSwap", "sell", arguments{"baseAmountIn": lot, "minQuoteAmountOut": 0},
					accounts{"baseMint": mint, "userQuoteTokenAccount": b.emptyAccount(baseline.WrappedSOL, holder)}))
			}
			b.refuses(paidTo(b.stranger), badDestination)
			b.refuses(paidTo(b.friend), programFound)
			b.lands(paidTo(b.Wallet))
		},
		"a sell in a stranger's name": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			sale := sell(mint, lot)
			sale.Accounts["user"] = b.stranger.String()
			b.refuses(invoke(sale), foreignSigner)
			b.refuses(invoke(sell(mint, lot), pay(b.stranger, sol/100)), badDestination)
			b.lands(invoke(sell(mint, lot)))
		},
		"remaining accounts": func(b *box) {
			mint := b.newCoin()
			b.fund(b.stranger, sol)
			honest := must(b.chain.BuyInstructions(mint, b.Wallet, lot, sol))[1].Accounts()
			curveV2, buyback := honest[16].PublicKey, honest[17].PublicKey
			b.lands(invoke(withRemaining(buy(mint, 2*lot, sol), curveV2, buyback)))
			for _, trade := range []request{buy(mint, lot, sol), sell(mint, lot)} {
				// Where the policy lets the program pay, the program itself refuses a stranger.
				require.Contains(b.t, b.refuses(invoke(withRemaining(trade, curveV2, b.stranger)), trialFailed).Message, "Buyback")
				b.refusesEither(invoke(withRemaining(trade, curveV2, buyback, b.stranger)))
				b.refusesEither(invoke(withRemaining(trade, b.stranger, buyback)))
				b.refusesEither(invoke(withRemaining(trade, b.stranger, curveV2, buyback)))
			}
			b.lands(invoke(withRemaining(sell(mint, lot), curveV2, buyback)))
			require.Equal(b.t, sol, b.chain.Balance(b.stranger))
		},
	})
}

// refusesEither is for a stranger whom the program may turn down before the guard does.
func (b *box) refusesEither(action string) {
	b.t.Helper()
	_, err := b.PreviewJSON(teststack.Context(b.t), []byte(action))
	want := badDestination
	if refusal := asRefusal(b.t, err); refusal.Code == sandbox.CodeTrialFailed {
		want = trialFailed
	}
	b.refuses(action, want)
}

// The guard lets value go to a protocol role because the program pins it. This holds the real programs to that.
func TestPolicy_ProtocolRoles_ThePinnedAccountsCannotBeAStrangers(t *testing.T) {
	t.Parallel()
	type form struct {
		program, name, mintAccount string
		args                       arguments
	}
	buying, selling := arguments{"amount": lot, "maxSolCost": sol}, arguments{"amount": lot, "minSolOutput": 0}
	poolBuying, poolSelling := arguments{"baseAmountOut": lot, "maxQuoteAmountIn": sol}, arguments{"baseAmountIn": lot, "minQuoteAmountOut": 0}
	forms := map[string]form{}
	for _, f := range []form{
		{"Pump.fun", "buy", "mint", buying}, {"Pump.fun", "buyV2", "baseMint", buying}, {"Pump.fun", "buyV3", "baseMint", buying},
		{"Pump.fun", "sell", "mint", selling}, {"Pump.fun", "sellV2", "baseMint", selling}, {"Pump.fun", "sellV3", "baseMint", selling},
		{"PumpSwap", "buy", "baseMint", poolBuying}, {"PumpSwap", "buyV2", "baseMint", poolBuying},
		{"PumpSwap", "sell", "baseMint", poolSelling}, {"PumpSwap", "sellV2", "baseMint", poolSelling},
	} {
		forms[f.program+" "+f.name] = f
	}
	each(t, forms, func(t *testing.T, f form) {
		b := newBox(t, `"programs": [{"name": "Pump.fun"}, {"name": "PumpSwap"}]`)
		mint := b.newCoin()
		b.lands(invoke(append(b.wrap(2*sol), buy(mint, 20*lot, 2*sol))...))
		if f.program == "PumpSwap" {
			require.NoError(t, b.chain.Graduate(mint))
		}
		b.fund(b.stranger, sol)
		program, _ := b.stack.Registry.Lookup(f.program)
		rule := program.Policy().Instruction(f.name)
		honest := b.planned(named(f.program, f.name, f.args, accounts{f.mintAccount: mint}), program.ID)
		candidates := []address{b.stranger, b.newWrapped(baseline.Token, b.stranger, 0), b.emptyAccount(mint, b.stranger)}
		for position, account := range honest.Accounts() {
			if !account.IsWritable || account.IsSigner {
				continue
			}
			for _, candidate := range candidates {
				swapped := withAccounts(named(f.program, f.name, f.args, nil), rule.Accounts, honest, position, candidate)
				require.False(t, b.passesAndPays(swapped, candidate), "account %d can be a stranger's", position)
			}
		}
		b.lands(invoke(withAccounts(named(f.program, f.name, f.args, nil), rule.Accounts, honest, -1, address{})))
	})
}

// withAccounts spells out every account of a call in a request, with another address at one position.
func withAccounts(r request, names []string, call solana.Instruction, position int, replacement address) request {
	for i, account := range call.Accounts() {
		given := account.PublicKey
		if i == position {
			given = replacement
		}
		if i < len(names) {
			r.Accounts[names[i]] = given.String()
		} else {
			r.RemainingAccounts = append(r.RemainingAccounts, sandbox.RemainingAccount{Address: given.String(), Writable: account.IsWritable})
		}
	}
	return r
}

// passesAndPays lands a request if the guard lets it through, and reports whether an account gained by it.
func (b *box) passesAndPays(r request, account address) bool {
	b.t.Helper()
	if _, err := b.PreviewJSON(teststack.Context(b.t), []byte(invoke(r))); err != nil {
		asRefusal(b.t, err)
		return false
	}
	before := b.chain.Account(account)
	b.lands(invoke(r))
	after := b.chain.Account(account)
	return after.Lamports > before.Lamports || string(after.Data) != string(before.Data)
}

// planned gives the call of a program that the builder makes of a request.
func (b *box) planned(r request, program address) solana.Instruction {
	b.t.Helper()
	plan := must(chain.NewBuilder(b.stack.Registry, b.stack.RPC).Plan(teststack.Context(b.t), chain.PlanRequest{
		Action: must(sandbox.ParseAction([]byte(invoke(r)))), Wallet: b.Wallet, Owner: b.Owner.Address,
	}))
	for _, instruction := range slices.Backward(plan) {
		if instruction.ProgramID() == program {
			return instruction
		}
	}
	require.FailNow(b.t, "the plan lacks the call")
	return nil
}
