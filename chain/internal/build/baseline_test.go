package build_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/sandbox"
)

// token makes a mint of which the wallet holds 1000.
func (p *pen) token(token2022 bool) solana.PublicKey {
	mint := must(p.chain.CreateMint(localnet.MintOptions{Token2022: token2022, Decimals: 6}))
	must(p.chain.MintTo(mint, p.wallet, 1000))
	return mint
}

func (p *pen) ata(holder, mint solana.PublicKey) solana.PublicKey {
	return ata(holder, mint, p.chain.Account(mint).Owner)
}

// feeToken makes a Token-2022 mint that withholds 10% of each transfer, and has the wallet receive 1000 net of that.
func (p *pen) feeToken() solana.PublicKey {
	const size = 166 + 4 + 108
	key, sender := solana.NewWallet().PrivateKey, localnettest.Wallet(p.T, p.chain, sol)
	mint, faucet, program := key.PublicKey(), p.chain.Faucet(), solana.Token2022ProgramID
	on := solana.AccountMetaSlice{solana.Meta(mint).WRITE()}
	must(p.chain.Send([]solana.Instruction{
		system.NewCreateAccountInstruction(p.chain.Rent(size), size, program, sender.PublicKey(), mint).Build(),
		solana.NewInstruction(program, on, []byte{26, 0, 0, 0, 0xe8, 3, 0, 0, 0, 1, 0, 0, 0, 0}),
		solana.NewInstruction(program, on, slices.Concat([]byte{20, 0}, faucet[:], []byte{0})),
	}, sender, key))
	must(p.chain.MintTo(mint, sender.PublicKey(), 1112))
	action := must(sandbox.ParseAction([]byte(invoke(ix("Token", "transfer", `"amount":"all"`, "mint", mint, "to", p.wallet)))))
	must(p.chain.Send(must(p.builder.Plan(p.Context(), chain.PlanRequest{Action: action, Wallet: sender.PublicKey(), MinSlot: p.chain.Slot()})), sender))
	require.EqualValues(p, 1000, p.held(mint))
	return mint
}

func TestBuilder_Plan_TokenTransferTakesAWalletOrATokenAccount(t *testing.T) {
	t.Parallel()
	for _, token2022 := range []bool{false, true} {
		p := newPen(t, "")
		mint := p.token(token2022)
		from, to := p.ata(p.wallet, mint), p.ata(p.owner, mint)
		first := p.do(invoke(ix("token", "transfer", `"amount":"100"`, "mint", mint, "to", p.owner)))
		require.Len(t, first.steps, 2, "the owner's token account is created")
		for _, request := range []string{
			ix("SPL Token", "transfer_checked", `"amount":100`, "mint", mint, "destination", p.owner),
			ix("Token-2022", "transfer", `"amount":100`, "source", from, "destination", to),
			ix("Token", "transferChecked", `"amount":100,"decimals":6`, "from", from, "to", p.owner, "owner", p.wallet),
			ix("Token", "transfer", `"amount":100`, "destination", to),
		} {
			require.Len(t, p.do(invoke(request)).steps, 1)
		}
		require.EqualValues(t, 500, p.chain.TokenBalance(p.owner, mint))
		p.do(invoke(ix("Token", "transfer", `"amount":"all"`, "mint", mint, "to", p.owner), ix("Token", "closeAccount", "", "mint", mint)))
		require.EqualValues(t, 1000, p.chain.TokenBalance(p.owner, mint))
		require.Nil(t, p.chain.Account(from))
	}
}

func TestBuilder_Plan_TokenAccountYetToBeMadeIsNotTakenForAWallet(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	mint := p.token(false)
	p.do(invoke(ix("Token", "transfer", `"amount":1`, "mint", mint, "to", p.ata(p.owner, mint))))
	require.EqualValues(t, 1, p.chain.TokenBalance(p.owner, mint))

	stranger := solana.NewWallet().PublicKey()
	for _, lost := range []solana.PublicKey{p.ata(stranger, mint), mint} {
		require.Contains(t, p.refusal(invoke(ix("Token", "transfer", `"amount":1`, "mint", mint, "to", lost))).Message, "neither a token account nor a wallet")
	}
	created := p.plan(invoke(ix("ATA", "create", "", "mint", mint, "owner", stranger), ix("Token", "transfer", `"amount":1`, "mint", mint, "to", p.ata(stranger, mint))))
	require.Equal(t, []string{"Associated Token.create", "Token.transfer"}, p.names(created))
}

