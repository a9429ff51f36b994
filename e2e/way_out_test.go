package e2e

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/wrapped"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/internal/wording"
	"paddock/sandbox"
)

var wayOutStack = teststack.Shared(teststack.Options{Pump: true})

// wayOut is a sandbox whose owner wants everything back.
type wayOut struct {
	*testing.T
	*teststack.Sandbox
	chain *teststack.Chain
}

func newWayOut(t *testing.T, rules string, lamports uint64) *wayOut {
	t.Parallel()
	stack := wayOutStack(t)
	return &wayOut{t, stack.NewSandbox(t, rules, lamports), stack.ChainFor(t)}
}

func (w *wayOut) sweep() *sandbox.Sweep {
	w.Helper()
	sweep, err := w.Owned.Sweep(teststack.Context(w.T), client.ActOptions{})
	require.NoError(w, err)
	require.True(w, sweep.Done)
	for _, action := range sweep.Actions {
		w.Log(action.Status, string(action.Request), action.Error)
		require.Nil(w, action.Violation)
	}
	return sweep
}

func (w *wayOut) withdraw(args sandbox.Args) *sandbox.Record {
	w.Helper()
	record, err := w.Owned.Act(teststack.Context(w.T), sandbox.Action{Action: sandbox.ActionWithdraw, Args: args}, client.ActOptions{})
	require.NoError(w, err)
	require.Equal(w, sandbox.StatusLanded, record.Status, record.Error)
	return record
}

func (w *wayOut) mint(token2022 bool) solana.PublicKey {
	w.Helper()
	mint, err := w.chain.CreateMint(localnet.MintOptions{Token2022: token2022})
	require.NoError(w, err)
	return mint
}

func (w *wayOut) give(mint, holder solana.PublicKey, amount uint64) solana.PublicKey {
	w.Helper()
	account, err := w.chain.MintTo(mint, holder, amount)
	require.NoError(w, err)
	return account
}

// plant hands the wallet an account whose close authority a stranger has kept.
func (w *wayOut) plant(mint solana.PublicKey, amount uint64) solana.PublicKey {
	w.Helper()
	const ownerOffset, closeAuthorityOffset = 32, 129
	stranger, address := solana.NewWallet().PublicKey(), solana.NewWallet().PublicKey()
	account := w.chain.Account(w.give(mint, stranger, amount))
	copy(account.Data[ownerOffset:], w.Wallet[:])
	copy(account.Data[closeAuthorityOffset:], append([]byte{1, 0, 0, 0}, stranger[:]...))
	require.NoError(w, w.chain.SetAccount(address, account))
	return address
}

func (w *wayOut) pay(to solana.PublicKey, lamports uint64) {
	w.Helper()
	_, err := w.chain.Airdrop(to, lamports)
	require.NoError(w, err)
}

func (w *wayOut) accumulator(program solana.PublicKey) solana.PublicKey {
	address, _, _ := solana.FindProgramAddress([][]byte{[]byte("user_volume_accumulator"), w.Wallet[:]}, program)
	return address
}

func feesOf(records ...sandbox.Record) (fees uint64) {
	for _, record := range records {
		if record.NetworkFeeLamports != nil {
			fees += uint64(*record.NetworkFeeLamports)
		}
	}
	return fees
}

var everything = &sandbox.Quantity{All: true}

func TestWayOut_HiddenWrappedSOL_ShowsAndComesBack(t *testing.T) {
	takers := map[string]func(*wayOut) uint64{
		"sweep": func(w *wayOut) uint64 {
			sweep := w.sweep()
			require.Empty(w, sweep.Remaining)
			return feesOf(sweep.Actions...)
		},
		"all SOL": func(w *wayOut) uint64 {
			record := w.withdraw(sandbox.Args{Lamports: everything})
			require.Empty(w, record.Warnings)
			return feesOf(*record)
		},
		"all of the mint": func(w *wayOut) uint64 {
			return feesOf(*w.withdraw(sandbox.Args{Mint: solana.WrappedSol.String(), Amount: everything}))
		},
	}
	for name, take := range takers {
		for _, state := range []string{"bare", "unsynced"} {
			t.Run(name+" "+state, func(t *testing.T) {
				w := newWayOut(t, teststack.BaselineRules, teststack.SOL)
				address := wrapped.Accounts(w.Wallet)[0].Address
				if state == "unsynced" {
					w.Land(t, `{"action":"invoke","args":{"instructions":[{"program":"Token","instruction":"syncNative"}]}}`)
				}
				w.pay(address, 3*teststack.SOL)
				held, err := w.Holdings(teststack.Context(t), false)
				require.NoError(t, err)
				amount := sandbox.Amount(3 * teststack.SOL)
				require.Equal(t, []sandbox.TokenHolding{{Mint: solana.WrappedSol.String(), Amount: amount, Decimals: 9, CostLamports: &amount, ValueLamports: &amount}}, held.Tokens)

				total := w.chain.Balance(w.Owner.Address) + w.chain.Balance(w.Wallet) + w.chain.Balance(address)
				fees := take(w)
				require.Nil(t, w.chain.Account(address))
				require.Equal(t, total-fees, w.chain.Balance(w.Owner.Address)+w.chain.Balance(w.Wallet))
				require.Less(t, w.chain.Balance(w.Wallet), teststack.SOL)
			})
		}
	}
}

