// Package jupiterapi stands in for Jupiter's API, on loopback. It finds routes through the Raydium pools that it is
// told of, and lies when it is told to.
package jupiterapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
	"paddock/jobs"
)

// Key is the only one that the API takes.
const Key = "stand-in-key"

// API is safe for concurrent use.
type API struct {
	server *httptest.Server
	chain  *localnet.Chain

	mu      sync.Mutex
	pools   []pool
	changes map[solana.PublicKey]func(*Answer)
	queries map[solana.PublicKey][]url.Values
}

// Start serves until Close.
func Start(chain *localnet.Chain) *API {
	api := &API{chain: chain, changes: map[solana.PublicKey]func(*Answer){}, queries: map[solana.PublicKey][]url.Values{}}
	api.server = httptest.NewServer(http.HandlerFunc(api.serve))
	return api
}

func (api *API) Close() { api.server.Close() }

// Settings point Paddock at the API, with no limit on its rate.
func (api *API) Settings() *jobs.Jupiter { return &jobs.Jupiter{URL: api.server.URL, Key: Key} }

// Change has each answer for a wallet changed before it is sent. Nil makes them honest again.
func (api *API) Change(wallet solana.PublicKey, change func(*Answer)) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.changes[wallet] = change
}

// Queries lists what has been asked for a wallet.
func (api *API) Queries(wallet solana.PublicKey) []url.Values {
	api.mu.Lock()
	defer api.mu.Unlock()
	return slices.Clone(api.queries[wallet])
}

func (api *API) serve(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	address := func(key string) solana.PublicKey {
		parsed, _ := solana.PublicKeyFromBase58(query.Get(key))
		return parsed
	}
	amount, _ := strconv.ParseUint(query.Get("amount"), 10, 64)
	slippage, _ := strconv.ParseUint(query.Get("slippageBps"), 10, 16)
	wallet := address("taker")
	api.mu.Lock()
	api.queries[wallet] = append(api.queries[wallet], query)
	change, hops := api.changes[wallet], findHops(api.pools, address("inputMint"), address("outputMint"))
	api.mu.Unlock()

	switch {
	case r.URL.Path != "/build":
		http.NotFound(w, r)
	case r.Header.Get("x-api-key") != Key:
		w.WriteHeader(http.StatusUnauthorized)
	case hops == nil || !slices.Contains(strings.Split(query.Get("dexes"), ","), "Raydium"):
		http.Error(w, `{"error": "No routes found"}`, http.StatusBadRequest)
	default:
		answer := api.answer(wallet, hops, amount, uint16(slippage))
		if change != nil {
			change(answer)
		}
		w.WriteHeader(answer.Status)
		_ = json.NewEncoder(w).Encode(answer.body())
	}
}
