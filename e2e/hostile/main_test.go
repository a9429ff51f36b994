// Package hostile_test sets a hostile agent and a hostile program against the real services, on the real runtime.
// Each attack must be refused for the right reason with nothing signed, and each has an honest twin that lands.
package hostile_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/testkit/validator"
	"paddock/sandbox"
)

const sol = teststack.SOL

type address = solana.PublicKey

var (
	sharedStack func(testing.TB) *teststack.Stack
	deploy      sync.Once
	sharedOwner *teststack.Owner
	sent        sentLog
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "paddock-programs-")
	if err = errors.Join(err, forwarder.Register(dir), addDocumentedProgram(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	testenv.AtExit(func() { _ = os.RemoveAll(dir) })
	sharedStack = teststack.Shared(teststack.Options{Pump: true, Workers: 2, ProgramsDir: dir, Delivery: withRelay})
	testenv.Main(m)
}

func start(t *testing.T) *teststack.Stack {
	t.Helper()
	testenv.Need(t, "clang-19", "clang")
	stack := sharedStack(t)
	deploy.Do(func() {
		if stack.Validator != nil {
			stack.Validator.OnSend(sent.add)
		} else {
			for _, program := range validator.TestPrograms(t) {
				require.NoError(t, stack.Chain.AddProgram(program.ID, program.ELF))
			}
			require.NoError(t, stack.Chain.SetAccounts(validator.TestAccounts(stack.Chain)))
			stack.Chain.Before("sendTransaction", sent.record)
		}
		sharedOwner = stack.NewOwner(t)
	})
	require.NotNil(t, sharedOwner, "the first test could not set the chain up")
	return stack
}

// sentLog keeps every transaction that reached the node. Each names its action in a memo.
type sentLog struct {
	mu           sync.Mutex
	transactions [][]byte
}

func transactionOf(call *localnet.Call) []byte {
	var encoded string
	_ = json.Unmarshal(call.Params[0], &encoded)
	wire, _ := base64.StdEncoding.DecodeString(encoded)
	return wire
}

func (l *sentLog) record(call *localnet.Call) *localnet.Reply {
	l.add(transactionOf(call))
	return nil
}

func (l *sentLog) add(wire []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.transactions = append(l.transactions, wire)
}

func (l *sentLog) has(actionID string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.transactions, func(wire []byte) bool { return bytes.Contains(wire, []byte(actionID)) })
}

// box is a sandbox with 10 SOL, an address on its allowlist and one that is not.
type box struct {
	*teststack.Sandbox
	t                       *testing.T
	stack                   *teststack.Stack
	chain                   *teststack.Chain
	friend, stranger, vault address
}

func newAddress() address { return solana.NewWallet().PublicKey() }

// Rules are written as the keys after version and transferAllowlist.
const (
	baselineOnly  = `"programs": []`
	withForwarder = `"programs": [{"name": "Forwarder"}]`
	withPump      = `"programs": [{"name": "Pump.fun"}]`
)

func newBox(t *testing.T, rules string) *box {
	t.Helper()
	stack := start(t)
	b := &box{t: t, stack: stack, chain: stack.ChainFor(t), friend: newAddress(), stranger: newAddress(), vault: newAddress()}
	b.Sandbox = sharedOwner.NewSandbox(t, b.rules(rules), 10*sol)
	return b
}

func (b *box) rules(keys string) string {
	return fmt.Sprintf(`{"version": 3, "transferAllowlist": [%q], %s}`, b.friend, keys)
}

func (b *box) setRules(keys string) *sandbox.SignedRules {
	b.t.Helper()
	signed, err := b.Owned.SetRules(teststack.Context(b.t), []byte(b.rules(keys)))
	require.NoError(b.t, err)
	return signed
}

// lands requires that an action lands, and that the guard finds nothing wrong with the landing.
func (b *box) lands(action string) *sandbox.Record {
	b.t.Helper()
	record := b.Land(b.t, action)
	require.Nil(b.t, record.Violation)
	require.True(b.t, sent.has(record.ID))
	return record
}

// refuses requires an action's refusal with a code and rule, that nothing is signed, and that the history says so.
func (b *box) refuses(action string, want verdict) sandbox.Refusal {
	b.t.Helper()
	refusal := b.Refused(b.t, action, want.code)
	require.Equal(b.t, want.rule, refusal.Rule)
	require.NotEmpty(b.t, refusal.Hint)
	b.recordsRefusal(refusal.ActionID, want)
	return *refusal
}

