package holdings_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
)

// loadDump puts a mainnet account on the chain.
func (w *world) loadDump(name string) (solana.PublicKey, *localnet.Account) {
	address, account, err := localnet.ReadAccountFile(filepath.Join(testenv.Corpus(w.TB), "accounts", name+".json"))
	require.NoError(w, err)
	if address.IsZero() {
		address = newAddress() // its source gives none
	}
	require.NoError(w, w.chain.SetAccount(address, account))
	return address, account
}

func TestService_Read_KaminoObligation(t *testing.T) {
	w := newWorld(t)
	address, obligation := w.loadDump("kamino_obligation_usdc")
	reserve, _ := w.loadDump("kamino_reserve_usdc")
	b, service := w.sandboxAt(solana.PublicKey(obligation.Data[64:96])), w.service(alwaysAged)
	w.landed(obligation.Owner, b.id)

	positions := w.read(service, b).Positions
	require.Len(t, positions, 1)
	require.Equal(t, []string{obligation.Owner.String(), address.String(), "Kamino Lending obligation", ""},
		[]string{positions[0].Program, positions[0].Account, positions[0].Label, positions[0].Raw})
	// Worked out apart from this code, from the fields that the makers' SDK decodes.
	require.Equal(t, map[string]any{
		"market": "7u3HeHxYDLhnCoErrtycNokbQYbWGzLs6JSDqGAv5PfF", "borrows": []any{},
		"deposits": []any{map[string]any{
			"reserve": reserve.String(), "mint": "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v",
			"amount": "189566819142", "decimals": "6", "collateralAmount": "163105714338",
		}},
	}, positions[0].Decoded)

	withRaw, err := service.Read(t.Context(), b.id, true)
	require.NoError(t, err)
	require.Equal(t, base64.StdEncoding.EncodeToString(obligation.Data), withRaw.Positions[0].Raw)

	w.node.Before("getProgramAccounts", localnet.Always(localnet.Error(-32601, "Method not found")))
	w.fund(b, sol)
	refused := w.read(service, b)
	require.EqualValues(t, sol, refused.Sol)
	require.Equal(t, positions, refused.Positions)
	require.Len(t, refused.Warnings, 1)
	require.Contains(t, refused.Warnings[0], "Kamino Lending")

	require.NoError(t, w.chain.SetAccount(address, &localnet.Account{Lamports: 1_000_000, Owner: solana.SystemProgramID}))
	require.Empty(t, w.read(service, b).Positions, "a closed position goes, with no search")
}

// retiredPositionIDL describes the start of the first kind of Meteora position, which today's IDL no longer has.
const retiredPositionIDL = `{"address": "LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo", "instructions": [], "accounts": [
	{"name": "Position", "type": {"kind": "struct", "fields": [
		{"name": "lb_pair", "type": "pubkey"}, {"name": "owner", "type": "pubkey"},
		{"name": "liquidity_shares", "type": {"array": ["u64", 70]}}, {"name": "rewards_and_fees", "type": {"array": ["u128", 420]}},
		{"name": "lower_bin_id", "type": "i32"}, {"name": "upper_bin_id", "type": "i32"}]}}]}`

func TestService_Read_PositionThatAPolicyNames(t *testing.T) {
	w := newWorld(t)
	address, position := w.loadDump("meteora_dlmm_position")
	folder := filepath.Join(t.TempDir(), "meteora")
	require.NoError(t, os.Mkdir(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "idl.json"), []byte(retiredPositionIDL), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "policy.json"),
		[]byte(`{"name": "Meteora DLMM", "positions": [{"account": "Position", "ownerField": "owner", "label": "Liquidity"}]}`), 0o600))
	var err error
	w.registry, err = chain.LoadRegistry(filepath.Dir(folder))
	require.NoError(t, err)

	holder, other := w.sandboxAt(solana.PublicKey(position.Data[40:72])), w.sandbox(sol)
	w.exec(`INSERT INTO rule_revisions SELECT id, 1, $1, '', '' FROM sandboxes`, `{"programs":[{"programId":"`+position.Owner.String()+`"}]}`)
	w.exec(`UPDATE sandboxes SET rules_revision = 1`)

	positions := w.read(w.service(neverAged), holder).Positions
	require.Len(t, positions, 1)
	require.Equal(t, []string{address.String(), "Liquidity"}, []string{positions[0].Account, positions[0].Label})
	require.Equal(t, holder.wallet.String(), positions[0].Decoded["owner"])
	require.Len(t, positions[0].Decoded["liquidityShares"], 70)
	require.Equal(t, []any{"-2999", "-2931"}, []any{positions[0].Decoded["lowerBinId"], positions[0].Decoded["upperBinId"]})
	require.Empty(t, w.read(w.service(neverAged), other).Positions)
}
