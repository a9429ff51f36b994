package build_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/internal/fill"
	"paddock/chain/internal/idl"
	"paddock/internal/testkit/testenv"
)

var errNotInTrace = errors.New("a transaction does not show this")

// traceChain answers what a landed transaction shows: the program of each mint that it moved.
type traceChain struct{ *chain.Trace }

func (traceChain) Exists(solana.PublicKey) (bool, error) { return false, errNotInTrace }

func (traceChain) Record(string, solana.PublicKey) (fill.Record, error) {
	return fill.Record{}, errNotInTrace
}

func (c traceChain) ProgramOf(_ string, mint solana.PublicKey) (solana.PublicKey, error) {
	for _, balance := range c.TokensAfter {
		if balance.Mint == mint && !balance.Program.IsZero() {
			return balance.Program, nil
		}
	}
	return solana.PublicKey{}, errNotInTrace
}

func (traceChain) Derive(program solana.PublicKey, seeds ...[]byte) (solana.PublicKey, error) {
	address, _, err := solana.FindProgramAddress(seeds, program)
	return address, err
}

type described struct {
	idl     *idl.IDL
	recipes *fill.Recipes
}

// With no fills.json, each account that seeds or conventions give must be the one that mainnet's callers passed.
func TestRecipe_One_AgreesWithMainnetsTransactions(t *testing.T) {
	t.Parallel()
	programs := map[solana.PublicKey]described{}
	for _, name := range []string{"pump", "pump_amm", "raydium_cpmm", "meteora_dlmm"} {
		parsed := must(idl.Parse(must(os.ReadFile(filepath.Join(testenv.Corpus(t), "idls", name+".json")))))
		programs[parsed.Address] = described{parsed, must(fill.Compile(parsed.Address, parsed, nil))}
	}
	checked := 0
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Corpus(t), "transactions", "*.json"))) {
		if strings.HasSuffix(path, ".expected.json") {
			continue
		}
		trace := must(chain.ParseTransaction(must(os.ReadFile(path))))
		for calls := trace.Calls; len(calls) > 0 && trace.Err == nil; calls = append(calls[1:], calls[0].Inner...) {
			if program, ok := programs[calls[0].Program]; ok {
				checked += program.checkCall(t, filepath.Base(path), trace, calls[0])
			}
		}
	}
	require.Greater(t, checked, 100)
	t.Log(checked, "accounts agree")
}

func (d described) checkCall(t *testing.T, file string, trace *chain.Trace, call *chain.Call) (checked int) {
	instruction, ok := d.idl.MatchInstruction(call.Data)
	if !ok || len(call.Accounts) < len(instruction.Accounts) {
		return 0 // An event, or an older layout.
	}
	recipe := d.recipes.For(instruction)
	for position, slot := range recipe.Slots() {
		// A caller chooses its signer and its token accounts.
		if slot.Rule == "wallet" || strings.Contains(slot.Rule, "wallet,") || strings.HasPrefix(slot.Rule, "tokenAccount") {
			continue
		}
		given := map[int]solana.PublicKey{}
		for i := range instruction.Accounts {
			given[i] = call.Accounts[i]
		}
		delete(given, position)
		if address, err := recipe.One(traceChain{trace}, fill.Request{Given: given}, position); err == nil {
			assert.Equal(t, call.Accounts[position].String(), address.String(), "%s: %s.%s = %s", file, instruction.Name, slot.Name, slot.Rule)
			checked++
		}
	}
	return checked
}
