package parsed_test

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain/internal/parsed"
	"paddock/internal/base/baseline"
)

// In these tables a capital letter stands for the address whose first byte it is.
var letter = regexp.MustCompile(`\b[A-Z]\b`)

func raw(t *testing.T, program solana.PublicKey, kind, info string) (accounts, data string, ok bool) {
	t.Helper()
	info = letter.ReplaceAllStringFunc(info, func(name string) string { return `"` + solana.PublicKey{name[0]}.String() + `"` })
	var instruction parsed.Instruction
	require.NoError(t, json.Unmarshal([]byte(`{"type": "`+kind+`", "info": {`+info+`}}`), &instruction))
	keys, bytes, ok := instruction.Raw(program)
	for _, key := range keys {
		accounts += string(key[:1])
	}
	return accounts, hex.EncodeToString(bytes), ok
}

func TestInstruction_Raw_EveryForm(t *testing.T) {
	t.Parallel()
	const one, two, seed = " 0100000000000000 ", " 0200000000000000 ", " 0100000000000000 73 "
	const checked = `"tokenAmount": {"amount": "1", "decimals": 6, "uiAmount": 1e-6}`
	const seeded = `"base": B, "seed": "s", "owner": O`
	for program, cases := range map[solana.PublicKey][][4]string{
		baseline.System: {
			{"transfer", `"source": A, "destination": B, "lamports": 18446744073709551615`, "AB", "02000000 ffffffffffffffff"},
			{"transferWithSeed", `"source": A, "sourceBase": B, "destination": C, "lamports": 1, "sourceSeed": "s", "sourceOwner": O`, "ABC", "0b000000" + one + seed + "O"},
			{"createAccount", `"source": A, "newAccount": N, "lamports": 1, "space": 2, "owner": O`, "AN", "00000000" + one + two + "O"},
			{"createAccountWithSeed", `"source": A, "newAccount": N, "lamports": 1, "space": 2, ` + seeded, "ANB", "03000000 B" + seed + one + two + "O"},
			{"createAccountAllowPrefund", `"source": A, "newAccount": N, "lamports": 1, "space": 2, "owner": O`, "NA", "0d000000" + one + two + "O"},
			{"createAccountAllowPrefund", `"newAccount": N, "space": 2, "owner": O`, "N", "0d000000 0000000000000000" + two + "O"},
			{"assign", `"account": A, "owner": O`, "A", "01000000 O"},
			{"allocate", `"account": A, "space": 2`, "A", "08000000" + two},
			{"allocateWithSeed", `"account": A, "space": 2, ` + seeded, "AB", "09000000 B" + seed + two + "O"},
			{"assignWithSeed", `"account": A, ` + seeded, "AB", "0a000000 B" + seed + "O"},
			{"advanceNonce", `"nonceAccount": N, "recentBlockhashesSysvar": R, "nonceAuthority": A`, "NRA", "04000000"},
			{"withdrawFromNonce", `"nonceAccount": N, "destination": D, "recentBlockhashesSysvar": R, "rentSysvar": S, "nonceAuthority": A, "lamports": 1`, "NDRSA", "05000000" + one},
			{"initializeNonce", `"nonceAccount": N, "recentBlockhashesSysvar": R, "rentSysvar": S, "nonceAuthority": A`, "NRS", "06000000 A"},
			{"authorizeNonce", `"nonceAccount": N, "nonceAuthority": A, "newAuthorized": B`, "NA", "07000000 B"},
			{"upgradeNonce", `"nonceAccount": N`, "N", "0c000000"},
		},
		baseline.Token: {
			{"transfer", `"source": S, "destination": D, "authority": A, "amount": "1"`, "SDA", "03" + one},
			{"transfer", `"source": S, "destination": D, "multisigAuthority": A, "signers": [X, Y], "amount": "1"`, "SDAXY", "03" + one},
			{"transferChecked", `"source": S, "mint": M, "destination": D, "authority": A, ` + checked, "SMDA", "0c" + one + "06"},
			{"approve", `"source": S, "delegate": D, "multisigOwner": O, "signers": [X], "amount": "1"`, "SDOX", "04" + one},
			{"approveChecked", `"source": S, "mint": M, "delegate": D, "owner": O, ` + checked, "SMDO", "0d" + one + "06"},
			{"revoke", `"source": S, "owner": O`, "SO", "05"},
			{"setAuthority", `"account": S, "authority": A, "authorityType": "closeAccount", "newAuthority": N`, "SA", "06 03 01 N"},
			{"setAuthority", `"mint": M, "authority": A, "authorityType": "mintTokens", "newAuthority": null`, "MA", "06 00 00"},
			{"closeAccount", `"account": S, "destination": D, "owner": O`, "SDO", "09"},
			{"burn", `"account": S, "mint": M, "authority": A, "amount": "1"`, "SMA", "08" + one},
			{"burnChecked", `"account": S, "mint": M, "authority": A, ` + checked, "SMA", "0f" + one + "06"},
			{"mintTo", `"mint": M, "account": S, "multisigMintAuthority": A, "signers": [X], "amount": "1"`, "MSAX", "07" + one},
			{"freezeAccount", `"account": S, "mint": M, "freezeAuthority": A`, "SMA", "0a"},
			{"initializeAccount", `"account": S, "mint": M, "owner": O, "rentSysvar": R`, "SMOR", "01"},
			{"initializeAccount2", `"account": S, "mint": M, "owner": O, "rentSysvar": R`, "SMR", "10 O"},
			{"initializeAccount3", `"account": S, "mint": M, "owner": O`, "SM", "12 O"},
			{"initializeMint2", `"mint": M, "decimals": 6, "mintAuthority": A`, "M", "14 06 A 00"},
			{"initializeMultisig2", `"multisig": M, "signers": [X, Y], "m": 2`, "MXY", "13 02"},
			{"getAccountDataSize", `"mint": M, "extensionTypes": ["immutableOwner"]`, "M", "15 0700"},
			{"withdrawExcessLamports", `"source": S, "destination": D, "authority": A`, "SDA", "26"},
			{"unwrapLamports", `"source": S, "destination": D, "authority": A`, "SDA", "2d 00"},
			{"unwrapLamports", `"source": S, "destination": D, "authority": A, "amount": "1"`, "SDA", "2d 01" + one},
			{
				"batch", `"instructions": [{"type": "syncNative", "info": {"account": S}}, {"type": "revoke", "info": {"source": T, "owner": O}}]`,
				"STO", "ff 01 01 11 02 01 05",
			},
		},
		baseline.Token2022: {
			{"transferCheckedWithFee", `"source": S, "mint": M, "destination": D, "authority": A, "feeAmount": {"amount": "2"}, ` + checked, "SMDA", "1a01" + one + "06" + two},
			{"harvestWithheldTokensToMint", `"mint": M, "sourceAccounts": [S, T]`, "MST", "1a04"},
			{"disableCpiGuard", `"account": S, "owner": O`, "SO", "22 01"},
			{"reallocate", `"account": S, "payer": P, "systemProgram": Y, "owner": O, "extensionTypes": ["memoTransfer"]`, "SPYO", "1d 0800"},
		},
		baseline.AssociatedToken: {
			{"createIdempotent", `"source": P, "account": A, "wallet": W, "mint": M, "systemProgram": S, "tokenProgram": T`, "PAWMST", "01"},
			{"recoverNested", `"nestedSource": A, "nestedMint": B, "destination": C, "nestedOwner": D, "ownerMint": E, "wallet": W, "tokenProgram": T`, "ABCDEWT", "02"},
		},
	} {
		for _, c := range cases {
			want := letter.ReplaceAllStringFunc(c[3], func(name string) string { return hex.EncodeToString(solana.PublicKey{name[0]}.Bytes()) })
			accounts, data, ok := raw(t, program, c[0], c[1])
			require.True(t, ok, c[0])
			require.Equal(t, []string{c[2], strings.ReplaceAll(want, " ", "")}, []string{accounts, data}, c[0])
		}
	}
}

