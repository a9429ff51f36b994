package build_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
)

type parityCase struct {
	Form   string           `json:"form"`
	Pool   bool             `json:"pool"`
	Mint   solana.PublicKey `json:"mint"`
	User   solana.PublicKey `json:"user"`
	Amount string           `json:"amount"`

	name string
	ours []plain
}

// parityCases builds a buy and a sell of a coin under rules that allow one form of each.
func (p *pen) parityCases(kind string, mint solana.PublicKey, pool bool, suffix string) (cases []parityCase) {
	p.allow(strings.Replace(pumpRule, "}", fmt.Sprintf(`,"exits":[],"instructions":["buy%s","sell%[1]s"]}`, suffix), 1) + "," + pumpSwapRule)
	spend, slippage := "lamports", 100
	if kind == usdcCoin {
		spend = "quoteAmount"
	}
	if pool {
		slippage = 0 // On a pool's sell the SDK rounds its floor down, and on a curve's up, as we do on both.
	}
	for _, one := range [][3]string{
		{"buy", "123456789", fmt.Sprintf(`"%s":"123456789"`, spend)},
		{"sell", "987654321987", fmt.Sprintf(`"amount":"987654321987","slippageBps":%d`, slippage)},
	} {
		ours := plainOf(p.plan(call("Pump.fun", one[0], `"mint":"%s",%s`, mint, one[2])))
		name := fmt.Sprintf("%s%s of a %s coin, pool %t", one[0], suffix, kind, pool)
		cases = append(cases, parityCase{one[0] + suffix, pool, mint, p.wallet, one[1], name, ours})
	}
	return cases
}

func TestBuilder_Call_EqualsPumpsOwnSDKs(t *testing.T) {
	t.Parallel()
	p := newPen(t, allPrograms)
	var cases []parityCase
	for _, kind := range []string{tokenCoin, modernCoin, cashbackCoin, mayhemCoin, usdcCoin} {
		mint := p.coin(kind)
		spend := map[bool]string{true: "quoteAmount", false: "lamports"}[kind == usdcCoin]
		p.allow(allPrograms)
		p.do(call("Pump.fun", "buy", `"mint":"%s","%s":"%d"`, mint, spend, 6*sol)) // Into the second fee tier.
		cases = append(cases, p.parityCases(kind, mint, false, "V2")...)
		if kind == usdcCoin {
			continue
		}
		cases = append(cases, p.parityCases(kind, mint, false, "")...)
		pooled := p.graduated(kind)
		p.do(call("PumpSwap", "buy", `"mint":"%s","lamports":"%d"`, pooled, sol))
		cases = append(cases, p.parityCases(kind, pooled, true, "")...)
	}
	cases = append(cases, p.parityCases("never held", p.coin(modernCoin), false, "")[0])

	var theirs [][][]plain
	runScript(t, "pump.cjs", map[string]any{"url": p.chain.URL(), "cases": cases}, &theirs)
	require.Len(t, theirs, len(cases))
	for i, one := range cases {
		if !slices.ContainsFunc(theirs[i], func(choice []plain) bool { return cmp.Equal(choice, one.ours) }) {
			t.Errorf("%s (-theirs, with their first fee recipient, +ours):\n%s", one.name, cmp.Diff(theirs[i][0], one.ours))
		}
	}
}
