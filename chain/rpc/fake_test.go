package rpc_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
)

const urlSecret = "s3cret-k3y-in-url"

var (
	genesis      = solana.Hash{1}.String()
	otherGenesis = solana.Hash{2}.String()
)

// fakeNode gives the answers that no real node gives on demand. It knows its genesis hash; answer does the rest.
type fakeNode struct {
	*httptest.Server
	genesis atomic.Value
	mu      sync.Mutex
	bodies  []string
}

type answer func(w http.ResponseWriter, r *http.Request, body string)

func newFake(t *testing.T, respond answer) *fakeNode {
	t.Helper()
	node := &fakeNode{}
	node.genesis.Store(genesis)
	node.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !json.Valid(body) {
			t.Errorf("the request is not JSON: %s", body)
		}
		if strings.Contains(string(body), "getGenesisHash") {
			result(fmt.Sprintf("%q", node.genesis.Load()))(w, r, "")
			return
		}
		node.mu.Lock()
		node.bodies = append(node.bodies, string(body))
		node.mu.Unlock()
		respond(w, r, string(body))
	}))
	t.Cleanup(node.Close)
	return node
}

func (n *fakeNode) url() string { return n.URL + "/v2/" + urlSecret + "?api-key=" + urlSecret }

// calls counts the requests other than for the genesis hash.
func (n *fakeNode) calls() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.bodies)
}

func status(code int, body string, header ...string) answer {
	return func(w http.ResponseWriter, _ *http.Request, _ string) {
		if len(header) == 2 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func result(value string) answer {
	return status(http.StatusOK, `{"jsonrpc":"2.0","id":1,"usOut":3,"result":`+value+`}`)
}

func nodeError(code int, message string) answer {
	return status(http.StatusOK, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"error":{"code":%d,"message":%q}}`, code, message))
}

func hang(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }

func cut(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) }

// inTurn gives each answer once, and the last from then on.
func inTurn(answers ...answer) answer {
	var next atomic.Int32
	return func(w http.ResponseWriter, r *http.Request, body string) {
		answers[min(int(next.Add(1)), len(answers))-1](w, r, body)
	}
}

func clientOf(t *testing.T, config rpc.Config, nodes ...*fakeNode) *rpc.Client {
	t.Helper()
	for _, node := range nodes {
		config.URLs = append(config.URLs, node.url())
	}
	client, err := rpc.New(config)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}
