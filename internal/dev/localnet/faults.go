package localnet

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/fastjson"
	"paddock/internal/dev/localnet/internal/wire"
)

// Delivery is what becomes of a transaction that sendTransaction accepts.
type Delivery int

const (
	// Deliver puts it in the next block.
	Deliver Delivery = iota
	// Drop loses it.
	Drop
	// Hold keeps it until Chain.Release, or until it expires.
	Hold
	// LastValidBlock keeps it for the very last block that can take it: lastValidBlockHeight + 1.
	LastValidBlock
)

// Faults are the lasting ways in which an endpoint misbehaves. The zero value is a healthy node. For a fault at one
// call, see Endpoint.Before and Endpoint.After.
type Faults struct {
	// Down cuts every connection, WebSockets included, with no reply.
	Down bool
	// Latency is added to each HTTP request, on top of the Config's.
	Latency time.Duration
	// Sends is the fate of accepted transactions.
	Sends Delivery
	// Lag shows the chain as it was that many blocks ago, up to MaxFinality: slots, blockhashes, accounts and history.
	Lag int
	// NullStatuses and NullTransactions hide all landed transactions from getSignatureStatuses and getTransaction.
	NullStatuses, NullTransactions bool
	// Unreadable lists transactions for which getTransaction returns a result that cannot be decoded.
	Unreadable []solana.Signature
	// PrunedBefore is the first slot that the node still has, in its history and in its status cache.
	PrunedBefore uint64
	// NoHistory refuses every search of history with -32011.
	NoHistory bool
	// SilentSlots keeps WebSockets open and sends no notification.
	SilentSlots bool
	// OmitFromSimulation lists result fields to leave out, such as "fee" or "innerInstructions".
	OmitFromSimulation []string
	// ParsedInnerOnly ignores innerInstructionsEncoding, as validators before 4.5 do.
	ParsedInnerOnly bool
	// PriorityFees are the recent blocks' prices in micro-lamports, repeated as needed. Without them, all are zero.
	PriorityFees []uint64
}

// SetFaults replaces the endpoint's faults. Hooks stay.
func (e *Endpoint) SetFaults(faults Faults) {
	e.faults.Store(&faults)
	if faults.Down {
		e.CutWebSockets()
	}
}

// Faults returns the endpoint's faults.
func (e *Endpoint) Faults() Faults { return *e.faults.Load() }

// Call is one JSON-RPC call, as a hook sees it.
type Call struct {
	// Context ends when the client gives up or the chain closes. A hook that blocks must watch it.
	Context context.Context
	Method  string
	Params  []json.RawMessage
	// Result is the real result, in an After hook; nil if the call failed.
	Result json.RawMessage
}

func (c *Call) transaction() *wire.Transaction {
	if c.Method != "sendTransaction" && c.Method != "simulateTransaction" {
		return nil
	}
	r := request{params: c.Params}
	if r.readOptions(1) != nil {
		return nil
	}
	tx, _ := r.transaction()
	return tx
}

// Signature is that of the transaction that a call sends or reads, or zero.
func (c *Call) Signature() (signature solana.Signature) {
	if tx := c.transaction(); tx != nil {
		return tx.Signatures[0]
	}
	if len(c.Params) > 0 && fastjson.Unmarshal(c.Params[0], &signature) == nil {
		return signature
	}
	return solana.Signature{}
}

// Names reports whether a call sends or simulates a transaction with that address among its static keys. It lets a
// test that shares a chain keep a fault to its own wallet.
func (c *Call) Names(address solana.PublicKey) bool {
	tx := c.transaction()
	return tx != nil && slices.Contains(tx.Keys, address)
}

// Hook sees a call and may block. It returns nil to let the call go on, or the reply to give instead.
type Hook func(*Call) *Reply

type hook struct {
	after  bool
	method string
	run    Hook
}

// Before runs a hook before each call of a method, or of any if method is empty. A reply keeps the call from running.
func (e *Endpoint) Before(method string, run Hook) (remove func()) {
	return e.addHook(&hook{method: method, run: run})
}

// After runs a hook once a call has had its effect. After("sendTransaction", Always(Hang())) is a send that times
// out and lands.
func (e *Endpoint) After(method string, run Hook) (remove func()) {
	return e.addHook(&hook{after: true, method: method, run: run})
}

func (e *Endpoint) addHook(added *hook) func() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hooks = append(slices.Clip(e.hooks), added)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.hooks = slices.DeleteFunc(slices.Clone(e.hooks), func(h *hook) bool { return h == added })
	}
}

func runHooks(hooks []*hook, after bool, call *Call) *Reply {
	for _, h := range hooks {
		if h.after == after && (h.method == "" || h.method == call.Method) {
			if reply := h.run(call); reply != nil {
				return reply
			}
		}
	}
	return nil
}

// Always is a hook that gives one reply to every call.
func Always(reply *Reply) Hook { return func(*Call) *Reply { return reply } }

// Times is a hook that gives one reply to the first n calls.
func Times(n int, reply *Reply) Hook {
	var seen atomic.Int64
	return func(*Call) *Reply {
		if seen.Add(1) > int64(n) {
			return nil
		}
		return reply
	}
}

// Reply stands in for a call's real reply. Those that act on HTTP take the call's whole batch with them.
type Reply struct {
	result string
	err    *rpcError
	sends  *Delivery

	status     int
	body       string
	retryAfter time.Duration
	hang, cut  bool
}

func (r *Reply) actsOnHTTP() bool { return r != nil && (r.status != 0 || r.hang || r.cut) }

// Result answers with a JSON result, such as "null".
func Result(result string) *Reply { return &Reply{result: result} }

// Error answers with a JSON-RPC error.
func Error(code int, message string) *Reply {
	return &Reply{err: &rpcError{code: code, message: message}}
}

// AlreadyProcessed answers as preflight does for a transaction that has landed.
func AlreadyProcessed() *Reply { return &Reply{err: unloadedPreflight(wire.AlreadyProcessed)} }

// BlockhashNotFound answers as preflight does for a blockhash that the node does not know.
func BlockhashNotFound() *Reply { return &Reply{err: unloadedPreflight(wire.BlockhashNotFound)} }

// Accept lets a sendTransaction run, and gives its transaction that fate. It is for Before hooks.
func Accept(fate Delivery) *Reply { return &Reply{sends: &fate} }

// Hang never answers.
func Hang() *Reply { return &Reply{hang: true} }

// Disconnect cuts the connection.
func Disconnect() *Reply { return &Reply{cut: true} }

// HTTPStatus answers with any status and body.
func HTTPStatus(status int, body string) *Reply { return &Reply{status: status, body: body} }

// The bodies with which providers answer too many requests.
const (
	BodyText    = "Too many requests"
	BodyJSONRPC = `{"jsonrpc":"2.0","error":{"code":429,"message":"Too many requests for a specific RPC call"},"id":null}`
	BodyEmpty   = "{}"
)

// RateLimited answers 429 with a body and, unless retryAfter is zero, a Retry-After in whole seconds, rounded up.
func RateLimited(body string, retryAfter time.Duration) *Reply {
	return &Reply{status: http.StatusTooManyRequests, body: body, retryAfter: retryAfter}
}
