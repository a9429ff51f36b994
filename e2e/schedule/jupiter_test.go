package schedule

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/jupiter"
	"paddock/internal/base/lighthouse"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/jupiterapi"
	"paddock/internal/testkit/testenv"
)

// Under `make test-dumps` most worlds have Jupiter and Lighthouse. Their rules enable Jupiter in Raydium's place, and
// assert on chain. The oracle holds a route to all that it holds a trade on Raydium to.

// worldsWithDumps is enough to land some of each kind of route.
const worldsWithDumps = 12

func (s *stage) deployDumps(t *testing.T) {
	if testenv.HasDumps() {
		for id, file := range map[address]string{jupiter.ID: "jupiter.so", lighthouse.ID: "lighthouse.so"} {
			require.NoError(t, s.Chain.AddProgram(id, must(os.ReadFile(testenv.Dump(t, file)))))
		}
	}
}

func (w *world) isRouted() bool { return testenv.HasDumps() && w.seed%4 != 0 }

// routed gives the rules as a routed world has them. Every third world goes without assertions, so that they hide no fault of the guard.
func (w *world) routed(t *testing.T, document []byte) []byte {
	if !w.isRouted() {
		return document
	}
	var rules object
	require.NoError(t, json.Unmarshal(document, &rules))
	for _, program := range rules["programs"].([]any) {
		if program := program.(object); program["name"] == raydium {
			program["name"] = "Jupiter"
			delete(program, "markets")
		}
	}
	rules["assertOnChain"] = w.seed%3 != 0
	return must(json.Marshal(rules))
}

func (w *world) offerPools(t *testing.T) {
	if w.isRouted() {
		require.NoError(t, errors.Join(w.JupiterAPI.AddPool(w.pools.listed), w.JupiterAPI.AddPool(w.pools.pair)))
	}
}

func init() {
	if testenv.HasDumps() {
		wholeActions = append(wholeActions, entry[phrase]{"route", 16, (*world).route})
	}
}

// route makes up for the invokes of Raydium, which a routed world's rules refuse.
func (w *world) route(s scene, o *order) {
	if w.isRouted() && raydiumVenue.trades(s.mint) {
		w.swap(s, o)
	}
}

// chooseAnswers says how Jupiter's API answers the sandbox from now on.
func (w *world) chooseAnswers(s scene) {
	if !w.isRouted() {
		return
	}
	form, lie := pick(w, jupiter.Direct, jupiter.Shared), func(*jupiterapi.Answer) {}
	switch w.random.IntN(8) {
	case 0:
		told := jupiterapi.Lies[pick(w, slices.Sorted(maps.Keys(jupiterapi.Lies))...)]
		lie = func(a *jupiterapi.Answer) { told(a, w.stranger) }
	case 1:
		lie = func(a *jupiterapi.Answer) { a.Quote = 1 }
	case 2:
		lie = func(a *jupiterapi.Answer) { a.Quote += a.Quote / 5 }
	case 3, 4:
		// The account may be opened, closed or handed to the sandbox before the landing.
		lie = func(a *jupiterapi.Answer) { a.Last.Append(solana.Meta(s.spot.address).WRITE()) }
	}
	w.JupiterAPI.Change(s.box.Wallet, func(a *jupiterapi.Answer) {
		a.Name = form
		lie(a)
	})
}

func (w *world) countRoutes(landed *localnet.Landed) {
	for name, program := range map[string]address{"landed through Jupiter": jupiter.ID, "landed with assertions": lighthouse.ID} {
		if landed.Err == "" && slices.Contains(landed.Keys, program) {
			w.counts[name]++
		}
	}
}

func assertRoutesLanded(t *testing.T, counts map[string]int) {
	if testenv.HasDumps() {
		assert.Positive(t, counts["landed through Jupiter"])
		assert.Positive(t, counts["landed with assertions"])
	}
}
