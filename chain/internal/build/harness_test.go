package build_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/guard"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const sol = 1_000_000_000

var registry = sync.OnceValue(func() *chain.Registry {
	loaded, err := chain.LoadRegistry("")
	if err != nil {
		panic(err)
	}
	return loaded
})

var sharedChain = sync.OnceValues(func() (*localnet.Chain, error) {
	// Tests make their own blocks, so that no blockhash expires on a busy machine.
	local, err := localnet.Start(context.Background(), localnet.Config{Pump: true, SlotTime: time.Hour})
	if err != nil {
		return nil, err
	}
	testenv.AtExit(func() { _ = local.Close() })
	return local, setFeeTiers(local)
})

// countingReader counts requests.
type countingReader struct {
	*rpc.Client
	reads atomic.Int64
}

func (r *countingReader) Accounts(ctx context.Context, minSlot uint64, addresses ...solana.PublicKey) ([]*chain.Account, uint64, error) {
	r.reads.Add(1)
	return r.Client.Accounts(ctx, minSlot, addresses...)
}

// pen is one funded sandbox on the shared chain, without the services.
type pen struct {
	*testing.T
	chain         *localnet.Chain
	node          *countingReader
	registry      *chain.Registry
	builder       *chain.Builder
	key           solana.PrivateKey
	wallet, owner solana.PublicKey
	guard         *guard.Guard
}

const (
	pumpRule     = `{"programId":"6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P","enabled":true}`
	pumpSwapRule = `{"programId":"pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA","enabled":true}`
	kaminoRule   = `{"programId":"KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD","enabled":true}`
	allPrograms  = pumpRule + "," + pumpSwapRule + "," + kaminoRule
)

func newPen(t *testing.T, programs string) *pen {
	t.Helper()
	local, err := sharedChain()
	localnettest.Check(t, err)
	node := connect(t, local.URL())
	p := &pen{T: t, chain: local, node: &countingReader{Client: node}, registry: registry(), key: localnettest.Wallet(t, local, 100*sol)}
	p.wallet, p.owner = p.key.PublicKey(), localnettest.Wallet(t, local, sol).PublicKey()
	p.builder = chain.NewBuilder(p.registry, p.node)
	p.allow(programs)
	return p
}

func connect(t *testing.T, url string) *rpc.Client {
	t.Helper()
	node, err := rpc.New(rpc.Config{URLs: []string{url}, Timeout: time.Minute})
	require.NoError(t, err)
	t.Cleanup(node.Close)
	return node
}

func (p *pen) allow(programs string) {
	p.Helper()
	rules, err := sandbox.ParseRules([]byte(`{"version":3,"transferAllowlist":[],"programs":[` + programs + `]}`))
	require.NoError(p, err)
	p.guard, err = guard.New(rules, p.registry, p.wallet, p.owner)
	require.NoError(p, err)
}

func (p *pen) tryPlan(body string) (*sandbox.Action, []solana.Instruction, error) {
	action, err := sandbox.ParseAction([]byte(body))
	if err != nil {
		return nil, nil, err
	}
	instructions, err := p.builder.Plan(p.Context(), p.request(action))
	return action, instructions, err
}

func (p *pen) request(action *sandbox.Action) chain.PlanRequest {
	request := chain.PlanRequest{Action: action, Wallet: p.wallet, Owner: p.owner, MinSlot: p.chain.Slot()}
	if p.guard != nil {
		request.Screen, request.Rules = p.guard.Screen, p.guard.Rules()
	}
	return request
}

func (p *pen) plan(body string) []solana.Instruction {
	p.Helper()
	_, instructions, err := p.tryPlan(body)
	require.NoError(p, err)
	return instructions
}

func (p *pen) refusal(body string) *sandbox.Refusal {
	p.Helper()
	_, _, err := p.tryPlan(body)
	var refusal *sandbox.Refusal
	require.ErrorAs(p, err, &refusal)
	require.NotEmpty(p, refusal.Hint)
	return refusal
}

// outcome is what an action did.
type outcome struct {
	*localnet.Landed
	verdict guard.Verdict
	// steps names the instructions built, such as "Pump.fun.buy".
	steps []string
	// lamports is the wallet's change, the network fee aside.
	lamports int64
}

