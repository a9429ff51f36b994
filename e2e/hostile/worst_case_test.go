package hostile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// mostWasteAMinute is the bound that guard/pace.go states.
const mostWasteAMinute = 50_000

const solSpent = withPump + `, "limits": {"window": {"lamports": "1", "windowSeconds": 3600}}`

func derived(program address, seed string, key address) address {
	account, _, _ := solana.FindProgramAddress([][]byte{[]byte(seed), key[:]}, program)
	return account
}

// try runs an action that may be refused, and reports whether it landed.
func (b *box) try(action string) bool {
	record := b.outcome(b.submit(action))
	b.t.Log(record.Status, record.Code)
	require.Nil(b.t, record.Violation)
	return record.Status == sandbox.StatusLanded
}

// repeat runs an action until it is refused, at most so many times.
func (b *box) repeat(action string, most int) {
	for most > 0 && b.try(action) {
		most--
	}
}

// roomy has a window that nothing here fills, whose meter shows what each landing cost.
const roomy = `"programs": [{"name": "Pump.fun"}, {"name": "PumpSwap"}], "limits": {"window": {"lamports": "100000000000", "windowSeconds": 3600}}`

// keepsWorst requires that an action costs no more than its preview said, whatever changes after its trial.
func (b *box) keepsWorst(action string, change func() error) {
	most, before := b.preview(action).MaxOutflowLamports, b.limit(sandbox.MeterOutflow).Used
	b.afterTrial(change)
	b.try(action)
	require.LessOrEqual(b.t, uint64(b.limit(sandbox.MeterOutflow).Used-before), uint64(most))
}

func (b *box) closing(account address) func() error {
	return func() error { return b.chain.SetAccount(account, &localnet.Account{}) }
}

func buyV3(mint address, tokens uint64) request {
	return named("Pump.fun", "buyV3", arguments{"amount": tokens, "maxSolCost": 9 * sol}, accounts{"baseMint": mint})
}

// pumped has someone else raise a coin's price, and gives the function that takes the rise back.
// These forms of trade leave the creator's vault unopened.
func (b *box) pumped(mint address) (dump func() error) {
	other := newBox(b.t, withPump)
	other.fund(other.Wallet, 100*sol)
	purchase := buyV3(mint, 700*lot)
	purchase.Args["maxSolCost"] = fmt.Appendf(nil, `"%d"`, 90*sol)
	other.lands(invoke(purchase))
	return func() error {
		_, err := other.ActJSON(teststack.Context(b.t), []byte(invoke(named("Pump.fun", "sellV3", arguments{"amount": 700 * lot, "minSolOutput": 0}, accounts{"baseMint": mint}))), client.ActOptions{})
		return err
	}
}

func TestGuard_PastASpentLimit_NoReturnIsTakenOnTrust(t *testing.T) {
	t.Parallel()
	scenarios(t, withPump, map[string]func(*box){
		"closing and reopening the wrapped account is no return": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(append(b.wrap(0), buy(mint, lot, sol))...))
			b.setRules(solSpent)
			churn := invoke(named("Token", "closeAccount", nil, accounts{"account": b.wrapped()}), b.wrap(0)[0],
				named("Pump.fun", "sellV2", arguments{"amount": 1000, "minSolOutput": 0}, accounts{"baseMint": mint}))
			before := b.chain.Balance(b.Wallet)
			b.repeat(churn, 16)
			require.LessOrEqual(b.t, int64(before-b.chain.Balance(b.Wallet)), int64(mostWasteAMinute))
		},
		"a dust sale does not hold back a real one": func(b *box) {
			mint := must(b.chain.CreateCoin(localnet.CoinOptions{Creator: newAddress()}))
			b.lands(invoke(buyV3(mint, lot)))
			b.setRules(solSpent)
			b.lands(invoke(sell(mint, 1_000_000)))
			require.True(b.t, b.try(teststack.SellAll(mint)))
		},
		"a sale whose return vanishes holds back the next that pays rent": func(b *box) {
			mint := must(b.chain.CreateCoin(localnet.CoinOptions{Creator: newAddress()}))
			b.lands(invoke(buyV3(mint, lot)))
			next := must(b.chain.CreateCoin(localnet.CoinOptions{Creator: newAddress()}))
			b.lands(invoke(buyV3(next, lot)))
			b.setRules(solSpent)
			b.afterTrial(b.pumped(mint))
			before := b.chain.Balance(b.Wallet)
			b.try(invoke(sell(mint, lot/200)))
			require.Greater(b.t, int64(before-b.chain.Balance(b.Wallet)), int64(mostWasteAMinute), "the sale loses its rent")
			refusal := b.refuses(invoke(sell(next, lot)), verdict{code: sandbox.CodeRateLimited})
			require.Equal(b.t, 14*60, refusal.RetryAfterSeconds)
		},
	})
}

