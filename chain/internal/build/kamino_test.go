package build_test

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/internal/idl"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

var (
	kamino     = solana.MustPublicKeyFromBase58("KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD")
	farms      = solana.MustPublicKeyFromBase58("FarmsPZpWu9i7Kky8tPN37rs2TpmMrAZrC7S7vJa91Hr")
	mainMarket = solana.MustPublicKeyFromBase58("7u3HeHxYDLhnCoErrtycNokbQYbWGzLs6JSDqGAv5PfF")

	kaminoIDL = sync.OnceValue(func() *idl.IDL {
		return must(idl.Parse(must(os.ReadFile("../venues/kamino/programs/kamino/idl.json"))))
	})
)

// lender is a wallet before a Kamino market with two reserves: one of USDC with a farm, and one of SOL without.
type lender struct {
	*testing.T
	accounts                        memory
	wallet, obligation              solana.PublicKey
	usdcReserve, solReserve, farmed solana.PublicKey
	v2                              bool
}

func newKey() solana.PublicKey { return solana.NewWallet().PublicKey() }

func newLender(t *testing.T) *lender {
	l := &lender{T: t, accounts: memory{}, wallet: newKey(), usdcReserve: newKey(), solReserve: newKey(), farmed: newKey(), v2: true}
	l.obligation = pda(kamino, "\x00\x00", l.wallet, mainMarket, solana.PublicKey{}, solana.PublicKey{})
	noPrices := [4]uint16{math.MaxUint16, math.MaxUint16, math.MaxUint16, math.MaxUint16} // The SDK reads a chain up to this value.
	l.accounts.putMint(usdc, solana.TokenProgramID)
	for reserve, mint := range map[solana.PublicKey]solana.PublicKey{l.usdcReserve: usdc, l.solReserve: solana.WrappedSol} {
		l.set(reserve, "Reserve", map[string]any{
			"lendingMarket": mainMarket, "liquidity.mintPubkey": mint, "liquidity.supplyVault": newKey(), "liquidity.tokenProgram": solana.TokenProgramID,
			"liquidity.totalAvailableAmount": uint64(1_170_000_000_003), "liquidity.cumulativeBorrowRateBsf.value.0": uint64(1 << 60),
			"collateral.mintPubkey": newKey(), "collateral.supplyVault": newKey(), "collateral.mintTotalSupply": uint64(1_000_000_000_000),
			"config.tokenInfo.scopeConfiguration.priceFeed": newKey(), "config.borrowRateCurve.points.1.utilizationRateBps": uint32(10_000),
			"config.tokenInfo.scopeConfiguration.priceChain": noPrices, "config.tokenInfo.scopeConfiguration.twapChain": noPrices,
			"config.tokenInfo.pythConfiguration.price": solana.MustPublicKeyFromBase58("nu11111111111111111111111111111111111111111"),
		})
	}
	l.set(l.usdcReserve, "Reserve", map[string]any{"farmCollateral": l.farmed})
	return l
}

// set writes fields of an account, which it makes if need be.
func (l *lender) set(address solana.PublicKey, kind string, fields map[string]any) {
	layout, _ := kaminoIDL().AccountType(kind)
	size, _ := layout.Size()
	data := slices.Concat(layout.Discriminator, make([]byte, size-len(layout.Discriminator)))
	if old := l.accounts[address]; old != nil {
		copy(data, old.Data)
	}
	for path, value := range fields {
		offset, _, ok := layout.Offset(path)
		require.True(l, ok, path)
		must(binary.Encode(data[offset:], binary.LittleEndian, value))
	}
	l.accounts.put(address, kamino, data)
}

func (l *lender) open(fields map[string]any) {
	l.set(pda(kamino, "user_meta", l.wallet), "UserMetadata", nil)
	l.set(l.obligation, "Obligation", map[string]any{"lendingMarket": mainMarket, "owner": l.wallet})
	l.set(l.obligation, "Obligation", fields)
}

func (l *lender) plan(function, input string, args ...any) ([]solana.Instruction, error) {
	return chain.NewBuilder(registry(), l.accounts).Plan(l.Context(), chain.PlanRequest{
		Action: must(sandbox.ParseAction([]byte(call("Kamino Lending", function, input, args...)))), Wallet: l.wallet,
		Screen: func(_ solana.PublicKey, instruction string) *sandbox.Refusal {
			if !l.v2 && strings.HasSuffix(instruction, "V2") {
				return sandbox.Refuse(sandbox.CodeInstructionNotAllowlisted, "Not listed.")
			}
			return nil
		},
	})
}

type lendingCase struct {
	Accounts map[string]*chain.Account `json:"accounts"`
	Reserves []solana.PublicKey        `json:"reserves"`
	Market   solana.PublicKey          `json:"market"`
	Reserve  solana.PublicKey          `json:"reserve"`
	Wallet   solana.PublicKey          `json:"wallet"`
	Action   string                    `json:"action"`
	Amount   string                    `json:"amount"`
	V2       bool                      `json:"v2"`

	ours []plain
}

