package localnet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/fastjson"
	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/render"
)

// JSON-RPC's error codes and the validator's.
const (
	codeParse              = -32700
	codeInvalidRequest     = -32600
	codeNoMethod           = -32601
	codeInvalidParams      = -32602
	codeInternal           = -32603
	codeCleanedUp          = -32001
	codePreflight          = -32002
	codeBlockNotAvailable  = -32004
	codeUnhealthy          = -32005
	codeSlotSkipped        = -32007
	codeNoHistory          = -32011
	codeUnsupportedVersion = -32015
	codeMinContextSlot     = -32016
	codeUnknownCursor      = -32020
)

type rpcError struct {
	code    int
	message string
	// data is JSON, or empty.
	data string
}

func (e *rpcError) Error() string { return e.message }

func failure(code int, format string, args ...any) *rpcError {
	return &rpcError{code: code, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *rpcError {
	return failure(codeInvalidParams, format, args...)
}

func unreadable(body []byte) *rpcError {
	if json.Valid(body) {
		return failure(codeInvalidRequest, "Invalid request")
	}
	return failure(codeParse, "Parse error")
}

type envelope struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params"`
}

// options holds the fields of every method's configuration object.
type options struct {
	Commitment     string        `json:"commitment"`
	Encoding       string        `json:"encoding"`
	MinContextSlot uint64        `json:"minContextSlot"`
	DataSlice      *render.Slice `json:"dataSlice"`
	Filters        []filter      `json:"filters"`
	WithContext    bool          `json:"withContext"`

	SkipPreflight             bool   `json:"skipPreflight"`
	PreflightCommitment       string `json:"preflightCommitment"`
	SigVerify                 bool   `json:"sigVerify"`
	ReplaceRecentBlockhash    bool   `json:"replaceRecentBlockhash"`
	InnerInstructions         bool   `json:"innerInstructions"`
	InnerInstructionsEncoding string `json:"innerInstructionsEncoding"`
	Accounts                  *struct {
		Addresses []solana.PublicKey `json:"addresses"`
		Encoding  string             `json:"encoding"`
	} `json:"accounts"`

	SearchTransactionHistory       bool              `json:"searchTransactionHistory"`
	MaxSupportedTransactionVersion *int              `json:"maxSupportedTransactionVersion"`
	Limit                          *int              `json:"limit"`
	Before                         *solana.Signature `json:"before"`
	Until                          *solana.Signature `json:"until"`
}

// request is a call being answered.
type request struct {
	chain  *Chain
	faults *Faults
	sends  Delivery
	params []json.RawMessage
	options
	out *render.JSON

	// newest and final are the blocks that the node has reached; at is the one that the commitment asks for.
	newest, final, at ledger.Block
}

type method struct {
	// optionsAt is the position of the configuration object among the parameters.
	optionsAt int
	answer    func(*request) error
}

// read is a method that sees one state of the ledger from start to end.
func read(optionsAt int, answer func(*request) error) method {
	return method{optionsAt, func(r *request) error {
		r.chain.mu.RLock()
		defer r.chain.mu.RUnlock()
		if err := r.locate(r.Commitment); err != nil {
			return err
		}
		return answer(r)
	}}
}

var methods = map[string]method{
	"simulateTransaction": {1, (*request).simulateTransaction},
	"sendTransaction":     {1, (*request).sendTransaction},
	"requestAirdrop":      {2, (*request).requestAirdrop},

	"getSignatureStatuses":    {1, (*request).getSignatureStatuses},
	"getTransaction":          read(1, (*request).getTransaction),
	"getSignaturesForAddress": read(1, (*request).getSignaturesForAddress),

	"getBalance":              read(1, (*request).getBalance),
	"getAccountInfo":          read(1, (*request).getAccountInfo),
	"getMultipleAccounts":     read(1, (*request).getMultipleAccounts),
	"getProgramAccounts":      read(1, (*request).getProgramAccounts),
	"getTokenAccountsByOwner": read(2, (*request).getTokenAccountsByOwner),
	"getTokenAccountBalance":  read(1, (*request).getTokenAccountBalance),
	"getTokenSupply":          read(1, (*request).getTokenSupply),

	"getLatestBlockhash":                read(0, (*request).getLatestBlockhash),
	"isBlockhashValid":                  read(1, (*request).isBlockhashValid),
	"getEpochInfo":                      read(0, (*request).getEpochInfo),
	"getSlot":                           read(0, (*request).getSlot),
	"getSlotLeader":                     read(0, (*request).getSlotLeader),
	"getBlockHeight":                    read(0, (*request).getBlockHeight),
	"getBlockTime":                      read(1, (*request).getBlockTime),
	"getFirstAvailableBlock":            read(0, (*request).getFirstAvailableBlock),
	"minimumLedgerSlot":                 read(0, (*request).getFirstAvailableBlock),
	"getGenesisHash":                    read(0, (*request).getGenesisHash),
	"getMinimumBalanceForRentExemption": read(1, (*request).getMinimumBalanceForRentExemption),
	"getRecentPrioritizationFees":       read(1, (*request).getRecentPrioritizationFees),
	"getFeeForMessage":                  read(1, (*request).getFeeForMessage),
	"getHealth":                         {0, (*request).getHealth},
	"getVersion":                        {0, (*request).getVersion},
}

// call writes the reply to one call, unless a hook gives one that acts on HTTP.
func (e *Endpoint) call(ctx context.Context, in *envelope, out *render.JSON) *Reply {
	if in.Version != "2.0" || in.Method == "" {
		writeError(out, in.ID, failure(codeInvalidRequest, "Invalid request"))
		return nil
	}
	hooks, call := e.count(in.Method), &Call{Context: ctx, Method: in.Method, Params: in.Params}
	start, resultStart := len(*out), len(*out.S(`{"jsonrpc":"2.0","result":`))
	var err error
	reply := runHooks(hooks, false, call)
	if reply == nil || reply.sends != nil {
		r := &request{chain: e.chain, faults: e.faults.Load(), params: in.Params, out: out}
		if r.sends = r.faults.Sends; reply != nil {
			r.sends = *reply.sends
		}
		if err = r.run(in.Method); err == nil && len(hooks) > 0 {
			call.Result = append(call.Result, (*out)[resultStart:]...)
		}
		reply = runHooks(hooks, true, call)
	}
	switch {
	case reply.actsOnHTTP():
		return reply
	case reply != nil && reply.err != nil:
		err = reply.err
	case reply != nil && reply.result != "":
		*out, err = append((*out)[:resultStart], reply.result...), nil
	}
	if err != nil {
		*out = (*out)[:start]
		writeError(out, in.ID, err)
	} else {
		writeID(out, in.ID)
	}
	return nil
}

func (r *request) run(name string) error {
	m, ok := methods[name]
	if !ok {
		return failure(codeNoMethod, "Method not found")
	}
	if err := r.readOptions(m.optionsAt); err != nil {
		return err
	}
	return m.answer(r)
}

func writeID(out *render.JSON, id json.RawMessage) {
	out.S(`,"id":`).S(cmp.Or(string(id), "null")).S("}")
}

func writeError(out *render.JSON, id json.RawMessage, err error) {
	known, ok := errors.AsType[*rpcError](err)
	switch {
	case errors.Is(err, render.ErrTooLongForBase58):
		known = failure(codeInvalidRequest, "%v", err)
	case !ok:
		known = failure(codeInternal, "%v", err)
	}
	out.S(`{"jsonrpc":"2.0","error":{"code":`).I(known.code).S(`,"message":`).Text([]byte(known.message))
	if known.data != "" {
		out.S(`,"data":`).S(known.data)
	}
	writeID(out.S("}"), id)
}

func (r *request) readOptions(position int) error {
	if position >= len(r.params) || string(r.params[position]) == "null" {
		return nil
	}
	// getTransaction once took its encoding alone, and still does.
	if r.params[position][0] == '"' {
		return r.param(position, &r.Encoding)
	}
	return r.param(position, &r.options)
}

func (r *request) param(position int, into any) error {
	if position >= len(r.params) || string(r.params[position]) == "null" {
		return invalid("`params` should have at least %d argument(s)", position+1)
	}
	if err := fastjson.Unmarshal(r.params[position], into); err != nil {
		return invalid("Invalid params: %v", err)
	}
	return nil
}

// locate finds the blocks that the node has reached. The caller holds mu or turn.
func (r *request) locate(commitment string) error {
	l, lag := r.chain.ledger, uint64(min(max(r.faults.Lag, 0), MaxFinality))
	r.newest, r.final = l.AtHeight(l.Tip().Height-lag), l.AtHeight(r.chain.finalHeight-lag)
	switch commitment {
	case "processed", "confirmed":
		r.at = r.newest
	case "finalized", "":
		r.at = r.final
	default:
		return invalid("Invalid params: unknown variant `%s`, expected one of `processed`, `confirmed`, `finalized`", commitment)
	}
	if r.at.Slot < r.MinContextSlot {
		return &rpcError{codeMinContextSlot, "Minimum context slot has not been reached", fmt.Sprintf(`{"contextSlot":%d}`, r.at.Slot)}
	}
	return nil
}

func (r *request) account(key solana.PublicKey) *Account {
	return r.chain.ledger.AccountAt(key, r.at.Slot)
}

// value opens a result that has a context. The caller writes the value and the closing brace.
func (r *request) value() *render.JSON {
	return r.out.S(`{"context":{"apiVersion":"` + validatorVersion + `","slot":`).U(r.at.Slot).S(`},"value":`)
}