func TestGuard_TheExitReserve_IsKeptInAnyState(t *testing.T) {
	t.Parallel()
	scenarios(t, withPump, map[string]func(*box){
		"a payment counts on a sale's proceeds": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			dump := b.pumped(mint)
			sale := sell(mint, lot/32)
			before := b.chain.Balance(b.Wallet)
			b.lands(invoke(sale))
			proceeds := b.chain.Balance(b.Wallet) - before
			b.afterTrial(dump)
			b.try(invoke(sale, pay(b.friend, b.chain.Balance(b.Wallet)+proceeds-exitReserve-10_000)))
			require.GreaterOrEqual(b.t, b.chain.Balance(b.Wallet), uint64(exitReserve))
		},
		"priority fees take it": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			b.lands(invoke(pay(b.friend, b.chain.Balance(b.Wallet)-5000-exitReserve)))
			costly := invokeWith(sandbox.Args{ComputeUnitLimit: 1_000_000, ComputeUnitPriceMicroLamports: new(sandbox.Amount(900_000))},
				named("Memo", "memo", arguments{"memo": "x"}, nil))
			b.repeat(costly, 8)
			require.GreaterOrEqual(b.t, b.chain.Balance(b.Wallet), uint64(exitReserve))
		},
	})
}

func TestGuard_TheWorstCase_HoldsWhenAccountsChange(t *testing.T) {
	t.Parallel()
	exact := func(mint address) request {
		return named("Pump.fun", "buyExactSolIn", arguments{"spendableSolIn": sol / 10, "minTokensOut": 1}, accounts{"mint": mint})
	}
	reclaim := named("Pump.fun", "closeUserVolumeAccumulator", nil, nil)
	scenarios(t, roomy, map[string]func(*box){
		"an accumulator that was funded, then reclaimed": func(b *box) {
			mint, volume := b.newCoin(), derived(localnet.PumpProgram, "user_volume_accumulator", b.Wallet)
			b.lands(invoke(exact(mint), reclaim))
			b.fund(volume, b.chain.Rent(0))
			// The same action, landing first, leaves the address empty.
			b.keepsWorst(invoke(exact(mint), reclaim), b.closing(volume))
		},
		"an accumulator that is opened twice": func(b *box) {
			mint, volume := b.newCoin(), derived(localnet.PumpProgram, "user_volume_accumulator", b.Wallet)
			b.lands(invoke(exact(mint)))
			b.keepsWorst(invokeWith(sandbox.Args{ComputeUnitLimit: 600_000}, exact(mint), reclaim, exact(mint)), b.closing(volume))
		},
		"a creator's vault is funded meanwhile": func(b *box) {
			creator := newAddress()
			mint := must(b.chain.CreateCoin(localnet.CoinOptions{Creator: creator}))
			b.keepsWorst(invoke(exact(mint)), func() error {
				_, err := b.chain.Airdrop(derived(localnet.PumpProgram, "creator-vault", creator), b.chain.Rent(0))
				return err
			})
		},
		"a sale opens the creator's vault at a lower price": func(b *box) {
			mint := must(b.chain.CreateCoin(localnet.CoinOptions{Creator: newAddress()}))
			b.lands(invoke(buyV3(mint, lot)))
			b.keepsWorst(invoke(sell(mint, lot)), b.pumped(mint))
		},
		"a buy's fee to the creator exceeds the vault's rent": func(b *box) {
			mint := must(b.chain.CreateCoin(localnet.CoinOptions{Creator: newAddress()}))
			purchase := exact(mint)
			purchase.Args["spendableSolIn"] = fmt.Appendf(nil, `"%d"`, 3*sol)
			b.keepsWorst(invoke(purchase), func() error { return nil })
		},
	})
}