// lendingCase builds one call by reserve and by mint, which must agree, and keeps Kamino's own instructions of it.
func (l *lender) lendingCase(action, amount string, reserve, mint solana.PublicKey) lendingCase {
	instructions := must(l.plan(action, `"reserve":"%s","amount":%q`, reserve, amount))
	require.Equal(l, plainOf(instructions), plainOf(must(l.plan(action, `"mint":"%s","amount":%q`, mint, amount))))
	one := lendingCase{
		Accounts: map[string]*chain.Account{}, Reserves: []solana.PublicKey{l.usdcReserve, l.solReserve},
		Market: mainMarket, Reserve: reserve, Wallet: l.wallet, Action: action, Amount: amount, V2: l.v2,
		ours: plainOf(slices.DeleteFunc(instructions, func(i solana.Instruction) bool { return i.ProgramID() != kamino })),
	}
	for address, account := range maps.All(l.accounts) {
		one.Accounts[address.String()] = account
	}
	return one
}

// story is a first deposit, a second in another reserve, and withdrawals beside a debt.
func (l *lender) story() []lendingCase {
	cases := []lendingCase{l.lendingCase("deposit", "5000000", l.usdcReserve, usdc)}
	l.open(map[string]any{"deposits.0.depositReserve": l.usdcReserve, "deposits.0.depositedAmount": uint64(900_000_000)})
	l.accounts.put(pda(farms, "user", l.farmed, l.obligation), farms, []byte{1})
	cases = append(cases, l.lendingCase("deposit", "7000000", l.solReserve, solana.WrappedSol), l.lendingCase("withdraw", "all", l.usdcReserve, usdc))
	l.open(map[string]any{
		"deposits.3.depositReserve": l.solReserve, "deposits.3.depositedAmount": uint64(900_000_000), "borrows.1.borrowReserve": l.solReserve,
		"borrows.1.borrowedAmountSf": uint64(1 << 62), "borrows.1.cumulativeBorrowRateBsf.value.0": uint64(1 << 60),
	})
	cases = append(cases, l.lendingCase("withdraw", "123456789", l.usdcReserve, usdc), l.lendingCase("withdraw", "1234", l.solReserve, solana.WrappedSol))
	delete(l.accounts, l.obligation)
	return append(cases, l.lendingCase("deposit", "1", l.usdcReserve, usdc))
}

func requireKaminosOwn(t *testing.T, cases []lendingCase) {
	var theirs [][]plain
	runScript(t, "kamino.cjs", cases, &theirs)
	require.Len(t, theirs, len(cases))
	for i, one := range cases {
		require.Equal(t, theirs[i], one.ours, "case %d: %s of %s, V2 %t", i, one.Action, one.Amount, one.V2)
	}
}

func TestBuilder_Call_EqualsKaminosOwnSDK(t *testing.T) {
	t.Parallel()
	older := newLender(t)
	older.v2 = false
	requireKaminosOwn(t, append(newLender(t).story(), older.story()...))
}

func TestBuilder_Call_EqualsKaminosOwnSDKOnMainnetsReserve(t *testing.T) {
	t.Parallel()
	address, reserve, err := localnet.ReadAccountFile(filepath.Join(testenv.Corpus(t), "accounts", "kamino_reserve_usdc.json"))
	require.NoError(t, err)
	l := newLender(t)
	delete(l.accounts, l.usdcReserve)
	l.usdcReserve = address
	l.accounts.put(address, kamino, reserve.Data)
	requireKaminosOwn(t, l.story())
}

func TestBuilder_Call_KaminoWrapsSOLAndOpensTokenAccounts(t *testing.T) {
	t.Parallel()
	l := newLender(t)
	l.open(map[string]any{"deposits.0.depositReserve": l.usdcReserve, "deposits.0.depositedAmount": uint64(1000)})
	names := (&pen{registry: registry()}).names
	steps := names(must(l.plan("deposit", `"mint":"%s","amount":5`, solana.WrappedSol)))
	require.Equal(t, []string{"Associated Token.createIdempotent", "System.transfer", "Token.syncNative"}, steps[:3])
	require.Equal(t, "Token.closeAccount", steps[len(steps)-1])
	require.Equal(t, "Associated Token.createIdempotent", names(must(l.plan("withdraw", `"mint":"%s","amount":5`, usdc)))[0])
}

func TestBuilder_Call_KaminoWithdrawalOfTheWholeDepositAllowsForRounding(t *testing.T) {
	t.Parallel()
	l := newLender(t)
	l.open(map[string]any{"deposits.0.depositReserve": l.usdcReserve, "deposits.0.depositedAmount": uint64(854_700)}) // What 1,000,000 buys.
	for amount, collateral := range map[int]uint64{999_990: 854_693, 1_000_000: math.MaxUint64} {
		instructions := must(l.plan("withdraw", `"mint":"%s","amount":%d`, usdc, amount))
		require.Equal(t, collateral, binary.LittleEndian.Uint64(must(instructions[len(instructions)-1].Data())[8:]))
	}
	_, err := l.plan("withdraw", `"mint":"%s","amount":1000100`, usdc)
	require.ErrorContains(t, err, "insufficient-funds: The sandbox has 999999 ")
}

