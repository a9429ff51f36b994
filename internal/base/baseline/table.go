package baseline

import (
	"slices"
	"strings"
)

// row writes one line of the table. An account's name ends in * when it is writable, then in ! when it signs.
func row(tag []byte, name string, use Use, accounts string, args ...Arg) *Instruction {
	instruction := &Instruction{Name: name, Tag: tag, Args: args, Use: use}
	for account := range strings.FieldsSeq(accounts) {
		instruction.Accounts = append(instruction.Accounts, Account{
			Name:     strings.TrimRight(account, "*!"),
			Writable: strings.Contains(account, "*"),
			Signer:   strings.Contains(account, "!"),
		})
	}
	return instruction
}

func tag(bytes ...byte) []byte { return bytes }

func systemTag(n byte) []byte { return []byte{n, 0, 0, 0} }

var (
	lamports = Arg{"lamports", U64}
	space    = Arg{"space", U64}
	owner    = Arg{"owner", Address}
	base     = Arg{"base", Address}
	seed     = Arg{"seed", Seed}
	amount   = Arg{"amount", U64}
	decimals = Arg{"decimals", U8}

	mintArgs = []Arg{decimals, {"mintAuthority", Address}, {"freezeAuthority", OptionalAddress}}
)

var systemInstructions = []*Instruction{
	row(systemTag(2), Transfer, ByAgent, "from*! to*", lamports),
	row(systemTag(0), CreateAccount, ByProgram, "from*! newAccount*!", lamports, space, owner),
	row(systemTag(1), Assign, ByProgram, "account*!", owner),
	row(systemTag(3), CreateAccountWithSeed, ByProgram, "from*! newAccount*", base, seed, lamports, space, owner),
	row(systemTag(4), AdvanceNonce, Refused, "nonceAccount* recentBlockhashesSysvar nonceAuthority!"),
	row(systemTag(5), WithdrawFromNonce, Refused, "nonceAccount* to* recentBlockhashesSysvar rentSysvar nonceAuthority!", lamports),
	row(systemTag(6), InitializeNonce, Refused, "nonceAccount* recentBlockhashesSysvar rentSysvar", Arg{"nonceAuthority", Address}),
	row(systemTag(7), AuthorizeNonce, Refused, "nonceAccount* nonceAuthority!", Arg{"newAuthorized", Address}),
	row(systemTag(8), Allocate, ByProgram, "account*!", space),
	row(systemTag(9), AllocateWithSeed, Refused, "account* base!", base, seed, space, owner),
	row(systemTag(10), AssignWithSeed, Refused, "account* base!", base, seed, owner),
	row(systemTag(11), TransferWithSeed, ByProgram, "from* fromBase! to*", lamports, Arg{"fromSeed", Seed}, Arg{"fromOwner", Address}),
	row(systemTag(12), UpgradeNonce, Refused, "nonceAccount*"),
	row(systemTag(13), CreateAccountAllowPrefund, ByProgram, "newAccount*! from*!", lamports, space, owner),
}