// do builds an action, has the guard pass its trial, and lands it.
func (p *pen) do(body string) outcome {
	p.Helper()
	action, instructions, err := p.tryPlan(body)
	require.NoError(p, err)
	blockhash, _ := p.chain.LatestBlockhash()
	envelope := chain.Envelope{Payer: p.wallet, Blockhash: blockhash, Memo: uuid.NewString(), UnitLimit: 600_000, Format: action.Args.TransactionFormat}
	if price := action.Args.ComputeUnitPriceMicroLamports; price != nil {
		envelope.UnitPrice = uint64(*price)
	}
	unsigned, err := chain.Compile(instructions, envelope)
	require.NoError(p, err)
	done := outcome{verdict: p.judge(unsigned, action), steps: p.names(instructions)}

	signature, err := p.key.Sign(unsigned.Message)
	require.NoError(p, err)
	require.NoError(p, p.node.Send(p.Context(), unsigned.Wire(signature)))
	require.NoError(p, p.chain.AdvanceSlots(1))
	done.Landed, err = p.chain.Transaction(signature)
	require.NoError(p, err)
	require.NotNil(p, done.Landed)
	require.Empty(p, done.Err)
	done.lamports = int64(done.PostBalances[0]+done.Fee) - int64(done.PreBalances[0])
	return done
}

func (p *pen) judge(unsigned *chain.Unsigned, action *sandbox.Action) guard.Verdict {
	p.Helper()
	wire := unsigned.Wire(solana.Signature{})
	result, err := p.node.Simulate(p.Context(), wire, unsigned.Writable, p.chain.Slot())
	require.NoError(p, err)
	trace, err := chain.ParseSimulation(wire, result)
	require.NoError(p, err)
	require.Empty(p, string(trace.Err), "%q", trace.Logs)
	if p.guard == nil {
		return guard.Verdict{}
	}
	verdict := p.guard.Judge(trace, action.Action == sandbox.ActionWithdraw)
	require.Nil(p, verdict.Refusal)
	return verdict
}

func (p *pen) names(instructions []solana.Instruction) (steps []string) {
	trace := &chain.Trace{Keys: []chain.Key{{Address: p.wallet}}}
	for _, instruction := range instructions {
		call := &chain.Call{Program: instruction.ProgramID(), Data: must(instruction.Data())}
		for _, account := range instruction.Accounts() {
			call.Accounts = append(call.Accounts, account.PublicKey)
		}
		trace.Calls = append(trace.Calls, call)
	}
	for _, instruction := range p.registry.Describe(trace, p.wallet).Instructions {
		steps = append(steps, instruction.ProgramName+"."+instruction.Name)
	}
	return steps
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func invoke(instructions ...string) string {
	return `{"action":"invoke","args":{"instructions":[` + strings.Join(instructions, ",") + `]}}`
}

// ix writes one instruction of a request. Accounts alternate names and addresses.
func ix(program, name, args string, accounts ...any) string {
	named := map[string]string{}
	for i := 0; i < len(accounts); i += 2 {
		named[accounts[i].(string)] = fmt.Sprint(accounts[i+1])
	}
	return fmt.Sprintf(`{"program":%q,"instruction":%q,"args":{%s},"accounts":%s}`, program, name, args, must(json.Marshal(named)))
}

func call(program, function, input string, args ...any) string {
	return fmt.Sprintf(`{"action":"call","args":{"program":%q,"function":%q,"input":{%s}}}`, program, function, fmt.Sprintf(input, args...))
}

func pda(program solana.PublicKey, text string, keys ...solana.PublicKey) solana.PublicKey {
	seeds := [][]byte{[]byte(text)}
	for _, key := range keys {
		seeds = append(seeds, key.Bytes())
	}
	address, _, _ := solana.FindProgramAddress(seeds, program)
	return address
}

func ata(holder, mint, program solana.PublicKey) solana.PublicKey {
	address, _, _ := solana.FindAssociatedTokenAddressWithProgram(holder, mint, program)
	return address
}

// plain is an instruction as the scripts print it: each account is followed by * if writable and ! if it signs.
type plain struct {
	Program  string   `json:"program"`
	Accounts []string `json:"accounts"`
	Data     []byte   `json:"data"`
}

func plainOf(instructions []solana.Instruction) (all []plain) {
	for _, instruction := range instructions {
		one := plain{Program: instruction.ProgramID().String(), Data: must(instruction.Data())}
		for _, account := range instruction.Accounts() {
			one.Accounts = append(one.Accounts, account.PublicKey.String()+map[bool]string{true: "*"}[account.IsWritable]+map[bool]string{true: "!"}[account.IsSigner])
		}
		all = append(all, one)
	}
	return all
}

// runScript gives a script under testdata its input as JSON, and reads its output likewise.
func runScript(t *testing.T, name string, input, output any) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testenv.Node(t), "testdata/"+name)
	var complaints bytes.Buffer
	command.Stdin, command.Stderr = bytes.NewReader(must(json.Marshal(input))), &complaints
	printed, err := command.Output()
	require.NoError(t, err, complaints.String())
	require.NoError(t, json.Unmarshal(printed, output), string(printed))
}