func TestBuilder_Plan_WrapsAndUnwrapsTwiceInOneAction(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	wrapped := p.ata(p.wallet, solana.WrappedSol)
	done := p.do(invoke(ix("System", "transfer", `"lamports":5000000`, "to", wrapped), ix("Token", "sync native", ""),
		ix("Token", "closeAccount", "", "account", wrapped), ix("Token", "syncNative", ""), ix("Memo", "memo", `"memo":"é <b>"`)))
	require.Equal(t, []string{
		"Associated Token.createIdempotent", "System.transfer", "Token.syncNative", "Token.closeAccount",
		"Associated Token.createIdempotent", "Token.syncNative", "Memo.memo",
	}, done.steps)
	require.Contains(t, done.Memos, "é <b>")
}

func TestBuilder_Plan_Refusals(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint, other := p.coin(modernCoin), solana.NewWallet().PublicKey()
	const buy = `"amount":1,"maxSolCost":1`
	for _, test := range []struct {
		body    string
		code    sandbox.Code
		says    string
		missing []string
	}{
		{invoke(ix("Drift", "route", "")), sandbox.CodeProgramNotAllowlisted, "Drift", nil},
		{invoke(ix(other.String(), "run", "")), sandbox.CodeProgramNotAllowlisted, other.String(), nil},
		{invoke(ix("Pump.fun", "buy", ""), ix("Kamino", "refreshReserve", "")), sandbox.CodeProgramNotAllowlisted, "Kamino", nil},
		{call("Kamino", "deposit", ""), sandbox.CodeProgramNotAllowlisted, "Kamino", nil},
		{invoke(ix("Token", "approve", `"amount":1`)), sandbox.CodeInstructionNotAllowlisted, "approve", nil},
		{invoke(ix("System", "assign", "")), sandbox.CodeInstructionNotAllowlisted, "assign", nil},
		{invoke(ix("Pump.fun", "create", "")), sandbox.CodeInstructionNotAllowlisted, "create", nil},
		{invoke(ix("Pump.fun", "moon", "")), sandbox.CodeIntentInvalid, "buyExactSolIn", nil},
		{invoke(ix("Pump.fun", "buy", buy)), sandbox.CodeIntentInvalid, `"mint": "<address>"`, []string{"mint"}},
		{invoke(ix("Pump.fun", "sellV2", `"amount":1,"minSolOutput":1`)), sandbox.CodeIntentInvalid, "", []string{"baseMint"}},
		{invoke(ix("System", "transfer", `"lamports":1`)), sandbox.CodeIntentInvalid, "", []string{"to"}},
		{invoke(ix("Token", "transfer", `"amount":1`)), sandbox.CodeIntentInvalid, "", []string{"mint", "destination"}},
		{invoke(ix("Token", "transfer", `"amount":1`, "to", p.owner)), sandbox.CodeIntentInvalid, "", []string{"mint"}},
		{invoke(ix("System", "transfer", `"lamports":1`, "from", other, "to", p.owner)), sandbox.CodeForeignSigner, other.String(), nil},
		{invoke(ix("Pump.fun", "buy", buy, "mint", mint, "user", other)), sandbox.CodeForeignSigner, "user", nil},
		{invoke(ix("Pump.fun", "buy", buy+`,"tip":1`, "mint", mint)), sandbox.CodeIntentInvalid, "tip", nil},
		{invoke(ix("Pump.fun", "buy", `"amount":1`, "mint", mint)), sandbox.CodeIntentInvalid, "maxSolCost", nil},
		{invoke(ix("Pump.fun", "buy", buy, "mint", mint, "referrer", other)), sandbox.CodeIntentInvalid, "referrer", nil},
		{invoke(ix("Pump.fun", "buy", buy, "mint", mint, "MINT", mint)), sandbox.CodeIntentInvalid, "twice", nil},
		{invoke(ix("Pump.fun", "buy", buy, "mint", "l0l")), sandbox.CodeIntentInvalid, "not an address", nil},
		{invoke(ix("Pump.fun", "buy", buy, "mint", other)), sandbox.CodeIntentInvalid, "this chain", nil},
		{invoke(ix("System", "transfer", `"lamports":1.5`, "to", other)), sandbox.CodeIntentInvalid, "1.5", nil},
		{invoke(ix("System", "transfer", `"lamports":"-1"`, "to", other)), sandbox.CodeIntentInvalid, "-1", nil},
		{invoke(ix("System", "transfer", `"lamports":"18446744073709551616"`, "to", other)), sandbox.CodeIntentInvalid, "lamports", nil},
		{invoke(ix("System", "transfer", `"lamports":1,"sol":1`, "to", other)), sandbox.CodeIntentInvalid, "sol", nil},
		{call("Pump.fun", "snipe", ""), sandbox.CodeIntentInvalid, "buy or sell", nil},
		{call("Pump.fun", "buy", `"mint":"%s"`, mint), sandbox.CodeIntentInvalid, "input.lamports", nil},
		{call("Pump.fun", "buy", `"lamports":1`), sandbox.CodeIntentInvalid, "input.mint", nil},
		{call("Pump.fun", "buy", `"mint":"%s","lamports":1`, mint), sandbox.CodeIntentInvalid, "buys none", nil},
		{call("Pump.fun", "buy", `"mint":"%s","lamports":9999,"slippage":1`, mint), sandbox.CodeIntentInvalid, "input.slippage", nil},
		{call("Pump.fun", "buy", `"mint":"%s","lamports":9999,"slippageBps":10001`, mint), sandbox.CodeIntentInvalid, "10001", nil},
		{call("Pump.fun", "buy", `"mint":"%s","lamports":9999`, p.token(false)), sandbox.CodeIntentInvalid, "not a Pump.fun coin", nil},
		{call("Pump.fun", "sell", `"mint":"%s","amount":"all"`, mint), sandbox.CodeInsufficientFunds, mint.String(), nil},
	} {
		refusal := p.refusal(test.body)
		require.Equal(t, test.code, refusal.Code, test.body)
		require.Contains(t, refusal.Message+refusal.Hint, test.says, test.body)
		require.Equal(t, test.missing, refusal.MissingAccounts, test.body)
	}
}

