package render

import (
	"encoding/json"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

// Transaction appends a transaction in one of getTransaction's encodings.
func (j *JSON) Transaction(tx *wire.Transaction, encoding string) *JSON {
	switch encoding {
	case "base64":
		return j.Base64(tx.Raw)
	case "base58":
		return j.S("[").Base58(tx.Raw).S(`,"base58"]`)
	}
	parsed := encoding == "jsonParsed"
	List(j.S(`{"signatures":`), tx.Signatures, func(_ int, signature solana.Signature) { j.Signature(signature) })
	j.S(`,"message":{"accountKeys":`)
	if parsed {
		j.describedKeys(tx)
	} else {
		j.Keys(tx.Keys[:tx.StaticKeys]).S(`,"header":{"numRequiredSignatures":`).I(tx.Signers)
		j.S(`,"numReadonlySignedAccounts":`).I(tx.ReadonlySigners).S(`,"numReadonlyUnsignedAccounts":`).I(tx.ReadonlyOthers).S("}")
	}
	j.S(`,"recentBlockhash":`).Key(tx.Blockhash).S(`,"instructions":`).instructions(tx.Instructions, tx.Keys, parsed)
	switch tx.Version {
	case 0:
		List(j.S(`,"addressTableLookups":`), tx.Lookups, func(_ int, lookup wire.Lookup) {
			j.S(`{"accountKey":`).Key(lookup.Table).S(`,"writableIndexes":`).positions(lookup.Writable)
			j.S(`,"readonlyIndexes":`).positions(lookup.Readonly).S("}")
		})
	case 1:
		config, _ := json.Marshal(tx.Config) // four optional numbers always encode
		j.S(`,"transactionConfig":`).S(string(config))
	}
	return j.S("}}")
}

func (j *JSON) describedKeys(tx *wire.Transaction) {
	List(j, tx.Keys, func(i int, key solana.PublicKey) {
		source := "transaction"
		if i >= tx.StaticKeys {
			source = "lookupTable"
		}
		j.S(`{"pubkey":`).Key(key).S(`,"signer":`).Bool(i < tx.Signers).S(`,"writable":`).Bool(tx.IsWritable(i))
		j.S(`,"source":"`).S(source).S(`"}`)
	})
}

func (j *JSON) instructions(list []wire.Instruction, keys []solana.PublicKey, parsed bool) *JSON {
	return List(j, list, func(_ int, in wire.Instruction) {
		if parsed {
			j.parsedInstruction(in, keys)
		} else {
			j.S(`{"programIdIndex":`).I(in.Program).S(`,"accounts":`).positions(in.Accounts).S(`,"data":`).Base58(in.Data)
		}
		j.S(`,"stackHeight":`).I(in.StackHeight).S("}")
	})
}

// InnerInstructions appends the calls beneath each top-level instruction that made any.
func (j *JSON) InnerInstructions(receipt *wire.Receipt, parsed bool) *JSON {
	j.S("[")
	separator := ""
	for index, calls := range receipt.Outcome.Inner {
		if len(calls) > 0 {
			j.S(separator).S(`{"index":`).I(index).S(`,"instructions":`).instructions(calls, receipt.Tx.Keys, parsed).S("}")
			separator = ","
		}
	}
	return j.S("]")
}

// Balances appends the four balance fields, each behind a comma.
func (j *JSON) Balances(receipt *wire.Receipt) *JSON {
	lamports := func(_ int, amount uint64) { j.U(amount) }
	token := func(_ int, t wire.TokenBalance) {
		j.S(`{"accountIndex":`).I(t.Index).S(`,"mint":`).Key(t.Mint).S(`,"owner":`).Key(t.Owner).S(`,"programId":`).Key(t.Program)
		start := len(*j)
		j.S(`,"uiTokenAmount":`).TokenAmount(t.Amount, t.Decimals).S("}")
		if t.Amount == 0 { // here, and only here, the validator shows nothing as null
			*j = (*j)[:start]
			j.S(`,"uiTokenAmount":{"amount":"0","decimals":`).I(int(t.Decimals)).S(`,"uiAmount":null,"uiAmountString":"0"}}`)
		}
	}
	List(j.S(`,"preBalances":`), receipt.Pre.Lamports, lamports)
	List(j.S(`,"postBalances":`), receipt.Post.Lamports, lamports)
	List(j.S(`,"preTokenBalances":`), receipt.Pre.Tokens, token)
	return List(j.S(`,"postTokenBalances":`), receipt.Post.Tokens, token)
}

// Logs appends log lines.
func (j *JSON) Logs(lines [][]byte) *JSON {
	return List(j, lines, func(_ int, line []byte) { j.Text(line) })
}

// LoadedAddresses appends the keys that came from lookup tables.
func (j *JSON) LoadedAddresses(tx *wire.Transaction) *JSON {
	writable, readonly := tx.Loaded()
	return j.S(`{"writable":`).Keys(writable).S(`,"readonly":`).Keys(readonly).S("}")
}

// ReturnData appends an outcome's Returned.
func (j *JSON) ReturnData(returned []byte) *JSON {
	if len(returned) == 0 {
		return j.S("null")
	}
	return j.S(`{"programId":`).Key([32]byte(returned)).S(`,"data":`).Base64(returned[32:]).S("}")
}

// Status appends the fields `err` and `status`.
func (j *JSON) Status(failure wire.Failure) *JSON {
	if failure == "" {
		return j.S(`"err":null,"status":{"Ok":null}`)
	}
	err := failure.JSON()
	return j.S(`"err":`).S(err).S(`,"status":{"Err":`).S(err).S("}")
}

// Meta appends a landed transaction's `meta`.
func (j *JSON) Meta(receipt *wire.Receipt, costUnits int, parsed bool) *JSON {
	outcome := &receipt.Outcome
	j.S("{").Status(outcome.Err).S(`,"fee":`).U(outcome.Fee).Balances(receipt)
	j.S(`,"innerInstructions":`).InnerInstructions(receipt, parsed).S(`,"logMessages":`).Logs(outcome.Logs)
	if !parsed {
		j.S(`,"loadedAddresses":`).LoadedAddresses(receipt.Tx)
	}
	if len(outcome.Returned) > 0 {
		j.S(`,"returnData":`).ReturnData(outcome.Returned)
	}
	return j.S(`,"rewards":[],"computeUnitsConsumed":`).U(outcome.Units).S(`,"costUnits":`).I(costUnits).S("}")
}
