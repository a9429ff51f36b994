package localnet_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
)

const (
	sol     = solana.LAMPORTS_PER_SOL
	baseFee = 5000
	patient = time.Minute
)

type object = map[string]any

var confirmed = object{"commitment": "confirmed", "encoding": "base64", "maxSupportedTransactionVersion": 1}

// node is a test's client of one endpoint, with a funded wallet.
type node struct {
	testing.TB
	*localnet.Chain
	url    string
	wallet solana.PrivateKey
}

// still starts a chain that makes a block only when told to.
func still(tb testing.TB, config localnet.Config) node {
	config.SlotTime = time.Hour
	chain := localnettest.Start(tb, config)
	n := node{tb, chain, chain.URL(), localnettest.Wallet(tb, chain, 100*sol)}
	require.NoError(tb, chain.Finalize())
	return n
}

func (n node) second() (node, *localnet.Endpoint) {
	endpoint, err := n.NewEndpoint()
	require.NoError(n, err)
	n.url = endpoint.URL()
	return n, endpoint
}

func (n node) advance(blocks int) { require.NoError(n, n.AdvanceSlots(blocks)) }

func (n node) post(ctx context.Context, body []byte) (*http.Response, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.url, bytes.NewReader(body))
	require.NoError(n, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response, body, err
}

func call(method string, params ...any) object {
	return object{"jsonrpc": "2.0", "id": "a", "method": method, "params": params}
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

// document is decoded JSON.
type document struct{ value any }

func decode(tb testing.TB, text []byte) (d document) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(tb, decoder.Decode(&d.value), "%s", text)
	return d
}

// at returns the JSON at a dotted path, or "absent".
func (d document) at(path string) string {
	value := d.value
	for step := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := value.(type) {
		case object:
			value, found = parent[step]
		case []any:
			if i, err := strconv.Atoi(step); step == "#" {
				value, found = len(parent), true
			} else if err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			return "absent"
		}
	}
	return string(encode(value))
}

// has checks the JSON at each path. A string is JSON already; any other value is encoded.
func (d document) has(tb testing.TB, want object) {
	tb.Helper()
	for path, value := range want {
		text, isJSON := value.(string)
		if !isJSON {
			text = string(encode(value))
		}
		require.Equal(tb, text, d.at(path), "%s in %s", path, encode(d.value))
	}
}

func (n node) call(method string, params ...any) document {
	_, body, err := n.post(n.Context(), encode(call(method, params...)))
	require.NoError(n, err)
	return decode(n, body)
}

func newAddress() solana.PublicKey { return solana.NewWallet().PublicKey() }

func (n node) pay(to solana.PublicKey, lamports uint64) solana.Instruction {
	return system.NewTransferInstruction(lamports, n.wallet.PublicKey(), to).Build()
}

type signed struct {
	signature solana.Signature
	text      string
	lastValid uint64
}

func (n node) sign(instructions []solana.Instruction, options ...solana.TransactionOption) signed {
	blockhash, lastValid := n.LatestBlockhash()
	tx, err := solana.NewTransaction(instructions, blockhash, append(options, solana.TransactionPayer(n.wallet.PublicKey()))...)
	require.NoError(n, err)
	_, err = tx.Sign(func(solana.PublicKey) *solana.PrivateKey { return &n.wallet })
	require.NoError(n, err)
	raw, err := tx.MarshalBinary()
	require.NoError(n, err)
	return signed{tx.Signatures[0], base64.StdEncoding.EncodeToString(raw), lastValid}
}

func (n node) transfer(to solana.PublicKey, lamports uint64) signed {
	return n.sign([]solana.Instruction{n.pay(to, lamports)})
}

func (n node) send(tx signed) document {
	return n.call("sendTransaction", tx.text, object{"encoding": "base64", "preflightCommitment": "confirmed"})
}

func (n node) push(tx signed) {
	n.call("sendTransaction", tx.text, object{"encoding": "base64", "skipPreflight": true}).has(n, object{"result": tx.signature})
}

func (n node) land(tx signed) *localnet.Landed {
	n.push(tx)
	n.advance(1)
	return n.landed(tx)
}

func (n node) landed(tx signed) *localnet.Landed {
	landed, err := n.Transaction(tx.signature)
	require.NoError(n, err)
	return landed
}

func (n node) status(tx signed, search bool) document {
	return n.call("getSignatureStatuses", []any{tx.signature}, object{"searchTransactionHistory": search})
}

func (n node) simulate(tx signed, options object) document {
	options["encoding"], options["commitment"] = "base64", "confirmed"
	return n.call("simulateTransaction", tx.text, options)
}
