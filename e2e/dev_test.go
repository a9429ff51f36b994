package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/dev/process"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

func (run *devRun) withdraw() move {
	run.t.Helper()
	return run.act("sandbox", "withdraw", "--lamports", "1000")
}

// requireResumes checks that the stack has the identity, the balance and the records that it had before.
func (run *devRun) requireResumes(earlier *devRun, moves ...move) {
	t := run.t
	t.Helper()
	require.Equal(t, earlier.Demo, run.Demo)
	require.Equal(t, earlier.OwnerAddress, run.OwnerAddress)
	balance, history := 100*sol, run.history()
	for _, m := range moves {
		balance += m.lamports
		require.True(t, slices.ContainsFunc(history, func(r sandbox.Record) bool {
			return r.Signature == m.Signature && r.Status == sandbox.StatusLanded
		}), "history lacks %s", m.Signature)
	}
	require.Equal(t, balance, witness{t, run.RPCURL}.lamports(run.WalletAddress))
}

func TestDev_StoppedOrKilled_LeavesNothingRunningAndResumes(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.dir = filepath.Join(term.dir, "a user's folder")
	require.NoError(t, os.Mkdir(term.dir, 0o700))

	first := term.startDev()
	before := first.withdraw()
	code, family := first.end(syscall.SIGINT)
	require.Zero(t, code)
	require.NotContains(t, first.output(), "not cleanly")
	require.Subset(t, family, []int{first.Pids[dev.API], first.Pids[dev.Worker], first.Pids[dev.Indexer]})
	require.Empty(t, slices.DeleteFunc(family, func(pid int) bool { return !process.Alive(pid) }))
	require.NoFileExists(t, filepath.Join(first.folder, dev.InfoFile))

	// This terminal has the first run's addresses in its environment.
	second := first.startDev()
	second.requireResumes(first, before)
	between := second.withdraw()
	_, family = second.end(syscall.SIGKILL)

	third := term.startDev()
	for _, pid := range family {
		testenv.Eventually(t, "the killed run's processes to end", func() bool { return !process.Alive(pid) })
	}
	third.requireResumes(first, before, between)
	third.withdraw()
}

func TestDev_Running(t *testing.T) {
	t.Parallel()
	run := newTerminal(t).with("A4_PPROF=true").startDev()

	t.Run("a second one on the folder is refused", func(t *testing.T) {
		second := run.in(t).try("", "dev", "--port", "0")
		require.Equal(t, 1, second.code)
		require.Contains(t, second.stderr, "another a4 dev (process "+strconv.Itoa(run.cmd.Process.Pid)+")")
		require.FileExists(t, filepath.Join(run.folder, dev.InfoFile))
	})

	t.Run("the services' settings pass through", func(t *testing.T) {
		response, err := http.Get(run.MetricsURLs[dev.Worker] + "/debug/pprof/")
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	})

	for _, pid := range run.Pids {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	testenv.Eventually(t, "dev.json to name three new processes", func() bool {
		now, err := dev.ReadInfo(run.folder)
		require.NoError(t, err)
		for service, pid := range now.Pids {
			if pid == run.Pids[service] || !process.Alive(pid) {
				return false
			}
		}
		return true
	})
	testenv.Eventually(t, "the API to answer", func() bool { return run.try("", "sandbox", "status").code == 0 })
	run.withdraw()
}

func TestDev_RPCURL_UsesThatChain(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	other := localnettest.Start(t, localnet.Config{})

	run := term.startDev("--rpc-url", other.URL()+"/?api-key=hunter2")
	withdrawal := run.withdraw()

	require.EqualValues(t, 100*sol+withdrawal.lamports, other.Balance(solana.MustPublicKeyFromBase58(run.WalletAddress)))
	require.Empty(t, run.DemoMint)
	require.NotContains(t, run.output(), "hunter2")
}

func TestDev_CannotStart_SaysWhy(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = busy.Close() })
	_, busyPort, _ := net.SplitHostPort(busy.Addr().String())
	notAChain := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(notAChain.Close)
	program := solana.NewWallet().PublicKey().String()

	for name, c := range map[string]struct {
		args, env []string
		code      int
		says      string
	}{
		"a busy port":              {args: []string{"--port", busyPort}, code: 1, says: "port " + busyPort + " is in use"},
		"no such port":             {args: []string{"--port", "70000"}, code: 2, says: "--port must be"},
		"a program without a file": {args: []string{"--program", program}, code: 2, says: "ID=FILE"},
		"a missing program file":   {args: []string{"--program", program + "=gone.so"}, code: 2, says: "gone.so"},
		"an RPC URL with no http":  {args: []string{"--rpc-url", "localhost:8899"}, code: 2, says: "--rpc-url must start"},
		"an RPC URL of no chain":   {args: []string{"--rpc-url", notAChain.URL}, code: 1, says: "no chain answers at --rpc-url"},
		"two chains":               {args: []string{"--rpc-url", "http://" + busy.Addr().String(), "--slot-time", "1s"}, code: 2, says: "--slot-time"},
		"a service's bad setting":  {env: []string{"A4_RATE_LIMIT=fast"}, code: 2, says: "A4_RATE_LIMIT"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term := newTerminal(t).with("A4_DEV_PORT=0").with(c.env...)
			result := term.try("", append([]string{"dev"}, c.args...)...)
			require.Equal(t, c.code, result.code, result)
			require.Contains(t, result.stderr, c.says)
			require.NoFileExists(t, filepath.Join(term.dir, ".paddock", "postgres", "data", "postmaster.pid"))
		})
	}
}
