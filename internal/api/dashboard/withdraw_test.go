package dashboard_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/teststack"
)

func TestDashboard_WithdrawAToken_ShowsAllThatItCosts(t *testing.T) {
	t.Parallel()
	s := stack(t)
	box := s.NewSandbox(t, "", teststack.SOL)
	mint := localnettest.ExtendedMint(t, s.Chain, localnettest.Wallet(t, s.Chain, teststack.SOL), localnettest.Scaled(10), localnettest.TransferFee(100))
	localnettest.NameMint(t, s.Chain, mint, "ACME")
	_, err := s.Chain.MintTo(mint, box.Wallet, 123_456_700_000)
	require.NoError(t, err)
	v, base := visitAs(t, box.Owner), "/sandboxes/"+box.ID

	v.get(base).is(http.StatusOK, "1,234,567", "issuer says ACME", "scaled ×10")
	for _, amount := range []string{"all", "1,234,567"} {
		query := url.Values{"asset": {mint.String()}, "amount": {amount}, "key": {"one"}}
		v.get(base+"/withdraw/confirm?"+query.Encode()).is(http.StatusOK, "<dd>1,234,567</dd>", "12,345.67 of them", "<dt>Rent</dt><dd>0.00")
	}
}

func TestDashboard_WithdrawATokenThatIsGone_DoesNotOfferSOLInItsPlace(t *testing.T) {
	t.Parallel()
	box := stack(t).NewSandbox(t, "", teststack.SOL)
	query := url.Values{"asset": {solana.NewWallet().PublicKey().String()}, "amount": {"all"}, "key": {"one"}}
	page := visitAs(t, box.Owner).get("/sandboxes/"+box.ID+"/withdraw/confirm?"+query.Encode()).is(http.StatusUnprocessableEntity, "does not hold")
	require.Equal(t, []string{`value=""`}, page.all(`<option (value="\w*") selected`))
}