func TestBuilder_Call_KaminoRefusals(t *testing.T) {
	t.Parallel()
	l := newLender(t)
	refused := func(says, function, input string, args ...any) {
		t.Helper()
		_, err := l.plan(function, input, args...)
		require.ErrorAs(t, err, new(*sandbox.Refusal))
		require.ErrorContains(t, err, says)
	}
	refused("input.mint or input.reserve", "deposit", `"amount":1`)
	refused("0 open reserves", "deposit", `"mint":"%s","amount":1`, newKey())
	refused("is not a Reserve", "deposit", `"reserve":"%s","amount":1`, usdc)
	refused("The reserve lends", "deposit", `"reserve":"%s","mint":"%s","amount":1`, l.solReserve, usdc)
	refused("fees and rent", "deposit", `"reserve":"%s","amount":"all"`, l.solReserve)
	refused("insufficient-funds", "deposit", `"mint":"%s","amount":"all"`, usdc)
	refused("insufficient-funds", "withdraw", `"mint":"%s","amount":"all"`, usdc)
	refused("insufficient-funds", "withdraw", `"reserve":"%s","amount":1`, l.usdcReserve)

	second := newKey()
	l.accounts.put(second, kamino, l.accounts[l.usdcReserve].Data)
	refused("2 open reserves", "deposit", `"mint":"%s","amount":1`, usdc)
	l.set(second, "Reserve", map[string]any{"config.debtTermSeconds": uint64(86_400)})
	_, err := l.plan("deposit", `"mint":"%s","amount":1`, usdc)
	require.NoError(t, err)
}

// noSearch is a provider that refuses getProgramAccounts.
type noSearch struct{ memory }

var errNoSearch = errors.New("no search on this plan")

func (noSearch) ProgramAccounts(context.Context, uint64, solana.PublicKey, ...chain.Filter) ([]*chain.Account, uint64, error) {
	return nil, 0, errNoSearch
}

func TestBuilder_Call_KaminoFindsAUsualReserveWithoutASearch(t *testing.T) {
	t.Parallel()
	l, usual := newLender(t), solana.MustPublicKeyFromBase58("D6q6wuQSrifJKZYpR1M8R4YawnLDtDsMmWM1NbBmgJ59")
	deposit := func() ([]solana.Instruction, error) {
		action := must(sandbox.ParseAction([]byte(call("Kamino Lending", "deposit", `"mint":"%s","amount":1`, usdc))))
		return chain.NewBuilder(registry(), noSearch{l.accounts}).Plan(t.Context(), chain.PlanRequest{Action: action, Wallet: l.wallet})
	}
	l.accounts.put(usual, kamino, l.accounts[l.usdcReserve].Data)
	require.Equal(t, plainOf(must(l.plan("deposit", `"reserve":"%s","amount":1`, usual))), plainOf(must(deposit())))

	for field, value := range map[string]any{"config.status": uint8(1), "liquidity.mintPubkey": newKey(), "lendingMarket": newKey()} {
		l.accounts.put(usual, kamino, l.accounts[l.usdcReserve].Data)
		l.set(usual, "Reserve", map[string]any{field: value})
		_, err := deposit()
		require.ErrorIs(t, err, errNoSearch, "a reserve with another %s is not used", field)
	}
}

// staleIndex is a provider whose search lists accounts as they once were.
type staleIndex struct {
	memory
	indexed memory
}

func (s staleIndex) ProgramAccounts(ctx context.Context, minSlot uint64, program solana.PublicKey, filters ...chain.Filter) ([]*chain.Account, uint64, error) {
	return s.indexed.ProgramAccounts(ctx, minSlot, program, filters...)
}

func TestProgram_Positions_KaminoNeedsNoSearchAndBelievesNone(t *testing.T) {
	t.Parallel()
	l := newLender(t)
	l.open(map[string]any{"deposits.0.depositReserve": l.usdcReserve, "deposits.0.depositedAmount": uint64(1000)})
	programs := registry().Programs()
	program := programs[slices.IndexFunc(programs, func(p *chain.Program) bool { return p.ID == kamino })]
	positions := must(program.Positions(t.Context(), noSearch{l.accounts}, 0, l.wallet))
	require.Len(t, positions, 1)
	require.Equal(t, l.obligation.String(), positions[0].Account)
	require.Equal(t, positions, must(program.Positions(t.Context(), l.accounts, 0, l.wallet)))

	indexed := maps.Clone(l.accounts)
	delete(l.accounts, l.obligation)
	require.Empty(t, must(program.Positions(t.Context(), staleIndex{l.accounts, indexed}, 0, l.wallet)))
}
