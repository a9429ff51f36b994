package dumps

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/lighthouse"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const sol = teststack.SOL

type (
	address = solana.PublicKey
	list    = []address
	calls   = []solana.Instruction
)

var (
	// plainStack lacks Lighthouse and Jupiter. fullStack gets them at its first use.
	plainStack, fullStack func(testing.TB) *teststack.Stack
	deploy                sync.Once
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "paddock-programs-")
	if err = errors.Join(err, forwarder.Register(dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	testenv.AtExit(func() { _ = os.RemoveAll(dir) })
	options := teststack.Options{Pump: true, Jupiter: true, Workers: 2, ProgramsDir: dir}
	plainStack, fullStack = teststack.Shared(options), teststack.Shared(options)
	testenv.Main(m)
}

func withDumps(t *testing.T) *teststack.Stack {
	t.Helper()
	files := map[address]string{lighthouse.ID: testenv.Dump(t, "lighthouse.so"), jupiter.ID: testenv.Dump(t, "jupiter.so")}
	stack := fullStack(t)
	deploy.Do(func() {
		for id, file := range files {
			require.NoError(t, stack.Chain.AddProgram(id, must(os.ReadFile(file))))
		}
		require.NoError(t, stack.Chain.AddProgram(forwarder.ID, forwarder.Build(t)))
	})
	return stack
}

// box is a sandbox with 10 SOL.
type box struct {
	*teststack.Sandbox
	t        *testing.T
	stack    *teststack.Stack
	chain    *localnet.Chain
	stranger address
}

// newBox takes the keys of the rules after version and transferAllowlist.
func newBox(t *testing.T, stack *teststack.Stack, rules string) *box {
	t.Helper()
	document := fmt.Sprintf(`{"version": 3, "transferAllowlist": [], %s}`, rules)
	return &box{Sandbox: stack.NewSandbox(t, document, 10*sol), t: t, stack: stack, chain: stack.Chain, stranger: solana.NewWallet().PublicKey()}
}

// lands requires that an action lands, and that the guard finds nothing wrong with the landing.
func (b *box) lands(action string) *sandbox.Record {
	b.t.Helper()
	record := b.Land(b.t, action)
	require.Nil(b.t, record.Violation)
	return record
}

// outcome runs an action that must be signed, and gives its record however it ends.
func (b *box) outcome(action string) *sandbox.Record {
	b.t.Helper()
	queued, err := b.ActJSON(teststack.Context(b.t), []byte(action), client.ActOptions{Wait: client.NoWait})
	require.NoError(b.t, err)
	record, err := b.Owned.Action(teststack.Context(b.t), queued.ID, testenv.Patience/2, false)
	require.NoError(b.t, err)
	require.NotEmpty(b.t, record.Signature, "%v", record.Refusal)
	return record
}

func (b *box) preview(action string) (*sandbox.Preview, error) {
	return b.PreviewJSON(teststack.Context(b.t), []byte(action))
}

// afterTrial changes the chain once an action of the sandbox is signed, just before it is sent.
func (b *box) afterTrial(change func() error) {
	var once sync.Once
	b.t.Cleanup(b.chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		if call.Names(b.Wallet) {
			once.Do(func() { assert.NoError(b.t, change()) })
		}
		return nil
	}))
}

func (b *box) airdrop(to address, lamports uint64) error {
	_, err := b.chain.Airdrop(to, lamports)
	return err
}

func invoke(instructions ...sandbox.InstructionRequest) string {
	return string(must(json.Marshal(sandbox.Action{Action: sandbox.ActionInvoke, Args: sandbox.Args{Instructions: instructions}})))
}

func associated(holder, mint address) address {
	account, _, _ := solana.FindProgramAddress([][]byte{holder[:], baseline.Token[:], mint[:]}, baseline.AssociatedToken)
	return account
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// each runs cases in parallel.
func each[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c)
		})
	}
}
