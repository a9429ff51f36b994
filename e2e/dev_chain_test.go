package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/process"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

func (term terminal) save(name string, content []byte) string {
	term.t.Helper()
	require.NoError(term.t, os.WriteFile(filepath.Join(term.dir, name), content, 0o600))
	return name
}

func TestDev_ProgramAndAccount_AreLoadedAndOutliveADeadRuntime(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).with("A4_PROGRAMS_DIR=programs")
	require.NoError(t, forwarder.Register(filepath.Join(term.dir, "programs")))
	const rent, payment = 5_000_000, 1234
	account := fmt.Appendf(nil, `{"pubkey": "%s", "account": {"lamports": %d, "data": ["AQID", "base64"], "owner": "%s",
		"executable": false, "rentEpoch": 18446744073709551615, "space": 3}}`, forwarder.Vault, rent, forwarder.ID)
	args := []string{"--program", forwarder.ID.String() + "=" + term.save("forwarder.so", forwarder.Build(t)), "--account", term.save("vault.json", account)}
	first := term.startDev(args...)

	rules := fmt.Appendf(nil, `{"version": 3, "programs": [{"programId": "%s", "enabled": true}], "transferAllowlist": []}`, forwarder.ID)
	first.a4("owner", "rules", "sign", term.save("rules.json", rules))
	require.Equal(t, "AQID", a4JSON[sandbox.AccountView](first.terminal, "sandbox", "accounts", forwarder.Vault.String()).Data)
	wallet := solana.MustPublicKeyFromBase58(first.WalletAddress)
	pay := forwarder.Run{User: wallet, MaxLamports: payment, Calls: []solana.Instruction{
		forwarder.Baseline(solana.SystemProgramID, "transfer", []solana.PublicKey{wallet, forwarder.Vault}, payment),
	}}
	action, err := json.Marshal(sandbox.Action{Action: sandbox.ActionInvoke, Args: sandbox.Args{Instructions: []sandbox.InstructionRequest{pay.Request()}}})
	require.NoError(t, err)
	paid := first.act("sandbox", "invoke", term.save("pay.json", action))
	require.Equal(t, -payment-paid.fee, paid.lamports)

	family := process.Descendants(first.cmd.Process.Pid)
	require.NoError(t, syscall.Kill(first.runtimeAmong(family), syscall.SIGKILL))
	testenv.Eventually(t, "a4 dev to end", func() bool { return !process.Alive(first.cmd.Process.Pid) })
	<-first.exited
	require.Equal(t, 1, first.cmd.ProcessState.ExitCode())
	require.Contains(t, first.output(), "local chain has stopped: the Node.js process")
	require.Empty(t, slices.DeleteFunc(family, func(pid int) bool { return !process.Alive(pid) }))
	require.NoFileExists(t, filepath.Join(first.folder, dev.InfoFile))

	second := term.startDev(args...)
	second.requireResumes(first, paid)
	require.EqualValues(t, rent+payment, witness{t, second.RPCURL}.lamports(forwarder.Vault.String()), "the file does not undo the payment")
}

// runtimeAmong finds the Node.js child among the run's own processes.
func (run *devRun) runtimeAmong(family []int) int {
	run.t.Helper()
	at := slices.IndexFunc(family, func(pid int) bool {
		command, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
		if err != nil {
			command, _ = run.command("ps", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
		}
		return strings.Contains(string(command), "bridge.cjs")
	})
	require.GreaterOrEqual(run.t, at, 0, "a4 dev has no Node.js child")
	return family[at]
}
