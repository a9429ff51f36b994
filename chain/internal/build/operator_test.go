package build_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/internal/fill"
	"paddock/chain/internal/idl"
	"paddock/sandbox"
)

var vault = solana.MustPublicKeyFromBase58("Vau1t11111111111111111111111111111111111112")

func TestBuilder_Plan_OperatorsProgramIsFilledInFromItsIDL(t *testing.T) {
	t.Parallel()
	wallet, config, admin, mint, oracle, referrer := newKey(), newKey(), newKey(), newKey(), newKey(), newKey()
	pool, accounts := pda(vault, "pgold\x02\x01"), memory{}
	accounts.putMint(mint, solana.Token2022ProgramID)
	accounts.put(pool, vault, slices.Concat([]byte{9}, make([]byte, 32), mint[:], []byte{2, 0, 0, 0}, make([]byte, 32), oracle[:]))
	accounts.put(config, vault, slices.Concat([]byte{9}, admin[:]))
	builder := chain.NewBuilder(must(chain.LoadRegistry("testdata/programs")), accounts)
	plan := func(request string) ([]solana.Instruction, error) {
		return builder.Plan(t.Context(), chain.PlanRequest{Action: must(sandbox.ParseAction([]byte(invoke(request)))), Wallet: wallet})
	}
	const args = `"terms":{"name":"gold","side":"short"}`

	_, err := plan(ix("vault", "stake", args))
	require.ErrorContains(t, err, "cannot be worked out: config.")

	built := plainOf(must(plan(ix("vault", "stake", args, "config", config))))
	tokens := ata(wallet, mint, solana.Token2022ProgramID).String() + "*"
	require.Len(t, built, 2)
	require.Equal(t, tokens, built[0].Accounts[1], "the wallet's token account is created first")
	require.Equal(t, plain{Program: vault.String(), Data: []byte("\x01\x04\x00\x00\x00gold\x01\x02\x01\x00"), Accounts: []string{
		wallet.String() + "*!", pool.String(), mint.String(), tokens, solana.Token2022ProgramID.String(),
		config.String(), pda(vault, "", admin).String() + "*", pda(vault, "", pool, wallet).String() + "*",
		vault.String(), pda(vault, "__event_authority").String(), vault.String(), oracle.String(),
	}}, built[1])

	given := ix("vault", "stake", args, "fees.config", config, "fees.vault", admin, "vault", oracle, "referrer", referrer, "userStakeTokenAccount", admin)
	built = plainOf(must(plan(strings.TrimSuffix(given, "}") + `,"remainingAccounts":[{"address":"` + mint.String() + `","writable":true}]}`)))
	require.Len(t, built, 1, "a token account that is not used is not created")
	require.Equal(t, []string{admin.String() + "*", oracle.String() + "*", referrer.String() + "*"}, built[0].Accounts[6:9])
	require.Equal(t, []string{mint.String() + "*"}, built[0].Accounts[11:])
}

func TestProgram_Guide_SpellsOutNestedTypes(t *testing.T) {
	t.Parallel()
	program, _ := must(chain.LoadRegistry("testdata/programs")).ByID(vault)
	guide := program.Guide([]string{"stake"}, func(string) bool { return true }).Instructions[0]
	require.Equal(t, map[string]string{"terms": "{name: string, side: Long | Short}", "index": "u16?", "cap": "option<u64>?"}, guide.Args)
	require.Equal(t, []string{"config"}, guide.Accounts)
	require.Equal(t, sandbox.AccountGuide{Name: "pool", Default: "pda('p', args.terms.name, args.index)"}, guide.AllAccounts[1])
	require.Equal(t, []string{"fees.vault", "vault"}, []string{guide.AllAccounts[6].Name, guide.AllAccounts[7].Name})
}

func TestLoadRegistry_BadFills_NameTheFault(t *testing.T) {
	t.Parallel()
	description := must(idl.Parse(must(os.ReadFile("testdata/programs/vault/idl.json"))))
	own := func(section string) string { return `{"instructions":{"stake":` + section + `}}` }
	for fills, says := range map[string]string{
		`{"acounts":{}}`:                                     "acounts",
		`{"stable":["Poll"]}`:                                "Poll",
		`{"accounts":{"confg":"wallet"}}`:                    "confg",
		`{"accounts":{"config":"pol.admin"}}`:                "pol.admin",
		`{"accounts":{"config":"pda('a'"}}`:                  "not closed",
		`{"accounts":{"config":"pda('a) "}}`:                 "quote",
		`{"accounts":{"config":"derive('a')"}}`:              "no function derive",
		`{"accounts":{"config":"ata(wallet)"}}`:              "3 to 3 arguments",
		`{"accounts":{"config":"pda(u8(256))"}}`:             "fits",
		`{"accounts":{"config":"wallet wallet"}}`:            "left over",
		`{"instructions":{"stake, unstake":{}}}`:             "unstake",
		own(`{"args":{"index":-1}}`):                         "args.index",
		own(`{"args":{"idx":1}}`):                            "idx",
		own(`{"accounts":{"config":"pda(nobody)"}}`):         "nobody",
		own(`{"remaining":[{"name":"extra"}]}`):              "needs a name and an address",
		own(`{"remaining":[{"name":"x","address":"gone"}]}`): "gone",
	} {
		_, err := fill.Compile(vault, description, []byte(fills))
		require.ErrorContains(t, err, says, fills)
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/programs")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "vault", "fills.json"), []byte(`{"stable":["Poll"]}`), 0o600))
	_, err := chain.LoadRegistry(dir)
	require.ErrorContains(t, err, "vault/fills.json: stable")
}

func TestRegistry_Outline_NamesWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	for body, want := range map[string][]string{
		call("pump fun", "SELL", ""): {"Pump.fun.sell"},
		withdraw(`"lamports":1`):     {"System.transfer"},
		invoke(ix("pump", "buyExactSolIn", ""), ix("pump", "moon", ""), ix("Drift", "route", "")): {"Pump.fun.buy_exact_sol_in", "Pump.fun.moon", ".route"},
	} {
		var got []string
		for _, instruction := range registry().Outline(must(sandbox.ParseAction([]byte(body)))).Instructions {
			got = append(got, instruction.ProgramName+"."+instruction.Name)
		}
		require.Equal(t, want, got)
	}
}
