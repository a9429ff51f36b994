package baseline

// The instructions of System that code tells apart. The token programs have a Transfer too.
const (
	Transfer                  = "transfer"
	CreateAccount             = "createAccount"
	Assign                    = "assign"
	CreateAccountWithSeed     = "createAccountWithSeed"
	AdvanceNonce              = "advanceNonce"
	WithdrawFromNonce         = "withdrawFromNonce"
	InitializeNonce           = "initializeNonce"
	AuthorizeNonce            = "authorizeNonce"
	Allocate                  = "allocate"
	AllocateWithSeed          = "allocateWithSeed"
	AssignWithSeed            = "assignWithSeed"
	TransferWithSeed          = "transferWithSeed"
	UpgradeNonce              = "upgradeNonce"
	CreateAccountAllowPrefund = "createAccountAllowPrefund"
)

// The instructions of Token and Token-2022 that code tells apart.
const (
	TransferChecked             = "transferChecked"
	TransferCheckedWithFee      = "transferCheckedWithFee"
	CloseAccount                = "closeAccount"
	SyncNative                  = "syncNative"
	InitializeAccount           = "initializeAccount"
	InitializeAccount2          = "initializeAccount2"
	InitializeAccount3          = "initializeAccount3"
	Approve                     = "approve"
	ApproveChecked              = "approveChecked"
	SetAuthority                = "setAuthority"
	MintTo                      = "mintTo"
	MintToChecked               = "mintToChecked"
	Burn                        = "burn"
	BurnChecked                 = "burnChecked"
	WithdrawExcessLamports      = "withdrawExcessLamports"
	UnwrapLamports              = "unwrapLamports"
	Batch                       = "batch"
	HarvestWithheldTokensToMint = "harvestWithheldTokensToMint"
	MemoTransferExtension       = "memoTransferExtension"
	CpiGuardExtension           = "cpiGuardExtension"
)

// The instructions of Associated Token.
const (
	Create           = "create"
	CreateIdempotent = "createIdempotent"
	RecoverNested    = "recoverNested"
)
