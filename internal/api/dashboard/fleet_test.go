package dashboard_test

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
)

func TestDashboard_Fleet_RanksSandboxesAndGivesAStatement(t *testing.T) {
	t.Parallel()
	s := stack(t)
	owner := s.NewOwner(t)
	funded := func(lamports uint64) *teststack.Sandbox {
		box := owner.NewSandbox(t, teststack.PumpRules, 0)
		signature, err := s.Chain.Airdrop(box.Wallet, lamports)
		require.NoError(t, err)
		_, err = owner.RecordDeposit(t.Context(), signature.String())
		require.NoError(t, err)
		return box
	}
	winner, loser, low := funded(2*teststack.SOL), funded(10*teststack.SOL), funded(5_000_000)
	for box, lamports := range map[*teststack.Sandbox]uint64{winner: teststack.SOL, loser: 9 * teststack.SOL} {
		mint, err := s.Chain.CreateCoin(localnet.CoinOptions{})
		require.NoError(t, err)
		box.Land(t, teststack.Buy(mint, lamports))
		if box == winner {
			require.NoError(t, s.Chain.Buy(mint, 300_000_000_000_000))
		}
	}

	v := visitAs(t, owner)
	for _, path := range []string{"/", "/?range=30d"} {
		page := v.get(path).is(http.StatusOK, "Low on SOL", "0.005 SOL", "% used", "12.005")
		require.Equal(t, []string{winner.Name, loser.Name, low.Name, loser.Name}, page.all(`<li class="spread"><div><a [^>]*>([^<]*)`))
		require.NotContains(t, page.html, "NaN")
	}

	file := v.get("/statement?by=sandbox&month=" + time.Now().UTC().Format("2006-01")).is(http.StatusOK)
	lines, err := csv.NewReader(strings.NewReader(file.html)).ReadAll()
	require.NoError(t, err)
	require.Equal(t, [][]string{{"key", "name", "openingLamports", "depositsLamports"}, {low.ID, low.Name, "0", "5000000"}}, [][]string{lines[0][:4], lines[3][:4]})
	v.get("/statement?month=May").is(http.StatusUnprocessableEntity, "2026-11")
}
