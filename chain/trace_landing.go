package chain

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/fastjson"
)

const maxLandingBytes = 16 << 20

// landingJSON is a getTransaction result, or the JSON-RPC envelope around one.
type landingJSON struct {
	Result *landingJSON `json:"result"`
	Error  *struct {
		Message string `json:"message"`
	} `json:"error"`

	Slot        uint64          `json:"slot"`
	BlockTime   *int64          `json:"blockTime"`
	Version     json.RawMessage `json:"version"`
	Transaction json.RawMessage `json:"transaction"`
	Meta        *struct {
		outcomeJSON
		LogMessages          []string `json:"logMessages"`
		ComputeUnitsConsumed uint64   `json:"computeUnitsConsumed"`
	} `json:"meta"`
}

// transactionJSON is a transaction in the json or the jsonParsed encoding.
type transactionJSON struct {
	Signatures []solana.Signature `json:"signatures"`
	Message    struct {
		Header              *solana.MessageHeader `json:"header"`
		AccountKeys         []accountKeyJSON      `json:"accountKeys"`
		Instructions        []callJSON            `json:"instructions"`
		AddressTableLookups []struct {
			WritableIndexes []uint16 `json:"writableIndexes"`
			ReadonlyIndexes []uint16 `json:"readonlyIndexes"`
		} `json:"addressTableLookups"`
		TransactionConfig *struct {
			PriorityFee uint64 `json:"priorityFee"`
		} `json:"transactionConfig"`
	} `json:"message"`
}

// accountKeyJSON is a bare address, or in jsonParsed an object with flags.
type accountKeyJSON struct {
	Pubkey   *keyJSON `json:"pubkey"`
	Signer   *bool    `json:"signer"`
	Writable *bool    `json:"writable"`
}

func (k *accountKeyJSON) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		k.Pubkey = new(keyJSON)
		return k.Pubkey.UnmarshalJSON(data)
	}
	type plain accountKeyJSON
	return fastjson.Unmarshal(data, (*plain)(k))
}

// ParseTransaction reads a getTransaction result, bare or in its JSON-RPC envelope, in the json, jsonParsed, base64
// or base58 encoding, of a legacy, v0 or v1 transaction. A missing or inconsistent field gives ErrIncomplete.
func ParseTransaction(result []byte) (*Trace, error) {
	landing, err := openLanding(result)
	if err != nil {
		return nil, err
	}
	view, err := landing.view()
	if err != nil {
		return nil, incomplete("%w", err)
	}
	outcome := &landing.Meta.outcomeJSON
	t := &Trace{Slot: landing.Slot, UnitsConsumed: landing.Meta.ComputeUnitsConsumed}
	if landing.BlockTime != nil {
		if t.BlockTime = time.Unix(*landing.BlockTime, 0).UTC(); *landing.BlockTime < 0 || *landing.BlockTime > 1<<36 {
			return nil, incomplete("its blockTime is no date")
		}
	}
	t.readLogs(landing.Meta.LogMessages)
	if err := cmp.Or(t.readErr(outcome), t.readMessage(view, outcome)); err != nil {
		return nil, err
	}
	t.restoreHeights(outcome.InnerInstructions)
	if err := cmp.Or(t.readBalances(outcome), t.readInner(outcome.InnerInstructions), t.checkInnerAgainstLogs(outcome.InnerInstructions)); err != nil {
		return nil, err
	}
	return t, nil
}

func openLanding(result []byte) (*landingJSON, error) {
	if len(result) > maxLandingBytes {
		return nil, fmt.Errorf("not a getTransaction result: it is larger than %d MiB", maxLandingBytes>>20)
	}
	landing := &landingJSON{}
	if err := fastjson.Unmarshal(result, landing); err != nil {
		return nil, incomplete("not a getTransaction result: %w", err)
	}
	switch landing = cmp.Or(landing.Result, landing); {
	case landing.Error != nil:
		return nil, incomplete("it is an error: %.200q", landing.Error.Message)
	case landing.Transaction == nil:
		return nil, incomplete("it holds no transaction")
	case landing.Meta == nil:
		return nil, incomplete("it has no meta")
	}
	switch string(landing.Version) {
	case "", "null", `"legacy"`, "0", "1":
		return landing, nil
	default:
		return nil, fmt.Errorf("transaction version %.20q is not supported", landing.Version)
	}
}

func (l *landingJSON) view() (*messageView, error) {
	if l.Transaction[0] == '{' {
		var tx transactionJSON
		if err := fastjson.Unmarshal(l.Transaction, &tx); err != nil {
			return nil, err
		}
		return tx.view(string(l.Version) == "1")
	}
	var encoded []string
	if fastjson.Unmarshal(l.Transaction, &encoded) != nil || len(encoded) != 2 || (encoded[1] != "base64" && encoded[1] != "base58") {
		return nil, errors.New("its transaction is in none of the encodings json, jsonParsed, base64 and base58")
	}
	decode := base64.StdEncoding.DecodeString
	if encoded[1] == "base58" {
		decode = decodeBase58
	}
	wire, err := decode(encoded[0])
	if err != nil {
		return nil, fmt.Errorf("its transaction: %w", err)
	}
	return viewWire(wire)
}

func (tx *transactionJSON) view(isV1 bool) (*messageView, error) {
	message := &tx.Message
	if len(tx.Signatures) == 0 || message.Instructions == nil {
		return nil, errors.New("its transaction lacks signatures or instructions")
	}
	view := &messageView{signature: tx.Signatures[0], calls: message.Instructions, keys: make([]Key, len(message.AccountKeys))}
	if message.TransactionConfig != nil {
		view.priorityFee = &message.TransactionConfig.PriorityFee
	} else if isV1 {
		view.priorityFee = new(uint64)
	}
	for i, key := range message.AccountKeys {
		flagged := key.Signer != nil && key.Writable != nil
		if key.Pubkey == nil || flagged == (message.Header != nil) {
			return nil, fmt.Errorf("account %d needs an address, and either its own flags or a header", i)
		}
		view.keys[i] = Key{Address: solana.PublicKey(*key.Pubkey), Signer: flagged && *key.Signer, Writable: flagged && *key.Writable}
	}
	if message.Header == nil {
		return view, nil // jsonParsed lists the loaded accounts among the others
	}
	for _, lookup := range message.AddressTableLookups {
		view.loadsWritable += len(lookup.WritableIndexes)
		view.loadsReadonly += len(lookup.ReadonlyIndexes)
	}
	return view, view.applyHeader(*message.Header)
}

// restoreHeights serves landings from before nodes recorded stack heights, when the logs account for every call.
func (t *Trace) restoreHeights(groups []innerJSON) {
	var calls []*callJSON
	for _, group := range groups {
		for i := range group.Instructions {
			if group.Instructions[i].StackHeight != 0 {
				return
			}
			calls = append(calls, &group.Instructions[i])
		}
	}
	if heights := t.loggedHeights(); len(heights) == len(calls) {
		for i, call := range calls {
			call.StackHeight = uint8(min(heights[i], maxStackHeight+1))
		}
	}
}
