package localnet_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
)

const childDirVariable = "LOCALNET_TEST_CHILD_DIR"

var childPayee = solana.PublicKey{7}

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		payUntilKilled(dir)
	}
	// After an oversized request, net/http keeps the connection for half a second.
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("net/http.(*conn).closeWriteAndWait"))
}

// payUntilKilled prints the bridge's pid and the genesis hash, then a line for each airdrop.
func payUntilKilled(dir string) {
	chain, err := localnet.Start(context.Background(), localnet.Config{Dir: dir, SlotTime: time.Millisecond})
	if err == nil {
		fmt.Println(chain.BridgePID(), chain.GenesisHash())
	}
	for err == nil {
		_, err = chain.Airdrop(childPayee, sol)
		fmt.Println(chain.Slot())
	}
	panic(err)
}

func TestChain_Start_ResumesAfterAKillThatEndsTheBridgeToo(t *testing.T) {
	t.Parallel()
	require.NoError(t, localnettest.Start(t, localnet.Config{}).Close())
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childDirVariable+"="+dir)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	var bridge, genesis string
	var slot uint64
	lines := bufio.NewReader(stdout)
	_, err = fmt.Fscanln(lines, &bridge, &genesis)
	require.NoError(t, err)
	const acknowledged = 50
	for range acknowledged {
		_, err = fmt.Fscanln(lines, &slot)
		require.NoError(t, err)
	}
	_, err = localnet.Start(t.Context(), localnet.Config{Dir: dir})
	require.ErrorContains(t, err, "in use by another process")
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.Eventually(t, func() bool { return !running(bridge) }, patient, 10*time.Millisecond)

	journal, err := os.OpenFile(filepath.Join(dir, "journal"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = io.WriteString(journal, "\xff\x00\x00\x00half a record")
	require.NoError(t, err)
	require.NoError(t, journal.Close())

	chain := localnettest.Start(t, localnet.Config{Dir: dir})
	ledger, err := chain.Ledger()
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(ledger), acknowledged)
	require.Equal(t, uint64(len(ledger))*sol, chain.Balance(childPayee))
	require.Equal(t, genesis, chain.GenesisHash().String())
	require.Greater(t, chain.Slot(), slot)
}

// running counts a process that has ended, but that nobody has reaped, as gone.
func running(pid string) bool {
	if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	return exec.Command("ps", "-p", pid).Run() == nil
}

func TestChain_Start_ResumesProgramsForksAndDuplicates(t *testing.T) {
	t.Parallel()
	config := localnet.Config{Dir: t.TempDir()}
	n, copyOfMemo, to := still(t, config), newAddress(), newAddress()
	require.ErrorContains(t, n.AddProgram(copyOfMemo, []byte("\x7fELF and nothing more")), "deploy")
	require.NoError(t, n.AddProgram(copyOfMemo, n.Account(solana.MemoProgramID).Data))
	landed, lost := n.transfer(to, sol), n.transfer(to, 2*sol)
	n.land(landed)
	n.land(lost)
	_, err := n.DropFork(lost.signature)
	require.NoError(t, err)
	before := n.call("getTransaction", landed.signature, confirmed)
	require.NoError(t, n.Close())

	n = still(t, config)
	require.Equal(t, before, n.call("getTransaction", landed.signature, confirmed))
	n.send(landed).has(t, object{"error.data.err": `"AlreadyProcessed"`})
	require.Equal(t, 3*sol, n.land(lost).PostBalances[1])
	_, err = n.Send([]solana.Instruction{solana.NewInstruction(copyOfMemo, nil, []byte("again"))})
	require.NoError(t, err)
}

func TestChain_Start_RefusesADamagedJournal(t *testing.T) {
	t.Parallel()
	config := localnet.Config{Dir: t.TempDir()}
	require.NoError(t, localnettest.Start(t, config).Close())
	path := filepath.Join(config.Dir, "journal")
	journal, err := os.ReadFile(path)
	require.NoError(t, err)
	journal[50]++
	require.NoError(t, os.WriteFile(path, journal, 0o600))
	_, err = localnet.Start(t.Context(), config)
	require.ErrorContains(t, err, "is damaged at byte")
}

