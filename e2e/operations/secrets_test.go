package operations

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

const rpcSecret = "provider-key-8c1f0e77"

// send makes one request as the sandbox's agent, with no retry, and gives the answer as it came.
func send(t *testing.T, stack *dev.Stack, box *teststack.Sandbox, method, path, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(teststack.Context(t), method, stack.APIURL+"/v1/sandboxes/"+box.ID+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + box.AgentKey}, "Content-Type": {"application/json"}, "Idempotency-Key": {client.NewIdempotencyKey()},
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

func idIn(t *testing.T, record string) string {
	var parsed struct{ ID string }
	require.NoError(t, json.Unmarshal([]byte(record), &parsed))
	require.NotEmpty(t, parsed.ID, record)
	return parsed.ID
}

// transcript collects all that a run lets an agent or an operator see.
type transcript struct {
	strings.Builder
	t     *testing.T
	stack *dev.Stack
	box   *teststack.Sandbox
}

func (s *transcript) ask(method, path, body string) string {
	_, answer := send(s.t, s.stack, s.box, method, path, body)
	s.WriteString(answer)
	return answer
}

func (s *transcript) lookEverywhere() {
	s.ask(http.MethodPost, "/previews", withdrawal)
	for _, path := range []string{"", "/actions?includeRaw=true", "/holdings?includeRaw=true", "/accounts/" + s.box.Wallet.String()} {
		s.ask(http.MethodGet, path, "")
	}
	for _, service := range s.stack.Services() {
		for _, path := range []string{"/metrics", "/readyz", "/debug/pprof/cmdline", "/debug/pprof/goroutine?debug=2"} {
			_, body := get(service.MetricsURL + path)
			s.WriteString(body)
		}
	}
}

func TestServices_UnderFaults_LeakNoSecret(t *testing.T) {
	t.Parallel()
	dead := freeAddress(t)
	stack := teststack.Processes(t, dev.Config{NoDemo: true, Env: func(stack *dev.Stack, _ string, _ int) []string {
		return []string{
			fmt.Sprintf("A4_RPC_URL=%s?api-key=%s,http://user:%[2]s@%s/v2/%[2]s", stack.RPCURL, rpcSecret, dead),
			fmt.Sprintf("A4_WS_URL=ws://%s/%s,%s?api-key=%[2]s", dead, rpcSecret, stack.Chain.WSURL()),
			"A4_LOG_LEVEL=debug", "A4_PPROF=true",
		}
	}})
	box := teststack.NewOwnerOn(t, stack).NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	seen := &transcript{t: t, stack: stack, box: box}
	box.Land(t, withdrawal)
	seen.ask(http.MethodPost, "/actions", toStranger)

	unlanded := failEverySend(t, seen)
	for _, fault := range []*localnet.Reply{
		localnet.Disconnect(),
		localnet.HTTPStatus(http.StatusForbidden, "unknown key "+rpcSecret),
		localnet.Error(-32005, "no node for "+stack.RPCURL+"?api-key="+rpcSecret+", key "+rpcSecret),
		localnet.RateLimited(`{"key": "`+rpcSecret+`"}`, time.Second),
	} {
		remove := stack.Chain.Before("", localnet.Always(fault))
		seen.ask(http.MethodPost, "/actions?wait=300ms", withdrawal)
		seen.lookEverywhere()
		remove()
	}
	stack.Redis.Kill()
	stack.Postgres.Kill()
	for _, service := range stack.Services() {
		awaitReadiness(t, service, http.StatusServiceUnavailable, `"postgres":`)
	}
	seen.lookEverywhere()
	require.NoError(t, stack.Redis.Start(teststack.Context(t)))
	require.NoError(t, stack.Postgres.Start(teststack.Context(t)))

	for _, service := range stack.Services() {
		require.NoError(t, service.Stop(), "SIGTERM ends it with status 0")
		log := readFile(t, service.LogFile())
		seen.WriteString(log)
		for line := range strings.Lines(log) {
			require.True(t, json.Valid([]byte(line)), "%s logged a line that is not JSON: %s", service.Name(), line)
		}
	}
	require.Contains(t, seen.String(), "[redacted]", "the faults reached the transcript")
	for what, secret := range secretsOf(t, stack, box, unlanded) {
		if at := strings.Index(seen.String(), secret); at >= 0 {
			t.Errorf("%s shows in: %s", what, seen.String()[max(0, at-300):at+len(secret)])
		}
	}
}

// failEverySend has the node refuse all transactions, quoting them, and gives one that was signed and so never lands.
func failEverySend(t *testing.T, seen *transcript) []byte {
	sent := make(chan []byte, 1)
	seen.stack.Chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		var tx []byte
		_ = json.Unmarshal(call.Params[0], &tx)
		select {
		case sent <- tx:
		default:
		}
		return localnet.Error(-32602, "cannot take "+string(call.Params[0]))
	})
	seen.ask(http.MethodPost, "/actions?wait=0s", withdrawal)
	testenv.Eventually(t, "a send", func() bool { return len(sent) > 0 })
	return <-sent
}

func secretsOf(t *testing.T, stack *dev.Stack, box *teststack.Sandbox, unlanded []byte) map[string]string {
	master, err := hex.DecodeString(strings.TrimSpace(readFile(t, stack.MasterKeyFile)))
	require.NoError(t, err)
	// This is also the recipe that docs/operations.md gives for recovering a wallet.
	seed, err := hkdf.Key(sha256.New, master, []byte("paddock/keys/v1"), "wallet\x00"+string(box.Owner.Address[:])+box.Name, ed25519.SeedSize)
	require.NoError(t, err)
	wallet := solana.PrivateKey(ed25519.NewKeyFromSeed(seed))
	require.Equal(t, box.Wallet, wallet.PublicKey())

	secrets := map[string]string{"the RPC key": rpcSecret, "the RPC URL": stack.RPCURL, "the agent's key": box.AgentKey}
	for what, address := range map[string]string{"the database password": stack.DatabaseURL, "the Redis password": stack.RedisURL} {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		secrets[what], _ = parsed.User.Password()
	}
	for what, raw := range map[string][]byte{"the master key": master, "the wallet's seed": seed, "the wallet's key": wallet, "an unlanded transaction": unlanded} {
		for form, text := range map[string]string{
			"hex": hex.EncodeToString(raw), "base64": base64.StdEncoding.EncodeToString(raw), "base58": solana.Base58(raw).String(), "numbers": fmt.Sprintf("%d", raw),
		} {
			secrets[what+" in "+form] = text[:32]
		}
	}
	return secrets
}
