package cli_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

type records = sandbox.Page[sandbox.Record]

func TestSandbox_Trade_BuyReadSellAndWithdraw(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.PumpRules, 20*teststack.SOL)
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	sh, coin := agentShell(t, stack, box.AgentKey), mint.String()

	require.Contains(t, sh.ok("sandbox buy "+coin+" --sol 0.1 --preview"), "The action would pass")
	require.Equal(t, 20*teststack.SOL, stack.Chain.Balance(box.Wallet))
	bought := asJSON[sandbox.Record](sh, 0, "sandbox buy "+coin+" --lamports 100,000,000")
	require.EqualValues(t, stack.Chain.TokenBalance(box.Wallet, mint), bought.TokenDeltas[0].Delta.Magnitude)
	require.Equal(t, sandbox.CodeLimitWindow, asJSON[sandbox.Refusal](sh, 1, "sandbox buy --mint "+coin+" --sol 11").Code)

	require.Regexp(t, `Pump.fun spend +9\.89\d+ SOL +10 SOL +24h`, sh.ok("sandbox status"))
	require.Contains(t, sh.ok("sandbox holdings"), coin+" (issuer says DEMO)  bought by the sandbox")
	require.Contains(t, sh.ok("sandbox holdings --csv"), "\n"+coin+",")
	require.Contains(t, sh.ok("sandbox rules show"), "10 SOL in 1 day")
	require.Contains(t, sh.ok("sandbox action "+bought.ID), "TradeEvent")
	require.Contains(t, sh.ok("sandbox reads"), "BondingCurve")
	curve := sh.ok("sandbox derive --program pump.fun --account bondingCurve --with mint=" + coin)
	require.Equal(t, curve, sh.ok("sandbox derive --program Pump.fun --seed string:bonding-curve --seed address:"+coin))
	require.Contains(t, sh.ok("sandbox accounts "+curve), "Pump.fun.BondingCurve")
	require.Contains(t, sh.ok("sandbox accounts --program Pump.fun --type BondingCurve --where complete=false"), strings.TrimSpace(curve))
	sh.fails(77, "sandbox accounts "+solana.SysVarClockPubkey.String())

	require.Contains(t, sh.ok("sandbox sell "+coin+" --all"), "landed    Pump.fun.sell  +0.09")
	require.Zero(t, stack.Chain.TokenBalance(box.Wallet, mint))
	sh.ok("sandbox withdraw --lamports ALL")
	require.Zero(t, stack.Chain.Balance(box.Wallet))

	require.Len(t, asJSON[records](sh, 0, "sandbox history --status Landed --program pump.fun --since 24H").Items, 2)
	raw := asJSON[records](sh, 0, "sandbox history --raw --status landed --mint "+coin)
	require.Len(t, raw.Items, 2)
	require.NotEmpty(t, raw.Items[0].Raw)
	require.Contains(t, sh.ok("sandbox history --since 2999-01-01"), "Sandbox "+box.ID+"  history, newest first\n\n  No actions.")
}

func TestSandbox_Use_ChoosesForOneFolder(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	first := stack.NewSandbox(t, "", 0)
	second := first.Owner.NewSandbox(t, "", 0)
	here, elsewhere := agentShell(t, stack, first.AgentKey), agentShell(t, stack, first.AgentKey)
	require.Contains(t, here.ok("sandbox list"), "* sandbox-1")

	_, err := second.Owned.Grant(teststack.Context(t), first.AgentName, sandbox.GrantTerms{})
	require.NoError(t, err)
	require.NotContains(t, here.ok("sandbox list"), "*")
	here.fails(1, "sandbox use missing")
	here.ok("sandbox use SANDBOX-2")
	require.Contains(t, here.ok("sandbox list"), "* sandbox-2")
	require.Equal(t, second.ID, asJSON[sandbox.Detail](here, 0, "sandbox status").ID)
	require.Equal(t, first.ID, asJSON[sandbox.Detail](here, 0, "sandbox status --sandbox sandbox-1").ID)
	require.Equal(t, first.ID, asJSON[sandbox.Detail](here.with("A4_SANDBOX", first.ID), 0, "sandbox status").ID)
	require.Equal(t, sandbox.CodeSelectionRequired, asJSON[sandbox.Refusal](elsewhere, 1, "sandbox status").Code)
	require.Equal(t, second.ID, asJSON[sandbox.Detail](ownerShell(t, stack, first.Owner), 0, "sandbox status --sandbox sandbox-2").ID)
	require.Contains(t, here.ok("__complete sandbox use sand"), "sandbox-1\nsandbox-2\n")
}

func TestSandbox_History_MoreLineReadsTheRest(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	for range 5 {
		box.Refused(t, "{}", sandbox.CodeRequestInvalid)
	}
	box.Land(t, teststack.Withdraw(1000))
	sh := agentShell(t, stack, box.AgentKey)

	var pages []int
	for line, more := "sandbox history --limit 2 --status rejected --api-key "+box.AgentKey, true; more; {
		page := sh.ok(line)
		require.NotContains(t, page, box.AgentKey)
		pages = append(pages, strings.Count(page, "  rejected"))
		_, line, more = strings.Cut(page, "\nMore: a4 ")
	}
	require.Equal(t, []int{2, 2, 1}, pages)
	all := asJSON[records](sh, 0, "sandbox history --all --limit 2")
	require.Len(t, all.Items, 6)
	require.Empty(t, all.NextCursor)
	require.NotEmpty(t, asJSON[records](sh, 0, "sandbox history --limit 2").NextCursor)
}

