package parsed

// These map a name in the baseline table, alone or after its instruction's, to the key that nodes use for it.
var (
	systemKeys = map[string]string{
		"from": "source", "to": "destination",
		"fromBase": "sourceBase", "fromSeed": "sourceSeed", "fromOwner": "sourceOwner",
	}
	tokenKeys = map[string]string{
		"amount": "tokenAmount.amount", "decimals": "tokenAmount.decimals", "fee": "feeAmount.amount",
		"setAuthority.account":                        "mint",
		"initializeMintCloseAuthority.closeAuthority": "newAuthority",
	}
	associatedTokenKeys = map[string]string{
		"payer": "source", "owner": "wallet", "nested": "nestedSource", "ownerAccount": "nestedOwner",
	}
)

// toggles are the extension instructions that a token account's owner can give.
var toggles = map[string]struct {
	row    string
	subTag byte
}{
	"enableRequiredMemoTransfers":  {"memoTransferExtension", 0},
	"disableRequiredMemoTransfers": {"memoTransferExtension", 1},
	"enableCpiGuard":               {"cpiGuardExtension", 0},
	"disableCpiGuard":              {"cpiGuardExtension", 1},
}

// authorityTypes and extensionTypes are in the order of their numbers.
var (
	authorityTypes = []string{
		"mintTokens", "freezeAccount", "accountOwner", "closeAccount", "transferFeeConfig", "withheldWithdraw",
		"closeMint", "interestRate", "permanentDelegate", "confidentialTransferMint", "transferHookProgramId",
		"confidentialTransferFeeConfig", "metadataPointer", "groupPointer", "groupMemberPointer", "scaledUiAmount",
		"pause", "permissionedBurn",
	}
	extensionTypes = []string{
		"uninitialized", "transferFeeConfig", "transferFeeAmount", "mintCloseAuthority", "confidentialTransferMint",
		"confidentialTransferAccount", "defaultAccountState", "immutableOwner", "memoTransfer", "nonTransferable",
		"interestBearingConfig", "cpiGuard", "permanentDelegate", "nonTransferableAccount", "transferHook",
		"transferHookAccount", "confidentialTransferFeeConfig", "confidentialTransferFeeAmount", "metadataPointer",
		"tokenMetadata", "groupPointer", "tokenGroup", "groupMemberPointer", "tokenGroupMember",
		"confidentialMintBurn", "scaledUiAmount", "pausable", "pausableAccount", "permissionedBurn",
	}
)