func TestChain_Start_LoadsAccountFiles(t *testing.T) {
	t.Parallel()
	address, owner, dir := newAddress(), newAddress(), t.TempDir()
	write := func(name, content string) []string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return []string{filepath.Join(dir, name)}
	}
	account := fmt.Sprintf(`"account":{"lamports":9,"data":["AQI=","base64"],"owner":%q,"rentEpoch":18446744073709551615}}`, owner)
	chain := localnettest.Start(t, localnet.Config{AccountFiles: write("good", fmt.Sprintf("\ufeff{\"pubkey\":%q,\r\n%s", address, account))})
	require.Equal(t, &localnet.Account{Lamports: 9, Owner: owner, Data: []byte{1, 2}}, chain.Account(address))

	_, err := localnet.Start(t.Context(), localnet.Config{AccountFiles: write("nameless", `{"pubkey":null,`+account)})
	require.ErrorContains(t, err, `nameless: it has no "pubkey"`)
	_, err = localnet.Start(t.Context(), localnet.Config{Programs: []localnet.Program{{ID: address, File: write("text.so", "text")[0]}}})
	require.ErrorContains(t, err, "not a compiled program")
}

func TestChain_Close_EndsCallsWithAnError(t *testing.T) {
	t.Parallel()
	chain := localnettest.Start(t, localnet.Config{})
	require.NoError(t, chain.Close())
	_, err := chain.Airdrop(newAddress(), sol)
	require.ErrorContains(t, err, "closed")
	require.False(t, running(fmt.Sprint(chain.BridgePID())))
}

func TestChain_Simulate_SeesExactlyTheSlotsUpToItsContext(t *testing.T) {
	t.Parallel()
	chain := localnettest.Start(t, localnet.Config{SlotTime: 20 * time.Millisecond})
	n, to := node{t, chain, chain.URL(), localnettest.Wallet(t, chain, 10_000*sol)}, newAddress()
	var clients sync.WaitGroup
	seen := make([]document, 200)
	for client := range 4 {
		clients.Go(func() {
			for i := client; i < len(seen); i += 4 {
				tx := n.transfer(to, sol+uint64(i))
				seen[i] = n.simulate(tx, object{"replaceRecentBlockhash": true})
				n.push(tx)
			}
		})
	}
	clients.Wait()
	n.advance(1)
	ledger, err := chain.Ledger()
	require.NoError(t, err)
	for _, simulation := range seen {
		var balance int64
		for _, landed := range ledger {
			if fmt.Sprint(landed.Slot) <= simulation.at("result.context.slot") {
				balance += landed.LamportChange(to)
			}
		}
		simulation.has(t, object{"result.value.preBalances.1": balance})
	}
}

func TestChain_AnyHistory_KeepsLedgerAccountsAndRuntimeInStep(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	rapid.Check(t, func(t *rapid.T) {
		to := newAddress()
		var sent []signed
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			switch rapid.IntRange(0, 3).Draw(t, "step") {
			case 0:
				sent = append(sent, n.transfer(to, rapid.SampledFrom([]uint64{1, sol / 100, 1000 * sol}).Draw(t, "lamports")))
			case 1:
				for _, tx := range sent {
					n.push(tx)
				}
				n.advance(1)
			case 2:
				_, err := n.DropFork()
				require.NoError(t, err)
			case 3:
				n.advance(1)
			}
		}
		var want uint64
		counted := map[solana.Signature]bool{}
		for _, tx := range sent {
			if landed := n.landed(tx); landed != nil && landed.Err == "" && !counted[tx.signature] {
				want, counted[tx.signature] = want+binary.LittleEndian.Uint64(landed.Raw[len(landed.Raw)-8:]), true
			}
		}
		require.Equal(t, want, n.Balance(to))
		n.simulate(n.transfer(to, sol), object{}).has(n, object{"result.value.postBalances.1": want + sol})
	})
}
