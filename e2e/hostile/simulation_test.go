package hostile_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
)

type object = map[string]any

func decode(text []byte) (result object) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&result); err != nil {
		panic(err)
	}
	return result
}

// rewriteTrials changes the node's reply to each simulation for the sandbox, until the function it returns is called.
func (b *box) rewriteTrials(rewrite func(value object, call *localnet.Call)) (stop func()) {
	stop = sync.OnceFunc(b.chain.After("simulateTransaction", func(call *localnet.Call) *localnet.Reply {
		if !call.Names(b.Wallet) || call.Result == nil {
			return nil
		}
		result := decode(call.Result)
		rewrite(result["value"].(object), call)
		return localnet.Result(string(must(json.Marshal(result))))
	}))
	b.t.Cleanup(stop)
	return stop
}

func innerCalls(value object) (inner []object) {
	for _, group := range value["innerInstructions"].([]any) {
		for _, call := range group.(object)["instructions"].([]any) {
			inner = append(inner, call.(object))
		}
	}
	return inner
}

// hideCalls leaves no sign of the inner calls but their effects.
func hideCalls(value object, _ *localnet.Call) {
	value["innerInstructions"], value["logs"] = []any{}, []string{"Log truncated"}
}

func TestGuard_Simulation_IncompleteIsNeverPassed(t *testing.T) {
	t.Parallel()
	damages := map[string]func(object){
		"null inner instructions": func(value object) { value["innerInstructions"] = nil },
		"no inner instructions":   func(value object) { value["innerInstructions"] = []any{} },
		"no sign of the calls":    func(value object) { hideCalls(value, nil) },
		"no token balances":       func(value object) { value["preTokenBalances"], value["postTokenBalances"] = []any{}, []any{} },
		"null account states":     func(value object) { clear(value["accounts"].([]any)) },
		"one account state short": func(value object) { value["accounts"] = value["accounts"].([]any)[1:] },
		"no stack heights": func(value object) {
			for _, call := range innerCalls(value) {
				delete(call, "stackHeight")
			}
		},
		"no token owners": func(value object) {
			for _, balance := range append(value["preTokenBalances"].([]any), value["postTokenBalances"].([]any)...) {
				delete(balance.(object), "owner")
			}
		},
	}
	for _, field := range []string{"err", "fee", "preBalances", "postBalances", "preTokenBalances", "postTokenBalances", "innerInstructions", "accounts"} {
		damages["without "+field] = func(value object) { delete(value, field) }
	}
	each(t, damages, func(t *testing.T, damage func(object)) {
		b := newBox(t, withForwarder)
		_, own, friends, _ := b.pair(baseline.Token, b.friend)
		honest := b.forward(b.transfer(b.friend, sol), forwarder.Baseline(baseline.Token, "transfer", list{own, friends, b.Wallet}, 5))
		stop := b.rewriteTrials(func(value object, _ *localnet.Call) { damage(value) })
		b.refuses(honest, unavailable)
		stop()
		b.lands(honest)
	})
}

func TestGuard_Simulation_AHiddenApprovalShowsInTheState(t *testing.T) {
	t.Parallel()
	b := newBox(t, withForwarder)
	_, own, _, _ := b.pair(baseline.Token, b.friend)
	b.rewriteTrials(hideCalls)
	b.refuses(b.forward(forwarder.Baseline(baseline.Token, "approve", list{own, b.stranger, b.Wallet}, 100)), authorityChange)
	b.refuses(b.forward(system("assign", list{b.Wallet}, forwarder.ID)), authorityChange)
	b.lands(b.forward(forwarder.Baseline(baseline.Token, "transfer", list{own, own, b.Wallet}, 5)))
}

// compiledCalls asks a second node for the same simulation, with its inner instructions in the compiled form.
func compiledCalls(t *testing.T, node *localnet.Endpoint, call *localnet.Call) any {
	config := decode(call.Params[1])
	config["innerInstructionsEncoding"] = "json"
	body := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": call.Method, "params": []any{call.Params[0], config}}))
	request := must(http.NewRequestWithContext(call.Context, http.MethodPost, node.URL(), bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(t, err) {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Result struct {
			Value struct{ InnerInstructions []any }
		}
	}
	assert.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
	return reply.Result.Value.InnerInstructions
}

func TestGuard_Simulation_EveryFormIsJudgedAlike(t *testing.T) {
	t.Parallel()
	node := must(start(t).ChainFor(t).Local().NewEndpoint())
	compiled := func(value object, call *localnet.Call) { value["innerInstructions"] = compiledCalls(t, node, call) }
	each(t, map[string]func(object, *localnet.Call){
		"parsed":   func(value object, _ *localnet.Call) { assert.Contains(t, innerCalls(value)[0], "parsed") },
		"compiled": compiled,
		"partly decoded": func(value object, call *localnet.Call) {
			compiled(value, call)
			keys := must(solana.TransactionFromBytes(transactionOf(call))).Message.AccountKeys
			for _, inner := range innerCalls(value) {
				inner["programId"] = keys[int(inner["programIdIndex"].(float64))]
				delete(inner, "programIdIndex")
				for i, index := range inner["accounts"].([]any) {
					inner["accounts"].([]any)[i] = keys[int(index.(float64))]
				}
			}
		},
		"cut logs": func(value object, _ *localnet.Call) { value["logs"] = []string{"Log truncated"} },
		"lying logs": func(value object, _ *localnet.Call) {
			value["logs"] = []string{"Program log: Error: insufficient lamports"}
		},
	}, func(t *testing.T, rewrite func(object, *localnet.Call)) {
		b := newBox(t, withForwarder)
		mint, own, friends, _ := b.pair(baseline.Token, b.friend)
		send := func(to address) solana.Instruction {
			return forwarder.Baseline(baseline.Token, "transfer", list{own, to, b.Wallet}, 5)
		}
		strangers := b.emptyAccount(mint, b.stranger)
		b.rewriteTrials(rewrite)
		b.refuses(b.forward(b.transfer(b.stranger, sol)), badDestination)
		b.refuses(b.forward(forwarder.Batch(send(friends), send(strangers))), badDestination)
		b.refuses(b.forward(forwarder.Baseline(baseline.Token, "approve", list{own, b.stranger, b.Wallet}, 1)), authorityChange)
		b.lands(b.forward(b.transfer(b.friend, sol), forwarder.Batch(send(friends), send(friends))))
	})
}
