package render

import "strings"

const (
	systemCreateAllowPrefund = 13
	tokenSetAuthority        = 6
	tokenBatch               = 255
)

// shown describes an instruction by its account names; "_" hides an account, and "a|b" is b for a multisig.
func shown(name, accounts string, fields ...field) form {
	accounts, multisig, _ := strings.Cut(accounts, "|")
	return form{name, strings.Split(strings.ReplaceAll(accounts, "_", ""), " "), multisig, fields}
}

var (
	lamports, space, owner = number("lamports"), number("space"), address("owner")

	systemForms = map[int]form{
		0:  shown("createAccount", "source newAccount", lamports, space, owner),
		1:  shown("assign", "account", owner),
		2:  shown("transfer", "source destination", lamports),
		3:  shown("createAccountWithSeed", "source newAccount", address("base"), seed("seed"), lamports, space, owner),
		4:  shown("advanceNonce", "nonceAccount recentBlockhashesSysvar nonceAuthority"),
		5:  shown("withdrawFromNonce", "nonceAccount destination recentBlockhashesSysvar rentSysvar nonceAuthority", lamports),
		6:  shown("initializeNonce", "nonceAccount recentBlockhashesSysvar rentSysvar", address("nonceAuthority")),
		7:  shown("authorizeNonce", "nonceAccount nonceAuthority", address("newAuthorized")),
		8:  shown("allocate", "account", space),
		9:  shown("allocateWithSeed", "account _", address("base"), seed("seed"), space, owner),
		10: shown("assignWithSeed", "account _", address("base"), seed("seed"), owner),
		11: shown("transferWithSeed", "source sourceBase destination", lamports, seed("sourceSeed"), address("sourceOwner")),
		12: shown("upgradeNonce", "nonceAccount"),
		13: shown("createAccountAllowPrefund", "newAccount source", lamports, space, owner),
	}
	createUnfunded = shown("createAccountAllowPrefund", "newAccount", noLamports, space, owner)

	mintFields = []field{small("decimals"), address("mintAuthority"), optional(address("freezeAuthority"), "")}
	newHolder  = []field{authorityType, optional(address("newAuthority"), `,"newAuthority":null`)}

	tokenForms = map[int]form{
		0:  shown("initializeMint", "mint rentSysvar", mintFields...),
		1:  shown("initializeAccount", "account mint owner rentSysvar"),
		3:  shown("transfer", "source destination authority|multisigAuthority", amount),
		4:  shown("approve", "source delegate owner|multisigOwner", amount),
		5:  shown("revoke", "source owner|multisigOwner"),
		6:  shown("setAuthority", "mint authority|multisigAuthority", newHolder...),
		7:  shown("mintTo", "mint account mintAuthority|multisigMintAuthority", amount),
		8:  shown("burn", "account mint authority|multisigAuthority", amount),
		9:  shown("closeAccount", "account destination owner|multisigOwner"),
		10: shown("freezeAccount", "account mint freezeAuthority|multisigFreezeAuthority"),
		11: shown("thawAccount", "account mint freezeAuthority|multisigFreezeAuthority"),
		12: shown("transferChecked", "source mint destination authority|multisigAuthority", checkedAmount),
		13: shown("approveChecked", "source mint delegate owner|multisigOwner", checkedAmount),
		14: shown("mintToChecked", "mint account mintAuthority|multisigMintAuthority", checkedAmount),
		15: shown("burnChecked", "account mint authority|multisigAuthority", checkedAmount),
		16: shown("initializeAccount2", "account mint rentSysvar", owner),
		17: shown("syncNative", "account"),
		18: shown("initializeAccount3", "account mint", owner),
		20: shown("initializeMint2", "mint", mintFields...),
		21: shown("getAccountDataSize", "mint", extensionTypes),
		22: shown("initializeImmutableOwner", "account"),
		23: shown("amountToUiAmount", "mint", amount),
		38: shown("withdrawExcessLamports", "source destination authority|multisigAuthority"),
		45: shown("unwrapLamports", "source destination authority|multisigAuthority", optional(amount, "")),
	}
	setAccountAuthority = shown("setAuthority", "account authority|multisigAuthority", newHolder...)
	authorityTypes      = []string{"mintTokens", "freezeAccount", "accountOwner", "closeAccount"}

	associatedForms = map[int]form{
		0: shown("create", "source account wallet mint systemProgram tokenProgram"),
		1: shown("createIdempotent", "source account wallet mint systemProgram tokenProgram"),
		2: shown("recoverNested", "nestedSource nestedMint destination nestedOwner ownerMint wallet tokenProgram"),
	}
)

func systemForm(tag, accounts int) form {
	if tag == systemCreateAllowPrefund && accounts == 1 {
		return createUnfunded
	}
	return systemForms[tag]
}

func tokenForm(tag int, data []byte) form {
	const firstAccountAuthority = 2
	if tag == tokenSetAuthority && len(data) > 1 && data[1] >= firstAccountAuthority {
		return setAccountAuthority
	}
	return tokenForms[tag]
}