func TestWayOut_NestedAccounts_ComeBack(t *testing.T) {
	w := newWayOut(t, "", teststack.SOL)
	same, other, modern := w.mint(false), w.mint(false), w.mint(true)
	parent := w.give(same, w.Wallet, 1000)
	named := w.give(modern, w.give(modern, w.Wallet, 0), 5)
	nested := []solana.PublicKey{named, w.give(same, parent, 777), w.give(other, parent, 42), w.give(other, wrapped.Accounts(w.Wallet)[0].Address, 8)}

	w.withdraw(sandbox.Args{TokenAccount: named.String(), Amount: everything})
	require.EqualValues(t, 5, w.chain.TokenBalance(w.Owner.Address, modern))
	require.Empty(t, w.sweep().Remaining)
	require.EqualValues(t, 1777, w.chain.TokenBalance(w.Owner.Address, same))
	require.EqualValues(t, 50, w.chain.TokenBalance(w.Owner.Address, other))
	for _, address := range append(nested, parent, w.Wallet) {
		require.Nil(t, w.chain.Account(address))
	}
}

func TestWayOut_AfterPumpTrades_RentAndCashbackComeBack(t *testing.T) {
	const poolCashbackOffset = 244
	rules := `{"version":3,"transferAllowlist":[],"programs":[{"programId":"` + localnet.PumpProgram.String() + `","enabled":true},{"programId":"` + localnet.PumpSwapProgram.String() + `","enabled":true}]}`
	w := newWayOut(t, rules, teststack.SOL)
	for _, graduated := range []bool{false, true} {
		mint, err := w.chain.CreateCoin(localnet.CoinOptions{Token2022: true, Cashback: !graduated})
		require.NoError(t, err)
		if graduated {
			require.NoError(t, w.chain.Graduate(mint))
			pool := w.chain.Account(localnet.Pool(mint))
			pool.Data[poolCashbackOffset] = 1
			require.NoError(t, w.chain.SetAccount(localnet.Pool(mint), pool))
		}
		w.Land(t, teststack.Buy(mint, teststack.SOL/10))
	}
	onCurve, onPool := w.accumulator(localnet.PumpProgram), w.accumulator(localnet.PumpSwapProgram)
	cashback := w.chain.TokenBalance(onPool, solana.WrappedSol)
	require.Positive(t, cashback)

	listed := strings.Join(w.withdraw(sandbox.Args{Lamports: everything}).Warnings, "\n")
	require.Contains(t, listed, wording.SOL(sandbox.Amount(w.chain.Balance(onCurve)))+" in "+onCurve.String())
	require.Contains(t, listed, sandbox.Amount(cashback).String()+" raw units of "+solana.WrappedSol.String())

	w.pay(w.Wallet, teststack.SOL/10)
	total := w.chain.Balance(w.Owner.Address) + w.chain.Balance(w.Wallet) + w.chain.Balance(onCurve) + w.chain.Balance(onPool) + cashback
	sweep := w.sweep()
	require.Empty(t, sweep.Remaining)
	require.Equal(t, total-feesOf(sweep.Actions...), w.chain.Balance(w.Owner.Address))
}

