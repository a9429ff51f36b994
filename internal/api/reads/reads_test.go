package reads_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/api/reads"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var stack = teststack.Shared(teststack.Options{Pump: true})

const (
	pump     = `{"programId":"6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P","enabled":true}`
	pumpSwap = `{"programId":"pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA","enabled":true}`
	kamino   = `{"programId":"KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD","enabled":true}`
	disabled = `{"programId":"pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA","enabled":false}`
)

func rules(programs string, allowlist ...solana.PublicKey) string {
	return fmt.Sprintf(`{"version":3,"programs":[%s],"transferAllowlist":%s}`, programs, must(json.Marshal(append([]solana.PublicKey{}, allowlist...))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func requireRefusal(t *testing.T, err error, code sandbox.Code, says string) {
	t.Helper()
	var refusal *sandbox.Refusal
	require.ErrorAs(t, err, &refusal, says)
	require.Equal(t, code, refusal.Code, refusal.Message)
	require.Contains(t, refusal.Message+refusal.Hint, says)
}

func curveOf(mint solana.PublicKey) (solana.PublicKey, uint8) {
	address, bump, _ := solana.FindProgramAddress([][]byte{[]byte("bonding-curve"), mint[:]}, localnet.PumpProgram)
	return address, bump
}

func TestReader_Account_ReachesTheScopeAndNothingElse(t *testing.T) {
	t.Parallel()
	local, ctx := stack(t).Chain, teststack.Context(t)
	friend, stranger := solana.NewWallet().PublicKey(), solana.NewWallet().PublicKey()
	box := stack(t).NewSandbox(t, rules(pump+","+disabled, friend), teststack.SOL)
	coin, token := must(local.CreateCoin(localnet.CoinOptions{Token2022: true})), must(local.CreateMint(localnet.MintOptions{}))
	require.NoError(t, local.Graduate(coin))
	must(local.Airdrop(stranger, teststack.SOL))
	own, theirs := must(local.MintTo(token, box.Wallet, 7)), must(local.MintTo(token, stranger, 7))
	curve, _ := curveOf(coin)

	read := func(address solana.PublicKey) *sandbox.AccountView { return must(box.Account(ctx, address.String())) }
	require.Equal(t, true, read(curve).Fields["complete"])
	require.Equal(t, "Pump.fun BondingCurve", read(curve).ProgramName+" "+read(curve).Type)
	require.Equal(t, []any{"metadataPointer", "tokenMetadata"}, read(coin).Fields["extensions"])
	require.Equal(t, "7", read(own).Fields["amount"])
	require.EqualValues(t, teststack.SOL, read(box.Wallet).Lamports)
	require.True(t, read(box.Owner.Address).Exists)
	require.False(t, read(friend).Exists)
	require.NotZero(t, read(friend).AsOfSlot)

	for _, outside := range []solana.PublicKey{stranger, theirs, localnet.Pool(coin), solana.NewWallet().PublicKey(), solana.SysVarClockPubkey} {
		_, err := box.Account(ctx, outside.String())
		requireRefusal(t, err, sandbox.CodeReadOutOfScope, outside.String())
	}
	_, err := box.Account(ctx, "nonsense")
	requireRefusal(t, err, sandbox.CodeRequestInvalid, "nonsense")

	list := must(box.Reads(ctx))
	require.Equal(t, []string{box.Wallet.String(), box.Owner.Address.String(), friend.String()}, list.Addresses)
	require.Len(t, list.Programs, 1)
	require.True(t, slices.ContainsFunc(list.Programs[0].AccountTypes, func(kind sandbox.AccountType) bool {
		return kind.Name == "BondingCurve" && slices.Contains(kind.Filters, "creator")
	}))
}

func TestReader_Find_PagesThroughTheMatches(t *testing.T) {
	t.Parallel()
	local, ctx := stack(t).Chain, teststack.Context(t)
	box, creator := stack(t).NewSandbox(t, rules(pump), 0), solana.NewWallet().PublicKey()
	var want, got []string
	for i := range 6 {
		mint := must(local.CreateCoin(localnet.CoinOptions{Token2022: true, Creator: creator, Cashback: i == 0}))
		if curve, _ := curveOf(mint); i > 0 {
			want = append(want, curve.String())
		}
	}
	query := sandbox.AccountQuery{Program: "pump.fun", Type: "bonding curve", Limit: 2, Where: map[string]string{"creator": creator.String(), "is_cashback_coin": "false"}}
	for pages := 1; ; pages++ {
		page := must(box.FindAccounts(ctx, query))
		for _, item := range page.Items {
			got = append(got, item.Address)
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			require.Equal(t, 3, pages)
			break
		}
	}
	require.ElementsMatch(t, want, got)

	for _, program := range []string{"PumpSwap", "Token", "System", creator.String()} {
		_, err := box.FindAccounts(ctx, sandbox.AccountQuery{Program: program, Type: "Pool"})
		requireRefusal(t, err, sandbox.CodeReadOutOfScope, program)
	}
	for says, query := range map[string]sandbox.AccountQuery{
		"BondingCurve":   {Type: "Curve"},
		"realTokenRes":   {Type: "BondingCurve", Where: map[string]string{"price": "1"}},
		"base58 address": {Type: "BondingCurve", Where: map[string]string{"creator": "me"}},
		"cursor":         {Type: "BondingCurve", Cursor: "next"},
	} {
		query.Program = "Pump.fun"
		_, err := box.FindAccounts(ctx, query)
		requireRefusal(t, err, sandbox.CodeRequestInvalid, says)
	}
}

func TestReader_Find_ReplyTooLarge_AsksForANarrowerSearch(t *testing.T) {
	t.Parallel()
	node := must(rpc.New(rpc.Config{URLs: []string{stack(t).Chain.URL()}, MaxReplyBytes: 500}))
	defer node.Close()
	scope := reads.Scope{Rules: must(sandbox.ParseRules([]byte(rules(pump))))}
	_, err := reads.New(stack(t).Registry, node).Find(teststack.Context(t), scope, sandbox.AccountQuery{Program: "Pump.fun", Type: "Global"})
	requireRefusal(t, err, sandbox.CodeRequestInvalid, "few accounts share")
}

func TestReader_Derive_ByMintSeedsOrName(t *testing.T) {
	t.Parallel()
	local, ctx := stack(t).Chain, teststack.Context(t)
	box := stack(t).NewSandbox(t, rules(pump+","+pumpSwap), 0)
	mint := must(local.CreateCoin(localnet.CoinOptions{Token2022: true}))
	curve, bump := curveOf(mint)
	tokensOf := func(holder solana.PublicKey) solana.PublicKey {
		address, _, _ := solana.FindAssociatedTokenAddressWithProgram(holder, mint, solana.Token2022ProgramID)
		return address
	}
	creatorVault, _, _ := solana.FindProgramAddress([][]byte{[]byte("creator-vault"), local.Faucet().Bytes()}, localnet.PumpProgram)
	numbered, _, _ := solana.FindProgramAddress([][]byte{{1, 2}, {0xff}, {0xab}}, localnet.PumpProgram)
	byMint := map[string]string{"mint": mint.String()}
	seeds := func(pairs ...string) (list []sandbox.Seed) {
		for pair := range slices.Chunk(pairs, 2) {
			list = append(list, sandbox.Seed{Type: pair[0], Value: pair[1]})
		}
		return list
	}
	for want, request := range map[solana.PublicKey]sandbox.DeriveRequest{
		tokensOf(box.Wallet): {Mint: mint.String()},
		tokensOf(curve):      {Mint: mint.String(), Owner: curve.String()},
		numbered:             {Program: "pump", Seeds: seeds("u16", "513", "i8", "-1", "hex", "0xAB")},
		creatorVault:         {Program: "pump", Account: "creator_vault", Accounts: byMint},
		localnet.Pool(mint):  {Program: "PumpSwap", Instruction: "sell", Account: "pool", Accounts: byMint},
	} {
		require.Equal(t, want.String(), must(box.Derive(ctx, request)).Address)
	}
	require.Equal(t, &sandbox.Derived{Address: curve.String(), Bump: &bump},
		must(box.Derive(ctx, sandbox.DeriveRequest{Program: "pump", Seeds: seeds("string", "bonding-curve", "address", mint.String())})))

	_, err := box.Derive(ctx, sandbox.DeriveRequest{Program: "Kamino", Seeds: seeds("string", "lma")})
	requireRefusal(t, err, sandbox.CodeReadOutOfScope, "Kamino")
	_, err = box.Derive(ctx, sandbox.DeriveRequest{Program: "pump", Account: "bondingCurve"})
	requireRefusal(t, err, sandbox.CodeIntentInvalid, "worked out: mint")
	for says, request := range map[string]sandbox.DeriveRequest{
		"uses none":        {},
		"mixes":            {Program: "pump", Mint: mint.String()},
		"not a token mint": {Mint: curve.String()},
		"no account":       {Program: "pump", Account: "treasure"},
		"fits":             {Program: "pump", Seeds: seeds("u8", "256")},
		"longer than 32":   {Program: "pump", Seeds: seeds("string", mint.String())},
		"no such type":     {Program: "pump", Seeds: seeds("f32", "1")},
	} {
		_, err := box.Derive(ctx, request)
		requireRefusal(t, err, sandbox.CodeRequestInvalid, says)
	}
}

func TestRegistry_View_MainnetsReserve_LeavesOutPadding(t *testing.T) {
	t.Parallel()
	address, account, err := localnet.ReadAccountFile(filepath.Join(testenv.Corpus(t), "accounts", "kamino_reserve_usdc.json"))
	require.NoError(t, err)
	view := must(chain.LoadRegistry("")).View(&chain.Account{Address: address, Owner: account.Owner, Data: account.Data})
	require.Equal(t, "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v", view.Fields["liquidity"].(map[string]any)["mintPubkey"])
	require.Less(t, len(must(json.Marshal(view))), 6000)
}