func TestSandbox_Invoke_FilesKeysAndExitCodes(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	sh := agentShell(t, stack, box.AgentKey)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(teststack.Withdraw(1000) + "\r\n")
	require.NoError(t, err)
	sh.write("action.json", wide)

	require.True(t, asJSON[sandbox.Preview](sh, 0, "sandbox preview action.json").Pass)
	queued := asJSON[sandbox.Record](sh, 0, "sandbox invoke action.json --idempotency-key once --wait 0s")
	require.Equal(t, sandbox.StatusLanded, asJSON[sandbox.Record](sh, 0, "sandbox action --idempotency-key once --wait 1m").Status)
	again := asJSON[sandbox.Record](sh.piping(teststack.Withdraw(1000)), 0, "sandbox invoke - --idempotency-key once")
	require.Equal(t, queued.ID, again.ID)
	require.Equal(t, teststack.SOL+1000, stack.Chain.Balance(box.Owner.Address))

	require.Contains(t, sh.piping("{\n\"action\": \"withdraw\",\n\"arg\": {}}").fails(1, "sandbox invoke -"), "line 3")
	require.Contains(t, sh.piping(teststack.Transfer(solana.NewWallet().PublicKey(), teststack.SOL/2)).fails(1, "sandbox invoke -"), "transfer-allowlist")
	sh.with("A4_API_KEY", sandbox.NewAgentKey()).fails(77, "sandbox status")
	sh.with("A4_API_KEY", "").fails(77, "sandbox status")
	sh.fails(77, "owner pause --all")
	for _, line := range []string{
		"sandbox histroy", "sandbox invoke", "sandbox withdraw", "sandbox withdraw --sol 1,5", "sandbox withdraw --sol 1 --lamports 1",
		"sandbox history --limit 101", "sandbox history --status done", "sandbox history --csv --json", "sandbox status --sandbox=", "owner pause --label=",
	} {
		sh.fails(2, line)
	}

	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		refusal := sandbox.Refuse(sandbox.CodeRateLimited, "Slow down.")
		refusal.RetryAfterSeconds = 60
		w.WriteHeader(http.StatusTooManyRequests)
		_ = json.NewEncoder(w).Encode(refusal)
	}))
	defer busy.Close()
	require.Regexp(t, "retry after +1m", sh.fails(75, "sandbox status --api-url "+busy.URL))
}

func TestSandbox_History_AgentsTextStaysText(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	action := `{"action": "invoke", "args": {"instructions": [{"program": "=1+1\u001b[2J\u009b\u202e", "instruction": "x\n  landed"}]}}`
	_, err := box.ActJSON(teststack.Context(t), []byte(action), client.ActOptions{IdempotencyKey: "@SUM(A1);+1"})
	require.Error(t, err)
	sh := agentShell(t, stack, box.AgentKey)

	for _, line := range []string{"sandbox history", "sandbox history --json", "sandbox history --csv", "sandbox action --idempotency-key @SUM(A1);+1"} {
		output := sh.ok(line)
		require.Contains(t, output, "=1+1", line)
		require.False(t, strings.ContainsAny(output, "\x1b\u009b\u202e"), line)
		require.NotContains(t, output, "\n  landed", line)
	}
	rows, err := csv.NewReader(strings.NewReader(sh.ok("sandbox history --csv"))).ReadAll()
	require.NoError(t, err)
	require.Contains(t, rows[1], "'@SUM(A1);'+1")
	for _, cell := range rows[1] {
		require.NotRegexp(t, `^[=+@-]`, cell)
	}
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *lockedText) await(t *testing.T, want string) string {
	t.Helper()
	var seen string
	testenv.Eventually(t, fmt.Sprintf("output %q", want), func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		seen = l.text.String()
		return strings.Contains(seen, want)
	})
	return seen
}

func TestSandbox_Watch_CatchesUpAfterABreak(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	target, err := url.Parse(stack.APIURL)
	require.NoError(t, err)
	var down atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)

	ctx, stop := context.WithCancel(t.Context())
	var output lockedText
	exited := make(chan int, 1)
	sh := agentShell(t, stack, box.AgentKey).with("A4_API_URL", proxy.URL)
	go func() { exited <- sh.start(ctx, "sandbox watch", &output, &output) }()
	output.await(t, "Watching")
	box.Land(t, teststack.Withdraw(1000))
	output.await(t, "landed    withdraw  -0.000006 SOL")

	down.Store(true)
	proxy.CloseClientConnections()
	box.Land(t, teststack.Withdraw(2000))
	down.Store(false)
	seen := output.await(t, "landed    withdraw  -0.000007 SOL")
	require.Equal(t, 1, strings.Count(seen, "-0.000006 SOL"))
	stop()
	require.Zero(t, <-exited)
}

func TestSandbox_Buy_KeyOfTheFirstRelease_Replays(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	sh, buy := agentShell(t, stack, box.AgentKey), "sandbox buy "+mint.String()+" --idempotency-key from-before --sol "

	first := asJSON[sandbox.Record](sh, 0, buy+"0.1 --slippage-bps 100")
	require.Equal(t, first.ID, asJSON[sandbox.Record](sh, 0, buy+"0.1").ID)
	require.Equal(t, sandbox.CodeIdempotencyKeyReused, asJSON[sandbox.Refusal](sh, 1, buy+"0.2").Code)
}
