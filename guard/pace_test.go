package guard_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/guard"
	"paddock/sandbox"
)

const wastedFees sandbox.Meter = "wasted-fees"

// clock plays the store: it sums what landings were charged over the windows that the guard asks for.
type clock struct {
	now     int64
	charged []timedCharge
}

type timedCharge struct {
	at      int64
	charges sandbox.Charges
}

func (c *clock) admit(g *guard.Guard, verdict guard.Verdict) guard.Admission {
	usage := sandbox.Usage{Settled: sandbox.Charges{sandbox.MeterOutflow: sol}, Acquired: map[string]sandbox.Amount{coin.String(): 100}}
	windows, _ := g.Needs(verdict)
	for _, window := range windows {
		for _, charge := range c.charged {
			if window.Meter != sandbox.MeterOutflow && charge.at > c.now-window.Seconds {
				usage.Settled[window.Meter] += charge.charges[window.Meter]
			}
		}
	}
	return g.Admit(verdict, usage)
}

func (c *clock) land(g *guard.Guard, verdict guard.Verdict) {
	c.charged = append(c.charged, timedCharge{c.now, g.Settle(verdict, nil)})
}

func withdrawal(g *guard.Guard, lamports uint64) guard.Verdict {
	s := newScene()
	return g.Judge(s.run(s.pay(owner, lamports)), true)
}

func TestGuard_Admit_PastASpentLimitDustIsSlowedAndNeverBarred(t *testing.T) {
	t.Parallel()
	g, c := guardOf(pumpOnly+","+windowed), &clock{}
	dust := withdrawal(g, 1)
	for range 3 {
		require.Nil(t, c.admit(g, dust).Refusal)
		c.land(g, dust)
	}
	slowed := c.admit(g, dust)
	require.Equal(t, sandbox.CodeRateLimited, codeOf(slowed.Refusal))
	require.False(t, slowed.Wait)
	require.Nil(t, g.Admit(dust, sandbox.Usage{Settled: sandbox.Charges{wastedFees: sol}}).Refusal, "within the limit, the limit is the bound")

	for range 100 {
		require.Nil(t, c.admit(g, withdrawal(g, 100*fee)).Refusal)
		c.land(g, withdrawal(g, 100*fee))
	}
	c.now += int64(slowed.Refusal.RetryAfterSeconds)
	require.Nil(t, c.admit(g, dust).Refusal)
}

func TestGuard_Admit_ASaleThatCostsRentWaitsLonger(t *testing.T) {
	t.Parallel()
	g, c, s := guardOf(pumpOnly+","+windowed), &clock{}, newScene()
	sale := g.Judge(s.run(s.sell(s.holds(wallet, coin, 100), 1, 0, s.pay(named("creatorVault"), 650_240))), false)
	require.True(t, sale.Exit)
	require.Nil(t, c.admit(g, sale).Refusal)
	c.land(g, sale)
	require.Nil(t, c.admit(g, withdrawal(g, 1)).Refusal)
	require.Equal(t, 14*60, c.admit(g, sale).Refusal.RetryAfterSeconds)
}

func TestGuard_Admit_TheBurnPastASpentLimitIsBounded(t *testing.T) {
	t.Parallel()
	g := guardOf(pumpOnly + "," + windowed)
	rapid.Check(t, func(t *rapid.T) {
		var burned, returned sandbox.Amount
		c := &clock{}
		for range 200 {
			c.now += rapid.Int64Range(0, 5).Draw(t, "seconds")
			lamports := rapid.SampledFrom([]uint64{1, 1000, 250_000, 499_999, sol}).Draw(t, "lamports")
			if c.admit(g, withdrawal(g, lamports)).Refusal != nil {
				continue
			}
			s := newScene()
			landing := landed(s.run(s.pay(owner, lamports)))
			if lamports == sol {
				landing.Err = json.RawMessage(`{"InstructionError":[0,{"Custom":1}]}`)
			} else {
				returned += sandbox.Amount(lamports)
			}
			burned += fee
			c.land(g, g.Judge(landing, true))
		}
		require.Positive(t, burned)
		require.LessOrEqual(t, burned, 50_000*sandbox.Amount(c.now/60+1)+returned/100)
	})
}