func TestInstruction_Raw_FailsOnDoubt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		program    solana.PublicKey
		kind, info string
	}{
		{baseline.System, "transfer", `"source": A, "destination": B`},
		{baseline.System, "transfer", `"source": A, "destination": B, "lamports": 1e3`},
		{baseline.System, "transfer", `"source": A, "destination": null, "lamports": 1`},
		{baseline.System, "createAccountAllowPrefund", `"source": A, "newAccount": N, "space": 2, "owner": O`},
		{baseline.Token, "transferChecked", `"source": S, "mint": M, "destination": D, "authority": A, "tokenAmount": {"uiAmount": 1}`},
		{baseline.Token, "setAuthority", `"account": S, "authority": A, "authorityType": "somethingNew", "newAuthority": N`},
		{baseline.Token, "batch", `"instructions": [{"type": "syncNative", "info": {"account": S}}, {"type": "somethingNew", "info": {}}]`},
		{baseline.Token, "batch", `"instructions": [{"type": "batch", "info": {"instructions": [{"type": "syncNative", "info": {"account": S}}]}}]`},
		{baseline.Token, "batch", ``},
		{baseline.Token, "transferCheckedWithFee", ``},
		{baseline.Token2022, "confidentialTransferExtension", ``},
		{baseline.Token2022, "initializeMetadataPointer", `"mint": M`},
		{solana.StakeProgramID, "withdraw", `"stakeAccount": S`},
	} {
		_, _, ok := raw(t, c.program, c.kind, c.info)
		require.False(t, ok, "%s %s", c.kind, c.info)
	}
}
