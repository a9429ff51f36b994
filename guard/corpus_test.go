package guard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

func mainnetTrace(t *testing.T, name string) *chain.Trace {
	t.Helper()
	return must(chain.ParseTransaction(must(os.ReadFile(filepath.Join(testenv.Corpus(t), "transactions", name)))))
}

func judgeAs(trace *chain.Trace, allowlist ...string) (*guard.Guard, guard.Verdict) {
	rules := rulesOf(anyProgram)
	rules.TransferAllowlist = allowlist
	g := must(guard.New(rules, registry(), trace.Keys[0].Address, owner))
	return g, g.Judge(trace, false)
}

// Each transaction passes exactly when every wallet that it pays, outside the program's roles, is on the allowlist.
func TestGuard_Judge_MainnetTradesAndTransfers(t *testing.T) {
	t.Parallel()
	for name, recipients := range map[string]string{
		"pump_sell_2024_dec":                 "",
		"pump_sell_failed.parsed":            "",
		"token_transfer_checked_to_self":     "",
		"pump_buy_2025_jul_direct.base64":    "FCjUJZ1qozm1e8romw216qyfQMaaWKxWsuySnumVCCNe",
		"pump_buy_and_sell_2024.parsed":      "JBfdxsh3DEXfpeTUrQe94hpKQ8yxBqVRqRiSRvemUA4i",
		"pump_sell_2024":                     "HWEoBxYs7ssKuudEjzjmpfJVX7Dvi7wescFsVx2L5yoY",
		"pumpswap_buy_direct_wsol.converted": "96gYZGLnJYVFmbjzopPSU6QiEV5fGqZNyN9nmNhvrZU5",
		"sol_transfer.parsed":                "3eF3iBQqi2DmDLS7o9y8gG7necF5VBbwYy5gqF7sh899",
		"sol_transfer_v0":                    "DfXygSm4jCyNCybVYYK6DwvWqjKee8pbDmJGcLWNDXjh",
		"token2022_transfer":                 "5Sp1e78jLb9b4B8FMFEGobzQCc9kW23tydFNaeGsNJSt",
		"token_transfer_usdc":                "3UJQqKq8Xyx4aVRmHgEwpQZiW7toYRQCTy6Bgp1RdKnK",
		"token_transfer_sponsored_fee_payer": "B1nzrk99FEDAYB2M82yepdvEv1YBRJKcx5Y5R6MSDW1Q",
		"pump_buy_2024_bundle": "7SPkzf8DSxdemSKMEEKquRKEYrdDjcuHaQwac5nvnB4b GdCFP1doq784rQTHJDuvpLchVWoMtJwdAM8MQTCHWTuz " +
			"8rL9duqqeBRzZZyiz77xgfzDUdbR99TPjmVk5D1LNHuL",
		"token_transfer": "DNfuF1L62WWyW3pNakVkyGGFzVVhj4Yr52jSmdTyeBHm FTg1gqW7vPm4kdU1LPM7JJnizbgPdRDy2PitKw6mY27j " +
			"69ngexW9UkgRp5KFjLpaK9XNSCxUFmps6jYmqhK3q6m9 7XgBprwnRfFHd287pnNQj4AZ6Yb9QE5pJ6ChQ3zhsGpJ 4Be9CvxqHW6BYiRAxW9Q3xu1ycTMWaL5z8NX4HR3ha7t",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trace, allowlist := mainnetTrace(t, name+".json"), strings.Fields(recipients)
			_, verdict := judgeAs(trace, allowlist...)
			require.Nil(t, verdict.Refusal)
			require.Equal(t, name == "pump_sell_2024_dec", verdict.Exit)
			for i, left := range allowlist {
				_, verdict = judgeAs(trace, append(allowlist[:i:i], allowlist[i+1:]...)...)
				require.Equal(t, sandbox.CodeDestinationNotAllowed, codeOf(verdict.Refusal), "without %s", left)
			}
		})
	}
}

func TestGuard_Judge_MainnetTransactionsThatNoAllowlistSaves(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]sandbox.Code{
		"pump_buy_2024_dec":                     sandbox.CodeGuardProgramNotAllowlisted,
		"pump_buy_2025_via_photon":              sandbox.CodeGuardProgramNotAllowlisted,
		"pump_buy_v2_2026.parsed":               sandbox.CodeGuardProgramNotAllowlisted,
		"pump_create_buy_2024_v0":               sandbox.CodeGuardProgramNotAllowlisted,
		"jupiter_route_pumpswap_sell":           sandbox.CodeGuardProgramNotAllowlisted,
		"sol_transfer_legacy":                   sandbox.CodeGuardProgramNotAllowlisted,
		"pump_create_v2_buy_2026_noslot.base64": sandbox.CodeGuardInstructionNotAllowlisted,
		"nonce_transfer":                        sandbox.CodeAuthorityChange,
		"nonce_sol_multi_transfer.parsed":       sandbox.CodeAuthorityChange,
	} {
		_, verdict := judgeAs(mainnetTrace(t, name+".json"))
		require.Equal(t, want, codeOf(verdict.Refusal), name)
	}
}

// The chain's balances are the witness: whatever the verdict, a landing is never charged less than its payer lost.
func TestGuard_Settle_CoversWhatEveryMainnetPayerLost(t *testing.T) {
	t.Parallel()
	judged := 0
	for _, entry := range must(os.ReadDir(filepath.Join(testenv.Corpus(t), "transactions"))) {
		if strings.HasSuffix(entry.Name(), ".expected.json") {
			continue
		}
		trace := mainnetTrace(t, entry.Name())
		g, verdict := judgeAs(trace)
		payer := trace.Keys[0].Address
		before, after := trace.Keys[0].Before+wrappedBy(payer, trace.TokensBefore), trace.Keys[0].After+wrappedBy(payer, trace.TokensAfter)
		require.GreaterOrEqual(t, g.Settle(verdict, nil)[sandbox.MeterOutflow], sandbox.Amount(before).Minus(sandbox.Amount(after)), entry.Name())
		judged++
	}
	require.Greater(t, judged, 50)
}

func wrappedBy(holder address, balances []chain.TokenBalance) (lamports uint64) {
	for _, balance := range balances {
		if balance.Owner == holder && balance.Mint == mustAddress("So11111111111111111111111111111111111111112") {
			lamports += balance.Amount
		}
	}
	return lamports
}
