package cli_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func csvByName(t *testing.T, text string) (rows []map[string]string) {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestOwner_Report_FollowsAFundingAndATrade(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.PumpRules, 0)
	owner, agent := ownerShell(t, stack, box.Owner), agentShell(t, stack, box.AgentKey)
	mint, err := stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	owner.ok("owner fund sandbox-1 --sol 0.5 --yes")
	box.Land(t, teststack.Buy(mint, teststack.SOL/10))

	report := asJSON[sandbox.Report](owner, 0, "owner report --from 1h --sandbox sandbox-1")
	assert.Empty(t, report.Warnings)
	assert.EqualValues(t, teststack.SOL/2, report.Totals.DepositsLamports.Magnitude)
	assert.EqualValues(t, stack.Chain.Balance(box.Wallet), report.Totals.ClosingLamports.Magnitude)
	assert.Regexp(t, `deposits +\+0\.5`, owner.ok("owner report"))
	byMint := csvByName(t, owner.ok("owner report --by Mint --csv"))
	assert.Contains(t, []string{byMint[0]["key"] + byMint[0]["purchasesLamports"], byMint[1]["key"] + byMint[1]["purchasesLamports"]},
		mint.String()+report.Totals.PurchasesLamports.String())

	token := asJSON[sandbox.Holdings](agent, 0, "sandbox holdings").Tokens[0]
	profit := asJSON[sandbox.Detail](agent, 0, "sandbox status").Profit
	assert.Equal(t, sandbox.Change(*token.CostLamports, *token.ValueLamports), profit.UnrealizedLamports)
	assert.Equal(t, report.Totals.ProfitLamports, profit.ProfitLamports)

	history := csvByName(t, owner.ok("owner history --csv"))
	require.Len(t, history, 2)
	assert.Equal(t, []string{"Pump.fun", box.Owner.Address.String()}, []string{history[0]["counterparty"], history[1]["counterparty"]})
	assert.Equal(t, []string{wording.Decimal(report.Totals.VenueFeesLamports.Magnitude, 9), wording.Decimal(report.Totals.RentLamports.Magnitude, 9)},
		[]string{history[0]["venueFeeSol"], history[0]["rentSol"]})

	assert.Contains(t, owner.fails(2, "owner report --by week"), "sandbox, mint")
	for line, cause := range map[string]string{
		"--from 1h --until 2h": "not after from", "--by hour": "7 days", "--label none": "No sandbox has", "--sandbox nobody": "nobody",
	} {
		var stderr strings.Builder
		assert.NotZero(t, owner.start(t.Context(), "owner report "+line, &stderr, &stderr))
		assert.Contains(t, stderr.String(), cause)
	}
	other := stack.NewOwner(t)
	assert.Empty(t, asJSON[sandbox.Report](ownerShell(t, stack, other), 0, "owner report --by day").Rows)
	_, err = other.RecordDeposit(t.Context(), history[1]["signature"])
	assert.ErrorContains(t, err, "no deposit to any of your sandboxes")
}