func TestBuilder_Plan_UnreachableNodeIsNoRefusal(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	endpoint := must(p.chain.NewEndpoint())
	endpoint.SetFaults(localnet.Faults{Down: true})
	p.builder = chain.NewBuilder(p.registry, connect(t, endpoint.URL()))
	_, _, err := p.tryPlan(call("Pump.fun", "buy", `"mint":"%s","lamports":9999`, p.wallet))
	require.Error(t, err)
	require.NotErrorAs(t, err, new(*sandbox.Refusal))
}

func withdraw(args string, values ...any) string {
	return `{"action":"withdraw","args":{` + fmt.Sprintf(args, values...) + `}}`
}

func newOwnersPen(t *testing.T) *pen {
	p := newPen(t, "")
	p.guard = guard.ForOwner(p.registry, p.wallet, p.owner)
	return p
}

func TestBuilder_Withdraw_SOL(t *testing.T) {
	t.Parallel()
	p := newOwnersPen(t)
	require.EqualValues(t, -777, p.do(withdraw(`"lamports":777`)).lamports)
	all := must(p.builder.Plan(t.Context(), chain.PlanRequest{
		Action: must(sandbox.ParseAction([]byte(withdraw(`"lamports":"ALL"`)))), Wallet: p.wallet, Owner: p.owner, AllLamports: 4242,
	}))
	require.Equal(t, plainOf([]solana.Instruction{system.NewTransferInstruction(4242, p.wallet, p.owner).Build()}), plainOf(all))
}