var tokenInstructions = []*Instruction{
	row(tag(3), Transfer, ByAgent, "source* destination* authority!", amount),
	row(tag(12), TransferChecked, ByAgent, "source* mint destination* authority!", amount, decimals),
	row(tag(9), CloseAccount, ByAgent, "account* destination* owner!"),
	row(tag(17), SyncNative, ByAgent, "account*"),
	row(tag(0), "initializeMint", ByProgram, "mint* rentSysvar", mintArgs...),
	row(tag(1), InitializeAccount, ByProgram, "account* mint owner rentSysvar"),
	row(tag(2), "initializeMultisig", Refused, "multisig* rentSysvar", Arg{"m", U8}),
	row(tag(4), Approve, Refused, "source* delegate owner!", amount),
	row(tag(5), "revoke", Refused, "source* owner!"),
	row(tag(6), SetAuthority, Refused, "account* authority!", Arg{"authorityType", U8}, Arg{"newAuthority", OptionalAddress}),
	row(tag(7), MintTo, ByProgram, "mint* account* mintAuthority!", amount),
	row(tag(8), Burn, ByProgram, "account* mint* authority!", amount),
	row(tag(10), "freezeAccount", Refused, "account* mint freezeAuthority!"),
	row(tag(11), "thawAccount", Refused, "account* mint freezeAuthority!"),
	row(tag(13), ApproveChecked, Refused, "source* mint delegate owner!", amount, decimals),
	row(tag(14), MintToChecked, ByProgram, "mint* account* mintAuthority!", amount, decimals),
	row(tag(15), BurnChecked, ByProgram, "account* mint* authority!", amount, decimals),
	row(tag(16), InitializeAccount2, ByProgram, "account* mint rentSysvar", owner),
	row(tag(18), InitializeAccount3, ByProgram, "account* mint", owner),
	row(tag(19), "initializeMultisig2", Refused, "multisig*", Arg{"m", U8}),
	row(tag(20), "initializeMint2", ByProgram, "mint*", mintArgs...),
	row(tag(21), "getAccountDataSize", ByProgram, "mint"),
	row(tag(22), "initializeImmutableOwner", ByProgram, "account*"),
	row(tag(23), "amountToUiAmount", ByProgram, "mint", amount),
	row(tag(24), "uiAmountToAmount", ByProgram, "mint", Arg{"uiAmount", Text}),
	row(tag(38), WithdrawExcessLamports, ByProgram, "source* destination* authority!"),
	row(tag(45), UnwrapLamports, ByProgram, "source* destination* authority!", Arg{"amount", OptionalU64}),
	row(tag(batchTag), Batch, ByProgram, ""),
}

var token2022Instructions = slices.Concat(tokenInstructions, []*Instruction{
	row(tag(26, 1), TransferCheckedWithFee, ByProgram, "source* mint destination* authority!", amount, decimals, Arg{"fee", U64}),
	row(tag(26, 4), HarvestWithheldTokensToMint, ByProgram, "mint*"),
	row(tag(25), "initializeMintCloseAuthority", Refused, "mint*", Arg{"closeAuthority", OptionalAddress}),
	row(tag(26), "transferFeeExtension", Refused, ""),
	row(tag(27), "confidentialTransferExtension", Refused, ""),
	row(tag(28), "defaultAccountStateExtension", Refused, ""),
	row(tag(29), "reallocate", Refused, "account* payer*! systemProgram owner!"),
	row(tag(30), MemoTransferExtension, Refused, "account* owner!"),
	row(tag(31), "createNativeMint", Refused, "payer*! nativeMint* systemProgram"),
	row(tag(32), "initializeNonTransferableMint", Refused, "mint*"),
	row(tag(33), "interestBearingMintExtension", Refused, ""),
	row(tag(34), CpiGuardExtension, Refused, "account* owner!"),
	row(tag(35), "initializePermanentDelegate", Refused, "mint*", Arg{"delegate", Address}),
	row(tag(36), "transferHookExtension", Refused, ""),
	row(tag(37), "confidentialTransferFeeExtension", Refused, ""),
	row(tag(39), "metadataPointerExtension", Refused, ""),
	row(tag(40), "groupPointerExtension", Refused, ""),
	row(tag(41), "groupMemberPointerExtension", Refused, ""),
	row(tag(42), "confidentialMintBurnExtension", Refused, ""),
	row(tag(43), "scaledUiAmountExtension", Refused, ""),
	row(tag(44), "pausableExtension", Refused, ""),
	row(tag(46), "permissionedBurnExtension", Refused, ""),
})

const createAssociatedAccounts = "payer*! account* owner mint systemProgram tokenProgram"

var associatedTokenInstructions = []*Instruction{
	row(tag(0), Create, ByAgent, createAssociatedAccounts),
	row(tag(1), CreateIdempotent, ByAgent, createAssociatedAccounts),
	row(tag(2), RecoverNested, Refused, "nested* nestedMint destination* ownerAccount ownerMint wallet*! tokenProgram"),
}

var memoInstructions = []*Instruction{row(nil, "memo", ByAgent, "", Arg{"memo", Text})}

var computeBudgetInstructions = []*Instruction{
	row(tag(1), "requestHeapFrame", ByBuilder, "", Arg{"bytes", U32}),
	row(tag(2), "setComputeUnitLimit", ByBuilder, "", Arg{"units", U32}),
	row(tag(3), "setComputeUnitPrice", ByBuilder, "", Arg{"microLamports", U64}),
	row(tag(4), "setLoadedAccountsDataSizeLimit", ByBuilder, "", Arg{"bytes", U32}),
}
