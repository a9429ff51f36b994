package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"paddock/internal/wording"
	"paddock/sandbox"
)

const recentActions = 5

var chartRanges = []string{"1h", "24h", "7d", "30d"}

type holdingsPage struct {
	// Holdings is nil while there is no wallet, or if Unread says why they could not be read.
	Holdings *sandbox.Holdings
	Unread   *problem
	Chart    *chart
	Range    string
	Ranges   []string
	Recent   []sandbox.Record
	// Funded and Granted are, with signed rules, the steps that a new sandbox needs.
	Funded, Granted bool
}

func (v *visit) showHoldings() error {
	page := holdingsPage{Range: "24h", Ranges: chartRanges}
	if slices.Contains(chartRanges, v.field("range")) {
		page.Range = v.field("range")
	}
	recent, err := v.box.HistoryPage(v.ctx(), sandbox.HistoryQuery{Limit: recentActions})
	if err != nil {
		return err
	}
	grants, err := v.owner.Grants(v.ctx(), sandbox.GrantQuery{Sandbox: v.Sandbox.ID, Limit: 1})
	if err != nil {
		return err
	}
	balance := v.Sandbox.BalanceLamports
	page.Recent, page.Granted, page.Funded = recent.Items, len(grants.Items) > 0, balance != nil && *balance > 0
	if v.Sandbox.WalletAddress == "" {
		return v.render("holdings", page)
	}
	if page.Holdings, err = v.box.Holdings(v.ctx(), false); err != nil {
		page.Unread = v.explain(err)
	}
	points, err := v.box.Balances(v.ctx(), page.Range)
	if err != nil {
		return err
	}
	if balance != nil {
		points = append(points, sandbox.BalancePoint{At: time.Now(), Sol: *balance})
	}
	page.Chart = drawChart(points)
	return v.render("holdings", page)
}

// limitView is a limit's bar. Used and Reserved are in percent of the cap.
type limitView struct {
	Label, Left, Cap, Window, InFlight string
	Used, Reserved                     float64
	// Level is empty, "high" or "full".
	Level string
}

func (v *visit) Limit(limit sandbox.LimitStatus) limitView {
	unit := v.Mints().LimitUnit(limit)
	percent := func(amount sandbox.Amount) float64 { return 100 * float64(amount) / float64(cmp.Or(limit.Cap, 1)) }
	view := limitView{
		Label: strings.Replace(limit.Label, limit.Mint, wording.Short(limit.Mint), 1),
		Left:  unit(limit.Remaining), Cap: unit(limit.Cap), Window: wording.Span(limit.WindowSeconds), Used: min(100, percent(limit.Used)),
	}
	if limit.Reserved > 0 {
		view.InFlight, view.Reserved = unit(limit.Reserved), min(100-view.Used, percent(limit.Reserved))
	}
	switch {
	case limit.Remaining == 0:
		view.Level = "full"
	case limit.Remaining <= limit.Cap/5:
		view.Level = "high"
	}
	return view
}

// Mints gives a page the symbols and the scale of the tokens that it shows.
func (v *visit) Mints() *wording.Mints {
	if v.owner != nil {
		v.mints.LookUp = func(mints ...string) (*sandbox.Page[sandbox.Mint], error) { return v.owner.Mints(v.ctx(), mints...) }
	}
	return &v.mints
}