func TestWayOut_AStrangersAccumulator_IsListedAndNotCalled(t *testing.T) {
	w := newWayOut(t, teststack.BaselineRules, teststack.SOL)
	payer, address := solana.NewWallet().PrivateKey, w.accumulator(localnet.PumpProgram)
	w.pay(payer.PublicKey(), teststack.SOL)
	events, _, _ := solana.FindProgramAddress([][]byte{[]byte("__event_authority")}, localnet.PumpProgram)
	_, err := w.chain.Send([]solana.Instruction{solana.NewInstruction(localnet.PumpProgram, solana.AccountMetaSlice{
		solana.Meta(payer.PublicKey()).WRITE().SIGNER(), solana.Meta(w.Wallet), solana.Meta(address).WRITE(),
		solana.Meta(system.ProgramID), solana.Meta(events), solana.Meta(localnet.PumpProgram),
	}, []byte{94, 6, 202, 115, 255, 96, 232, 183})}, payer) // init_user_volume_accumulator
	require.NoError(t, err)

	remaining := w.sweep().Remaining
	require.Len(t, remaining, 1)
	require.Equal(t, "rent", remaining[0].Kind)
	require.EqualValues(t, w.chain.Balance(address), *remaining[0].Amount)
	require.Contains(t, remaining[0].Reason, "--token-account "+address.String())

	w.pay(w.Wallet, teststack.SOL)
	w.withdraw(sandbox.Args{TokenAccount: address.String(), Amount: everything})
	require.Nil(t, w.chain.Account(address))
}

func TestWayOut_Junk_CannotEatASweep(t *testing.T) {
	const funded = teststack.SOL / 20
	w := newWayOut(t, "", funded)
	junk := w.mint(false)
	planted := w.plant(junk, 7)
	for range 4 {
		w.plant(w.mint(false), 1)
	}
	before := w.chain.Balance(w.Owner.Address)
	sweep := w.sweep()
	require.Len(t, sweep.Actions, 1)
	require.Equal(t, before+funded-feesOf(sweep.Actions...), w.chain.Balance(w.Owner.Address))
	require.Len(t, sweep.Remaining, 5)
	for _, left := range sweep.Remaining {
		require.Contains(t, left.Reason, "a4 owner withdraw --token-account "+left.Account+" --amount all")
	}

	w.pay(w.Wallet, funded)
	w.withdraw(sandbox.Args{TokenAccount: planted.String(), Amount: everything})
	own := w.give(junk, w.Wallet, 3)
	w.withdraw(sandbox.Args{Mint: junk.String(), Amount: everything, Close: true})
	require.EqualValues(t, 10, w.chain.TokenBalance(w.Owner.Address, junk), "the stranger's empty account is no obstacle")
	require.Nil(t, w.chain.Account(own))
}

func TestWayOut_TooLittleSOL_StaysAndTheSweepSaysHowMuchToSend(t *testing.T) {
	const funded = 1_000_000
	w := newWayOut(t, "", funded)
	mints := []solana.PublicKey{w.mint(false), w.mint(true), w.mint(true)}
	for _, mint := range mints {
		w.give(mint, w.Wallet, 9)
	}
	remaining := w.sweep().Remaining
	require.Len(t, remaining, len(mints)+1)
	require.EqualValues(t, funded, w.chain.Balance(w.Wallet))
	asked := regexp.MustCompile(`Send (\S+) SOL`).FindStringSubmatch(remaining[0].Reason)
	require.NotNil(t, asked, remaining[0].Reason)
	lamports, err := wording.ParseSOL(asked[1])
	require.NoError(t, err)

	w.pay(w.Wallet, uint64(lamports))
	require.Empty(t, w.sweep().Remaining)
	for _, mint := range mints {
		require.EqualValues(t, 9, w.chain.TokenBalance(w.Owner.Address, mint))
	}
}

func TestWayOut_DustBeforeEveryLanding_LeavesOnlyDustAndRent(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{})
	w := &wayOut{t, stack.NewSandbox(t, "", teststack.SOL), stack.ChainFor(t)}
	mint := w.mint(false)
	w.give(mint, w.Wallet, 1_000_000)
	var dusted sync.Map
	w.chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		if _, again := dusted.LoadOrStore(call.Signature(), true); !again {
			w.pay(w.Wallet, 1)
			w.give(mint, w.Wallet, 1)
		}
		return nil
	})

	remaining := w.sweep().Remaining
	require.GreaterOrEqual(t, w.chain.TokenBalance(w.Owner.Address, mint), uint64(1_000_000))
	require.Less(t, w.chain.Balance(w.Wallet), w.chain.Rent(0)+100_000)
	require.Len(t, remaining, 2)
	require.EqualValues(t, w.chain.TokenBalance(w.Wallet, mint), *remaining[0].Amount)
	require.EqualValues(t, w.chain.Balance(w.Wallet), *remaining[1].Amount)
}