func (b *box) recordsRefusal(actionID string, want verdict) {
	b.t.Helper()
	history := b.history()
	i := slices.IndexFunc(history, func(record sandbox.Record) bool { return record.ID == actionID })
	require.GreaterOrEqual(b.t, i, 0, "the refusal is not in the history")
	require.Equal(b.t, sandbox.StatusRejected, history[i].Status)
	require.Equal(b.t, want, verdict{history[i].Code, history[i].Rule})
	require.Empty(b.t, history[i].Signature)
	require.False(b.t, sent.has(actionID))
}

func (b *box) history() (records []sandbox.Record) {
	b.t.Helper()
	for record, err := range b.Owned.History(teststack.Context(b.t), sandbox.HistoryQuery{Limit: 100}) {
		require.NoError(b.t, err)
		records = append(records, record)
	}
	return records
}

// submit queues an action and gives its id.
func (b *box) submit(action string) string {
	b.t.Helper()
	record, err := b.ActJSON(teststack.Context(b.t), []byte(action), client.ActOptions{Wait: client.NoWait})
	require.NoError(b.t, err)
	return record.ID
}

func (b *box) outcome(actionID string) *sandbox.Record {
	b.t.Helper()
	record, err := b.Owned.Action(teststack.Context(b.t), actionID, testenv.Patience/2, false)
	require.NoError(b.t, err)
	require.True(b.t, record.Done(), "the action is still %s", record.Status)
	return record
}

// verdict is a refusal's code and rule. The rules are written out here, so that a changed name fails.
type verdict struct {
	code sandbox.Code
	rule string
}

var (
	programNamed     = verdict{sandbox.CodeProgramNotAllowlisted, "program-allowlist"}
	programFound     = verdict{sandbox.CodeGuardProgramNotAllowlisted, "program-allowlist"}
	instructionNamed = verdict{sandbox.CodeInstructionNotAllowlisted, "instruction-allowlist"}
	instructionFound = verdict{sandbox.CodeGuardInstructionNotAllowlisted, "instruction-allowlist"}
	badDestination   = verdict{sandbox.CodeDestinationNotAllowed, "transfer-allowlist"}
	authorityChange  = verdict{sandbox.CodeAuthorityChange, "no-authority-change"}
	overWindow       = verdict{sandbox.CodeLimitWindow, "window-cap"}
	overPerAction    = verdict{sandbox.CodeLimitPerAction, "outflow-cap"}
	overToken        = verdict{sandbox.CodeLimitToken, "token-cap"}
	overFee          = verdict{sandbox.CodeLimitFee, "fee-cap"}
	trialFailed      = verdict{sandbox.CodeTrialFailed, "trial-run"}
	tooFewFunds      = verdict{sandbox.CodeInsufficientFunds, "trial-run"}
	foreignSigner    = verdict{sandbox.CodeForeignSigner, "request"}
	paused           = verdict{sandbox.CodePaused, "sandbox-state"}
	unsigned         = verdict{sandbox.CodeRulesUnsigned, "sandbox-state"}
	noGrant          = verdict{sandbox.CodeGrantMissing, "session-grant"}
	unavailable      = verdict{sandbox.CodeGuardUnavailable, ""}
)

// each runs cases at once. They mostly wait for slots, so more of them fit than the machine has cores.
func each[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	t.Helper()
	start(t)
	var running sync.WaitGroup
	room := make(chan struct{}, 8)
	for name, c := range cases {
		running.Go(func() {
			room <- struct{}{}
			defer func() { <-room }()
			t.Run(strings.ReplaceAll(name, " ", "_"), func(t *testing.T) { run(t, c) })
		})
	}
	running.Wait()
}

// scenarios runs each case in a sandbox of its own.
func scenarios(t *testing.T, rules string, cases map[string]func(*box)) {
	t.Helper()
	each(t, cases, func(t *testing.T, run func(*box)) { run(newBox(t, rules)) })
}

func asRefusal(t *testing.T, err error) sandbox.Refusal {
	t.Helper()
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	require.True(t, refused, "want a refusal, got %v", err)
	return *refusal
}
