package dashboard_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
)

func TestDashboard_ExitsOnlyAndLiquidate_GetASandboxFlat(t *testing.T) {
	t.Parallel()
	s := stack(t)
	coin, err := s.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	box := s.NewSandbox(t, teststack.PumpRules, teststack.SOL)
	box.Land(t, teststack.Buy(coin, teststack.SOL/10))
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID

	v.post("/exits-only", "all", "").is(http.StatusSeeOther)
	v.get(base).is(http.StatusOK, "can only sell and withdraw", "Stop exits too")
	v.get("/").is(http.StatusOK, "exits only", "Pause all", "Resume all")

	form := v.get(base+"/liquidate").is(http.StatusOK, "Sell every token in "+box.Name)
	v.post(base+"/liquidate", "key", form.input("key"), "slippageBps", "5%").is(http.StatusUnprocessableEntity, "whole number", "such as 500 for 5%.")
	require.Positive(t, s.Chain.TokenBalance(box.Wallet, coin))
	v.post(base+"/liquidate", form.inputs("key", "slippageBps")...).is(http.StatusOK, "Nothing is left to sell", "landed")
	require.Zero(t, s.Chain.TokenBalance(box.Wallet, coin))
	v.post("/liquidate", v.get("/liquidate").inputs("key", "slippageBps")...).is(http.StatusOK, "1 sandbox had nothing to sell")
	v.get("/log").is(http.StatusOK, "Started a liquidation")
}
