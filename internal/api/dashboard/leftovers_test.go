package dashboard_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestDashboard_WithdrawAll_ListsWhatStaysWithItsAmount(t *testing.T) {
	t.Parallel()
	s := stack(t)
	box := s.NewSandbox(t, "", teststack.SOL)
	mint, err := s.Chain.CreateMint(localnet.MintOptions{})
	require.NoError(t, err)
	_, err = s.Chain.MintTo(mint, box.Wallet, 4321)
	require.NoError(t, err)
	v, base, left := visitAs(t, box.Owner), "/sandboxes/"+box.ID, "4321 tokens of "+mint.String()

	v.get(base+"/withdraw/confirm?key=k&asset=SOL&amount=all").is(http.StatusOK, left)
	all := sandbox.Action{Action: sandbox.ActionWithdraw, Args: sandbox.Args{Lamports: &sandbox.Quantity{All: true}}}
	record, err := box.Owned.Act(teststack.Context(t), all, client.ActOptions{})
	require.NoError(t, err)
	v.get(base+"/actions/"+record.ID).is(http.StatusOK, left)
	v.post(base+"/sweep", "key", "sweep").is(http.StatusOK, "some things remain", "4321 raw units of "+mint.String(), "or 4321 tokens", "Send 0.00")
}
