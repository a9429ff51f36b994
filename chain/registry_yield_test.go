package chain_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/jupiter"
	"paddock/sandbox"
)

const (
	raydiumID = "675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8"
	orcaID    = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"
)

func TestLoadRegistry_FolderThatCollidesWithALaterVenue_Wins(t *testing.T) {
	t.Parallel()
	const needsRaydium = "jupiter is off, because it needs the built-in Raydium AMM"
	for keys, reasons := range map[string][]string{
		`"aliases": ["Orca Whirlpools"]`:                                            nil,
		`"helpers": [{"name": "Raydium", "instructions": ["swapBaseIn"]}]`:          nil,
		`"programId": "` + jupiter.ID.String() + `"`:                                {"has the program id of Jupiter"},
		`"aliases": ["jupiter"]`:                                                    {`has the name "jupiter"`},
		`"programId": "` + orcaID + `"`:                                             {`has no "swap"`},
		`"programId": "` + raydiumID + `"`:                                          {needsRaydium, "has the program id of Raydium AMM"},
		`"aliases": ["raydium_amm"]`:                                                {needsRaydium, `has the name "raydium_amm"`},
		`"aliases": ["Raydium"]`:                                                    {needsRaydium, `has the name "Raydium"`},
		`"helpers": [{"programId": "` + raydiumID + `", "instructions": ["swap"]}]`: {needsRaydium, "as a helper with no folder"},
	} {
		registry, err := loadPolicy(t, `{"name": "Bank", "instructions": {"deposit": {}}, `+keys+`}`)
		require.NoError(t, err, keys)
		require.Len(t, registry.SwitchedOff(), len(reasons), keys)
		for i, reason := range reasons {
			require.Contains(t, registry.SwitchedOff()[i], reason)
		}
		archived, err := chain.LoadArchive(registry.Archive())
		require.NoError(t, err, keys)
		require.Equal(t, registry.Archive(), archived.Archive(), keys)
		require.Len(t, archived.Programs(), len(registry.Programs()), keys)
		for _, program := range registry.Programs() {
			if again, _ := archived.ByID(program.ID); !program.Baseline {
				require.Equal(t, program.Name == "Bank", again.Policy().Added, keys)
				require.Equal(t, program.Policy().Helpers, again.Policy().Helpers, keys)
			}
		}
	}
}

func TestLoadRegistry_HelperWithNoFolder_KeepsItsDiscriminator(t *testing.T) {
	t.Parallel()
	registry, err := loadPolicy(t, `{"name": "Bank", "helpers": [{"programId": "`+raydiumID+`", "instructions": ["swap_base_in"]}]}`)
	require.NoError(t, err)
	bank, _ := registry.Lookup("Bank")
	hash := sha256.Sum256([]byte("global:swap_base_in"))
	require.Equal(t, hash[:8], bank.Policy().Helpers[0].Instructions[0].Discriminator)
}

func TestBuilder_Plan_AnOperatorsJupiterCanBeInvoked(t *testing.T) {
	t.Parallel()
	registry, err := loadPolicy(t, fmt.Sprintf(`{"name": "Jupiter", "programId": %q, "instructions": {"deposit": {}}}`, jupiter.ID))
	require.NoError(t, err)
	action, err := sandbox.ParseAction(fmt.Appendf(nil, `{"action": "invoke", "args": {"instructions": [{"program": "Jupiter", "instruction": "deposit",
		"accounts": {"saver": %[1]q, "bank": %[1]q}, "args": {"note": "", "lamports": "1", "referrer": null}}]}}`, orcaID))
	require.NoError(t, err)
	planned, err := chain.NewBuilder(registry, nil).Plan(t.Context(), chain.PlanRequest{Action: action, Wallet: solana.PublicKey{1}})
	require.NoError(t, err)
	require.Equal(t, jupiter.ID, planned[0].ProgramID())
}