func TestBuilder_Withdraw_Tokens(t *testing.T) {
	t.Parallel()
	p := newOwnersPen(t)
	for mint, received := range map[solana.PublicKey]uint64{p.token(false): 1000, p.token(true): 1000, p.feeToken(): 900} {
		account := p.ata(p.wallet, mint)
		require.Equal(t, sandbox.CodeInsufficientFunds, p.refusal(withdraw(`"mint":"%s","amount":1001`, mint)).Code)
		require.Contains(t, p.refusal(withdraw(`"mint":"%s","amount":1,"close":true`, mint)).Message, "999 left")
		p.do(withdraw(`"mint":"%s","amount":300`, mint))
		rent := p.chain.Balance(account)
		require.EqualValues(t, rent, p.do(withdraw(`"tokenAccount":"%s","amount":"all","close":true`, account)).lamports)
		require.Equal(t, received, p.chain.TokenBalance(p.owner, mint))
		require.Nil(t, p.chain.Account(account))
		require.Contains(t, p.refusal(withdraw(`"tokenAccount":"%s","amount":"all"`, p.ata(p.owner, mint))).Message, "not the sandbox's")
	}
}

func TestBuilder_Withdraw_MintDrawsOnEveryAccountOfIt(t *testing.T) {
	t.Parallel()
	p := newOwnersPen(t)
	mint, second := p.token(false), solana.NewWallet().PublicKey()
	require.NoError(t, p.chain.SetAccount(second, p.chain.Account(p.ata(p.wallet, mint))))
	p.do(withdraw(`"mint":"%s","amount":1500`, mint))
	p.do(withdraw(`"mint":"%s","close":true`, mint))
	require.EqualValues(t, 2000, p.chain.TokenBalance(p.owner, mint))
	require.Nil(t, p.chain.Account(second))
}

func TestBuilder_Withdraw_WrappedSOLArrivesAsSOL(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	wrapped := p.ata(p.wallet, solana.WrappedSol)
	p.do(invoke(ix("System", "transfer", `"lamports":5000000`, "to", wrapped), ix("Token", "syncNative", "")))
	p.guard = guard.ForOwner(p.registry, p.wallet, p.owner)
	p.do(withdraw(`"mint":"%s","amount":1000000`, solana.WrappedSol))
	require.EqualValues(t, 1_000_000, p.chain.TokenBalance(p.owner, solana.WrappedSol))
	want := p.chain.Balance(p.owner) + p.chain.Balance(wrapped)
	p.do(withdraw(`"mint":"%s","amount":"all"`, solana.WrappedSol))
	require.Equal(t, want, p.chain.Balance(p.owner))
}

func TestCompile_BothFormatsChargeTheSameFee(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint := p.coin(modernCoin)
	for format, first := range map[string]byte{"v0": 1, "V1": 0x81} {
		body := strings.Replace(call("Pump.fun", "buy", `"mint":"%s","lamports":"1000000"`, mint), `"input"`,
			`"transactionFormat":"`+format+`","computeUnitPriceMicroLamports":"1001","input"`, 1)
		done := p.do(body)
		require.Equal(t, first, done.Raw[0])
		require.EqualValues(t, 5000+601, done.Fee)
	}
}

func TestCompile_UsesV1OnlyWhenV0IsTooSmall(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	transfers := slices.Repeat([]string{ix("System", "transfer", `"lamports":1`, "to", p.owner)}, sandbox.MaxInstructions-1)
	memo := func(length int) string {
		return invoke(append(transfers, ix("Memo", "memo", `"memo":"`+strings.Repeat("x", length)+`"`))...)
	}
	require.EqualValues(t, 1, p.do(memo(10)).Raw[0])
	require.EqualValues(t, 0x81, p.do(memo(800)).Raw[0])
}
