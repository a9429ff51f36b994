package dashboard

import (
	"math"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/sandbox"
)

func TestFigures_LargeAndSmall_KeepEveryDigit(t *testing.T) {
	t.Parallel()
	require.Equal(t, figure{"18,446,744,073.709", "551615"}, splitFigure(math.MaxUint64))
	require.Equal(t, figure{"1000", ""}, splitFigure(1e12))
}

func TestHoldingsPage_PositionAndStaleRead_AreShownAsText(t *testing.T) {
	t.Parallel()
	recorder := httptest.NewRecorder()
	v := &visit{dashboard: &dashboard{}, w: recorder, r: httptest.NewRequest("GET", "/", nil), Sandbox: &sandbox.Detail{}}
	require.NoError(t, v.render("holdings", holdingsPage{Holdings: &sandbox.Holdings{Stale: true, Positions: []sandbox.Position{{
		Label: "obligation", Account: testAddress(1), Decoded: map[string]any{"name": "<b>", "deposits": []any{map[string]any{"<i>": "5"}}},
	}}}}))
	for _, text := range []string{"may be out of date", "<summary>obligation", "<dd>&lt;b&gt;</dd>", "&#34;&lt;i&gt;&#34;: &#34;5&#34;"} {
		require.Contains(t, recorder.Body.String(), text)
	}
}

func TestDrawChart_Balances_AreStepsFromZero(t *testing.T) {
	t.Parallel()
	start := time.Now()
	drawn := drawChart([]sandbox.BalancePoint{{At: start, Sol: 3e9}, {At: start.Add(time.Hour), Sol: 1e9}, {At: start.Add(4 * time.Hour), Sol: 1e9}})
	require.Equal(t, []string{"4", "3", "2", "1", "0"}, drawn.Ticks)
	require.Equal(t, "M0 50.0H250.0V150.0H1000.0V150.0", drawn.Line)
}

func TestRoundUp_AnyBalance_FitsTheChartClosely(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		amount := sandbox.Amount(rapid.Uint64Range(10, math.MaxUint64/chartBands+1).Draw(t, "amount"))
		require.GreaterOrEqual(t, roundUp(amount), amount)
		require.LessOrEqual(t, roundUp(amount), amount+amount/2)
	})
}
