package chain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
)

// The baseline programs' errors, in the order of their codes.
var (
	systemErrors = strings.Fields(`AccountAlreadyInUse ResultWithNegativeLamports InvalidProgramId InvalidAccountDataLength
		MaxSeedLengthExceeded AddressWithSeedMismatch NonceNoRecentBlockhashes NonceBlockhashNotExpired NonceUnexpectedBlockhashValue`)
	tokenErrors = strings.Fields(`NotRentExempt InsufficientFunds InvalidMint MintMismatch OwnerMismatch FixedSupply
		AlreadyInUse InvalidNumberOfProvidedSigners InvalidNumberOfRequiredSigners UninitializedState NativeNotSupported
		NonNativeHasBalance InvalidInstruction InvalidState Overflow AuthorityTypeNotSupported MintCannotFreeze
		AccountFrozen MintDecimalsMismatch NonNativeNotSupported`)
	token2022Errors = slices.Concat(tokenErrors, strings.Fields(`
		ExtensionTypeMismatch ExtensionBaseMismatch ExtensionAlreadyInitialized ConfidentialTransferAccountHasBalance
		ConfidentialTransferAccountNotApproved ConfidentialTransferDepositsAndTransfersDisabled
		ConfidentialTransferElGamalPubkeyMismatch ConfidentialTransferBalanceMismatch MintHasSupply NoAuthorityExists
		TransferFeeExceedsMaximum MintRequiredForTransfer FeeMismatch FeeParametersMismatch ImmutableOwner
		AccountHasWithheldTransferFees NoMemo NonTransferable NonTransferableNeedsImmutableOwnership
		MaximumPendingBalanceCreditCounterExceeded MaximumDepositAmountExceeded CpiGuardSettingsLocked CpiGuardTransferBlocked
		CpiGuardBurnBlocked CpiGuardCloseAccountBlocked CpiGuardApproveBlocked CpiGuardSetAuthorityBlocked CpiGuardOwnerChangeBlocked
		ExtensionNotFound NonConfidentialTransfersDisabled ConfidentialTransferFeeAccountHasWithheldFee InvalidExtensionCombination
		InvalidLengthForAlloc AccountDecryption ProofGeneration InvalidProofInstructionOffset HarvestToMintDisabled
		SplitProofContextStateAccountsNotSupported NotEnoughProofContextStateAccounts MalformedCiphertext CiphertextArithmeticFailed
		PedersenCommitmentMismatch RangeProofLengthMismatch IllegalBitLength FeeCalculation IllegalMintBurnConversion InvalidScale
		MintPaused PendingBalanceNonZero`))
	baselineErrors = map[solana.PublicKey][]string{
		baseline.System: systemErrors, baseline.Token: tokenErrors, baseline.Token2022: token2022Errors,
		baseline.AssociatedToken: {"InvalidOwner"},
	}
)

// anchorErrors are those of the framework's own that a caller can cause.
var anchorErrors = map[uint32]string{
	100: "InstructionMissing", 101: "InstructionFallbackNotFound", 102: "InstructionDidNotDeserialize",
	2000: "ConstraintMut", 2001: "ConstraintHasOne", 2002: "ConstraintSigner", 2003: "ConstraintRaw",
	2004: "ConstraintOwner", 2006: "ConstraintSeeds", 2009: "ConstraintAssociated", 2012: "ConstraintAddress",
	2014: "ConstraintTokenMint", 2015: "ConstraintTokenOwner",
	3001: "AccountDiscriminatorNotFound", 3002: "AccountDiscriminatorMismatch", 3003: "AccountDidNotDeserialize",
	3005: "AccountNotEnoughKeys", 3006: "AccountNotMutable", 3007: "AccountOwnedByWrongProgram",
	3008: "InvalidProgramId", 3010: "AccountNotSigner", 3011: "AccountNotSystemOwned", 3012: "AccountNotInitialized",
	3014: "AccountNotAssociatedTokenAccount",
}

// ErrorText says why a transaction failed, like "instruction 2 (Pump.fun) failed: TooMuchSolRequired (6002)".
// Instructions count from 0, as the runtime counts them. It is empty for a transaction that did not fail.
func (r *Registry) ErrorText(t *Trace) string {
	if t.Err == nil {
		return ""
	}
	var failure struct {
		InstructionError         []json.RawMessage
		InsufficientFundsForRent *struct {
			AccountIndex uint8 `json:"account_index"`
		}
	}
	_ = json.Unmarshal(t.Err, &failure) // any other shape is shown as it is
	if rent := failure.InsufficientFundsForRent; rent != nil && int(rent.AccountIndex) < len(t.Keys) {
		return fmt.Sprintf("InsufficientFundsForRent: %s would be left below the rent-exempt minimum", t.Keys[rent.AccountIndex].Address)
	}
	var index uint8
	if len(failure.InstructionError) != 2 || json.Unmarshal(failure.InstructionError[0], &index) != nil || int(index) >= len(t.Calls) {
		return plainError(t.Err)
	}
	called := t.Calls[index].Program
	culprit, where := called, ""
	if first, ok := t.firstToFail(); ok && first != called {
		culprit, where = first, " in "+r.nameOrID(first)
	}
	return fmt.Sprintf("instruction %d (%s) failed%s: %s", index, r.nameOrID(called), where, r.cause(culprit, failure.InstructionError[1]))
}

// firstToFail gives the innermost program that failed. Its callers fail with its code, which their IDLs would misname.
func (t *Trace) firstToFail() (solana.PublicKey, bool) {
	for _, line := range t.Logs {
		if read := readRuntimeLine(line); read.failed {
			program, err := solana.PublicKeyFromBase58(read.program)
			return program, err == nil
		}
	}
	return solana.PublicKey{}, false
}

func (r *Registry) nameOrID(program solana.PublicKey) string {
	return cmp.Or(r.decoderOf(program).name, program.String())
}

func (r *Registry) cause(program solana.PublicKey, raw json.RawMessage) string {
	var custom struct{ Custom *uint32 }
	if json.Unmarshal(raw, &custom) != nil || custom.Custom == nil {
		return plainError(raw)
	}
	code, name := *custom.Custom, ""
	if known := r.decoderOf(program).idl; known != nil {
		name = cmp.Or(known.Errors[code], anchorErrors[code])
	} else if names := baselineErrors[program]; int(code) < len(names) {
		name = names[code]
	}
	if name == "" {
		return fmt.Sprintf("custom error %d", code)
	}
	return fmt.Sprintf("%s (%d)", name, code)
}

func plainError(raw json.RawMessage) string {
	text := string(raw)
	_ = json.Unmarshal(raw, &text) // only a string has quotes to lose
	return idl.Storable(fmt.Sprintf("%.200s", text))
}
