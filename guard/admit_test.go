package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/sandbox"
)

func TestGuard_Admit_WeighsUsage(t *testing.T) {
	t.Parallel()
	pump, mint := sandbox.ProgramMeter(programID("Pump.fun").String()), coin.String()
	sells := func(s *scene) *chain.Trace { return s.run(s.sell(s.holds(wallet, coin, 300), 100, 5)) }
	half, limitedCoin := buys(1, sol/2), pumpLimited+spendLimit(coin, 10)
	type bought = map[string]sandbox.Amount
	for name, c := range map[string]struct {
		rules string
		trace func(*scene) *chain.Trace
		usage sandbox.Usage
		want  sandbox.Code
		wait  bool
	}{
		"what is left":                      {pumpLimited, half, sandbox.Usage{Settled: sandbox.Charges{pump: sol / 4}, Reserved: sandbox.Charges{pump: sol / 4}}, passes, false},
		"spent":                             {pumpLimited, half, sandbox.Usage{Settled: sandbox.Charges{pump: sol/2 + 1}}, sandbox.CodeLimitWindow, false},
		"reserved":                          {pumpLimited, half, sandbox.Usage{Reserved: sandbox.Charges{pump: sol/2 + 1}}, sandbox.CodeLimitWindow, true},
		"the balance in flight":             {pumpOnly, half, sandbox.Usage{InFlight: sandbox.Debits{sandbox.SOL: 9*sol + sol/2 - fee - 1}}, sandbox.CodeInsufficientFunds, true},
		"room beside the flight":            {pumpOnly, half, sandbox.Usage{InFlight: sandbox.Debits{sandbox.SOL: 9 * sol}}, passes, false},
		"a maximum past the balance, alone": {pumpOnly, buysKeeping(1, 50*sol, exitReserve), sandbox.Usage{}, passes, false},
		"an exit past the limit":            {pumpLimited, sells, sandbox.Usage{Settled: sandbox.Charges{pump: 5 * sol}}, passes, false},
		"tokens in flight":                  {pumpOnly, sells, sandbox.Usage{InFlight: sandbox.Debits{mint: 201}}, sandbox.CodeInsufficientFunds, true},
		"tokens that were bought":           {limitedCoin, sells, sandbox.Usage{Acquired: bought{mint: 90}}, passes, false},
		"tokens that were not":              {limitedCoin, sells, sandbox.Usage{Acquired: bought{mint: 89}}, sandbox.CodeLimitToken, false},
		"bought tokens that another sells":  {limitedCoin, sells, sandbox.Usage{Acquired: bought{mint: 100}, InFlight: sandbox.Debits{mint: 100}}, sandbox.CodeLimitToken, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := guardOf(c.rules)
			admission := g.Admit(g.Judge(c.trace(newScene()), false), c.usage)
			require.Equal(t, c.want, codeOf(admission.Refusal))
			require.Equal(t, c.wait, admission.Wait)
			require.Equal(t, c.want == passes, admission.Charges != nil)
		})
	}
}

func TestGuard_Admit_AnEmptyVerdictIsRefused(t *testing.T) {
	t.Parallel()
	require.NotNil(t, guardOf(pumpOnly).Admit(guard.Verdict{}, sandbox.Usage{}).Refusal)
}

func TestGuard_Needs_NamesEveryWindowThatBinds(t *testing.T) {
	t.Parallel()
	g := guardOf(pumpLimited + "," + windowed + spendLimit("*", 50))
	windows, mints := g.Needs(g.Judge(buysWithUSDC(newScene()), false))
	require.Equal(t, []string{usdc.String()}, mints)
	require.Equal(t, []sandbox.Window{{Meter: sandbox.MeterOutflow, Seconds: 3600}, {Meter: sandbox.TokenMeter(usdc.String()), Seconds: 60}}, windows)
}

func TestGuard_Limits_SaysWhatIsLeft(t *testing.T) {
	t.Parallel()
	g, meter := guardOf(pumpLimited+spendLimit("*", 50)), sandbox.TokenMeter(usdc.String())
	mints := []string{usdc.String()}
	left := map[string]sandbox.Amount{}
	for _, limit := range g.Limits(mints, sandbox.Usage{Settled: sandbox.Charges{meter: 20}, Reserved: sandbox.Charges{meter: 5}}) {
		left[limit.Label] = limit.Remaining
	}
	require.Equal(t, map[string]sandbox.Amount{"Pump.fun spend": sol, "spending " + usdc.String(): 25, "spending any other mint": 50, "priority fees": sol / 20}, left)
	require.Contains(t, g.Windows(mints), sandbox.Window{Meter: meter, Seconds: 60})
}

func BenchmarkGuard_JudgeAndAdmit_PumpBuy(b *testing.B) {
	s, g := newScene(), guardOf(pumpLimited)
	trace := s.run(s.open(wallet, coin), s.buy(associated(wallet, coin), 10, 50, s.pay(named("feeRecipient"), 1), s.pay(named("creatorVault"), 1)))
	b.ReportAllocs()
	for b.Loop() {
		if admission := g.Admit(g.Judge(trace, false), sandbox.Usage{}); admission.Refusal != nil {
			b.Fatal(admission.Refusal)
		}
	}
}
