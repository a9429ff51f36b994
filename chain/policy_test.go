package chain_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
)

const referralIDL = `{"address": "PiggyBank1111111111111111111111111111111111", "metadata": {"name": "bank", "spec": "0.1.0"}, "instructions": [
	{"name": "deposit", "discriminator": [1], "accounts": [{"name": "saver"}, {"name": "bank"}],
	 "args": [{"name": "note", "type": "string"}, {"name": "lamports", "type": "u64"}, {"name": "referrer", "type": {"option": "pubkey"}}]}]}`

func loadPolicy(t *testing.T, policy string) (*chain.Registry, error) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bank"), 0o750))
	for name, text := range map[string]string{"bank/idl.json": referralIDL, "bank/policy.json": policy, "README.md": "Our programs."} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return chain.LoadRegistry(dir)
}

func TestLoadRegistry_Policy_ReadsArgumentsAtAnyOffset(t *testing.T) {
	t.Parallel()
	registry, err := loadPolicy(t, "\ufeff"+`{"name": "Bank", "instructions": {"Deposit": {`+"\r\n"+
		`"beneficiaries": ["args.referrer"], "spends": [{"mint": "SOL", "max": "lamports"}]}}}`)
	require.NoError(t, err)
	program, _ := registry.Lookup("bank")
	deposit, referrer := program.Policy().Instruction("deposit"), solana.PublicKey{9}
	data := []byte{1, 2, 0, 0, 0, 'h', 'i', 7, 0, 0, 0, 0, 0, 0, 0}

	most, _ := deposit.Spends[0].Max(data)
	require.EqualValues(t, 7, most)
	found, ok := deposit.Beneficiaries[0].Resolve(nil, append(append(data, 1), referrer[:]...))
	require.True(t, ok)
	require.Equal(t, referrer, found)
	found, ok = deposit.Beneficiaries[0].Resolve(nil, append(data, 0))
	require.True(t, ok && found.IsZero())
	_, ok = deposit.Beneficiaries[0].Resolve(nil, append(data, 1, 9))
	require.False(t, ok)
}

func TestLoadRegistry_FaultyPolicy_NamesFileAndCause(t *testing.T) {
	t.Parallel()
	deposit := func(keys string) string { return `{"name": "Bank", "instructions": {"deposit": {` + keys + `}}}` }
	for policy, cause := range map[string]string{
		`{}`:                   "name",
		`{"name": "pump fun"}`: "already that of",
		`{"name": "Bank", "programId": "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA"}`:                               "already that of Token",
		`{"name": "Bank", "safe": ["deposit"]}`:                                                                      "safe",
		`{"name": "Bank", "instructions": {"steal": {}}}`:                                                            "instructions.steal",
		`{"name": "Bank", "helpers": [{"name": "Token", "instructions": []}]}`:                                       "baseline",
		`{"name": "Bank", "exits": [{"name": "Pump.fun", "instructions": ["buy"]}]}`:                                 "cannot be part of an exit",
		`{"name": "Bank", "positions": [{"account": "Jar", "ownerField": "a", "label": "jar"}]}`:                     "positions[0]",
		`{"name": "Bank", "addresses": {"a": {"seeds": ["@a"]}}, "instructions": {"deposit": {"protocol": ["@a"]}}}`: "derived from itself",
		deposit(`"beneficiary": ["saver"]`):                                                                          "beneficiary",
		deposit(`"protocol": ["vault"]`):                                                                             `no account "vault"`,
		deposit(`"beneficiaries": ["args.lamports"]`):                                                                "not an address argument",
		deposit(`"spends": [{"mint": "SOL", "max": "note"}]`):                                                        "not an unsigned argument",
		deposit(`"market": "bank"`):                                                                                  "markets",
		deposit(`"buys": "bank"`):                                                                                    "needs beneficiaries",
		deposit(`"like": "deposit"`):                                                                                 "like",
	} {
		_, err := loadPolicy(t, policy)
		require.ErrorContains(t, err, "bank/policy.json: ", policy)
		require.ErrorContains(t, err, cause, policy)
	}
	_, err := chain.LoadRegistry(filepath.Join(t.TempDir(), "missing"))
	require.ErrorContains(t, err, "missing")
}