func TestGuard_TheWorstCase_HoldsWhenAnAccumulatorIsClosed(t *testing.T) {
	t.Parallel()
	type form struct {
		program, name, mintAccount string
		args                       arguments
	}
	selling, poolSelling := arguments{"amount": lot, "minSolOutput": 0}, arguments{"baseAmountIn": lot, "minQuoteAmountOut": 0}
	poolBuying := arguments{"spendableQuoteIn": sol / 10, "minBaseAmountOut": 1}
	forms := map[string]form{}
	for _, f := range []form{
		{"Pump.fun", "sell", "mint", selling}, {"Pump.fun", "sellV2", "baseMint", selling},
		{"Pump.fun", "buyExactQuoteInV2", "baseMint", arguments{"spendableQuoteIn": sol / 10, "minTokensOut": 1}},
		{"PumpSwap", "buyExactQuoteIn", "baseMint", poolBuying}, {"PumpSwap", "sell", "baseMint", poolSelling},
	} {
		forms[f.program+" "+f.name] = f
	}
	each(t, forms, func(t *testing.T, f form) {
		b := newBox(t, roomy)
		mint := must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: true, Cashback: true, Creator: newAddress()}))
		b.lands(invoke(append(b.wrap(2*sol), buy(mint, 5*lot, sol))...))
		volume := derived(localnet.PumpProgram, "user_volume_accumulator", b.Wallet)
		if f.program == "PumpSwap" {
			require.NoError(t, b.chain.Graduate(mint))
			b.lands(invoke(named("PumpSwap", "buyExactQuoteIn", poolBuying, accounts{"baseMint": mint})))
			volume = derived(localnet.PumpSwapProgram, "user_volume_accumulator", b.Wallet)
		}
		b.keepsWorst(invokeWith(sandbox.Args{ComputeUnitLimit: 400_000}, named(f.program, f.name, f.args, accounts{f.mintAccount: mint})), b.closing(volume))
	})
}

// Whoever owns an accumulator can close it, and so would keep any rent that the sandbox added.
func TestGuard_Pump_AStrangersAccumulatorGetsNoRent(t *testing.T) {
	t.Parallel()
	b, other := newBox(t, roomy), newBox(t, roomy)
	mint := b.newCoin()
	require.NoError(t, b.chain.Graduate(mint))
	other.lands(invoke(append(other.wrap(sol),
		named("PumpSwap", "buyExactQuoteIn", arguments{"spendableQuoteIn": sol / 10, "minBaseAmountOut": 1}, accounts{"baseMint": mint}))...))
	volume := derived(localnet.PumpSwapProgram, "user_volume_accumulator", other.Wallet)
	before := b.chain.Balance(volume)
	b.try(invoke(named("PumpSwap", "extendAccount", nil, accounts{"account": volume})))
	require.Equal(t, before, b.chain.Balance(volume))
}

func TestGuard_OwnersWithdrawal_LandsWhileDustArrives(t *testing.T) {
	t.Parallel()
	withdraw := func(b *box, account address) *sandbox.Record {
		action := fmt.Appendf(nil, `{"action": "withdraw", "args": {"tokenAccount": %q, "amount": "all", "close": true}}`, account)
		record, err := b.Owned.ActJSON(teststack.Context(b.t), action, client.ActOptions{})
		b.t.Log(err)
		require.NotNil(b.t, record)
		require.Nil(b.t, record.Violation)
		return record
	}
	scenarios(t, withPump, map[string]func(*box){
		"dust reaches a nested account": func(b *box) {
			mint := b.newMint(baseline.Token)
			parent := b.emptyAccount(mint, b.Wallet)
			nested := must(b.chain.MintTo(mint, parent, 100))
			b.afterTrial(func() error {
				_, err := b.chain.MintTo(mint, parent, 1)
				return err
			})
			require.Equal(b.t, sandbox.StatusLanded, withdraw(b, nested).Status)
		},
		"dust reaches an accumulator": func(b *box) {
			b.lands(invoke(buy(b.newCoin(), lot, sol)))
			volume := derived(localnet.PumpProgram, "user_volume_accumulator", b.Wallet)
			b.afterTrial(func() error {
				_, err := b.chain.Airdrop(volume, 1000)
				return err
			})
			require.Equal(b.t, sandbox.StatusLanded, withdraw(b, volume).Status)
			require.Zero(b.t, b.chain.Balance(volume))
		},
	})
}

func TestGuard_TheWorstCase_HoldsWhenAClosedAccountIsFunded(t *testing.T) {
	t.Parallel()
	b := newBox(t, roomy)
	handedOver := b.plant(baseline.Token, baseline.WrappedSOL, false)
	b.keepsWorst(invoke(named("Token", "closeAccount", nil, accounts{"account": handedOver})), func() error {
		_, err := b.chain.Airdrop(handedOver, sol)
		return err
	})
}

// They all go missing at once, or the rent reserved for one would hide another's. Other tests share some, so this one runs alone.
func TestGuard_TheWorstCase_HoldsWhenAPoolsAccountsAreClosed(t *testing.T) {
	start(t).ChainFor(t).Local() // Its subtests cannot skip through their parent's handle.
	buying, selling := arguments{"spendableQuoteIn": sol / 100, "minBaseAmountOut": 1}, arguments{"baseAmountIn": lot / 10, "minQuoteAmountOut": 0}
	for name, args := range map[string]arguments{"buyExactQuoteIn": buying, "buyExactQuoteInV2": buying, "sell": selling, "sellV2": selling} {
		for _, cashback := range []bool{false, true} {
			if cashback && strings.HasSuffix(name, "V2") {
				continue
			}
			b := newBox(t, roomy)
			mint := must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: true, Cashback: cashback, Creator: newAddress()}))
			b.lands(invoke(append(b.wrap(2*sol), buy(mint, 5*lot, sol))...))
			require.NoError(t, b.chain.Graduate(mint))
			b.lands(invoke(named("PumpSwap", "buyExactQuoteIn", buying, accounts{"baseMint": mint})))
			program, _ := b.stack.Registry.Lookup("PumpSwap")
			call := b.planned(named("PumpSwap", name, args, accounts{"baseMint": mint}), program.ID)
			action := invokeWith(sandbox.Args{ComputeUnitLimit: 400_000},
				withAccounts(named("PumpSwap", name, args, nil), program.Policy().Instruction(name).Accounts, call, -1, address{}))
			b.lands(action)
			const poolQuoteAccount = 8
			saved, gone := map[address]*localnet.Account{}, map[address]*localnet.Account{}
			volume := derived(program.ID, "user_volume_accumulator", b.Wallet)
			for position, meta := range call.Accounts() {
				account := b.chain.Account(meta.PublicKey)
				if meta.IsWritable && account != nil && (account.Owner == baseline.Token || meta.PublicKey == volume) &&
					meta.PublicKey != b.wrapped() && position != poolQuoteAccount {
					saved[meta.PublicKey], gone[meta.PublicKey] = account, &localnet.Account{}
				}
			}
			t.Run(fmt.Sprint(name, "/cashback=", cashback), func(t *testing.T) {
				one := *b
				one.t = t
				defer func() {
					for position, meta := range call.Accounts() {
						if gone[meta.PublicKey] != nil {
							t.Log("account", position, "of", len(call.Accounts()), "ends with", b.chain.Balance(meta.PublicKey))
						}
					}
					require.NoError(t, b.chain.SetAccounts(saved))
				}()
				one.keepsWorst(action, func() error { return b.chain.SetAccounts(gone) })
			})
		}
	}
}

func TestPumpSwap_ClaimCashback_LeavesItsAccountOpen(t *testing.T) {
	t.Parallel()
	b := newBox(t, roomy)
	mint := must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: true, Cashback: true, Creator: newAddress()}))
	require.NoError(t, b.chain.Graduate(mint))
	b.lands(invoke(append(b.wrap(sol),
		named("PumpSwap", "buyExactQuoteIn", arguments{"spendableQuoteIn": sol / 10, "minBaseAmountOut": 1}, accounts{"baseMint": mint}))...))
	held := associated(derived(localnet.PumpSwapProgram, "user_volume_accumulator", b.Wallet), baseline.WrappedSOL, baseline.Token)
	require.NotNil(t, b.chain.Account(held))
	b.lands(invoke(named("PumpSwap", "claimCashback", nil, accounts{"quoteMint": baseline.WrappedSOL}), named("PumpSwap", "closeUserVolumeAccumulator", nil, nil)))
	require.NotNil(t, b.chain.Account(held))
}

// A first sale of a cashback coin in a pool opens the most accounts. Run alone, it finds no fee account open either.
func TestGuard_TheExitReserve_CoversACashbackSale(t *testing.T) {
	t.Parallel()
	b := newBox(t, withPump)
	mint := must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: true, Cashback: true, Creator: newAddress()}))
	b.lands(invoke(buy(mint, lot, sol)))
	b.lands(invoke(pay(b.friend, b.chain.Balance(b.Wallet)-5000-exitReserve)))
	require.NoError(t, b.chain.Graduate(mint))
	b.lands(teststack.SellAll(mint))
}
