package dashboard

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"paddock/internal/wording"
	"paddock/sandbox"
)

const defaultWindow = "24h"

// rulesForm is the builder's controls, holding text as it was typed. It starts from base, and what has no control
// (a program's helpers and exits) stays as it is there.
type rulesForm struct {
	base                       *sandbox.Rules
	Programs                   []programForm
	PerAction, MaxFee, MaxTip  string
	Window, PriorityFees, Loss limitForm
	Controls                   controlsForm
	Allowlist                  string
	Tokens                     []tokenForm
	OnlyListedTokens           bool
}

// limitForm is an amount over a window. Name starts the names of its two inputs.
type limitForm struct{ Name, Amount, Window string }

type programForm struct {
	sandbox.CatalogueEntry
	// Base is nil for a program that the rules do not list.
	Base *sandbox.ProgramRule
	// Gone marks a program that the rules list and the server no longer knows.
	Gone           bool
	Enabled, Picks bool
	Picked         []string
	Spend          limitForm
	MarketsText    string
}

// HasMarkets reports whether the program's markets can be chosen.
func (p programForm) HasMarkets() bool { return p.Markets != nil }

type tokenForm struct {
	Mint, MinSellPrice string
	Buy, Spend         limitForm
}

func newRulesForm(base *sandbox.Rules, catalogue []sandbox.CatalogueEntry) *rulesForm {
	form := &rulesForm{
		base: base, PerAction: solText(base.Limits.PerActionLamports), MaxFee: solText(base.Limits.MaxNetworkFeeLamports),
		MaxTip: solText(base.Limits.MaxTipLamports),
		Window: lamportForm("window", base.Limits.Window), PriorityFees: lamportForm("priority", base.Limits.PriorityFees),
		Allowlist: strings.Join(base.TransferAllowlist, "\n"), OnlyListedTokens: base.OnlyListedTokens,
		Loss: lamportForm("loss", base.Limits.Loss), Controls: newControlsForm(base),
	}
	// The rules' own programs come first and in their order, so that an untouched form gives the same document.
	unlisted := slices.Clone(catalogue)
	for _, rule := range base.Programs {
		program := programForm{Base: &rule, Enabled: rule.Enabled, Picked: rule.Instructions, Spend: lamportForm(rule.ProgramID+".spend", rule.SpendLimit)}
		if i := slices.IndexFunc(unlisted, func(entry sandbox.CatalogueEntry) bool { return entry.ProgramID == rule.ProgramID }); i >= 0 {
			program.CatalogueEntry = unlisted[i]
			unlisted = slices.Delete(unlisted, i, i+1)
		} else {
			program.CatalogueEntry, program.Gone = sandbox.CatalogueEntry{ProgramID: rule.ProgramID, Name: rule.Name, Instructions: rule.Instructions}, true
		}
		markets := rule.Markets
		if markets == nil {
			markets = program.Markets
		}
		program.MarketsText = strings.Join(markets, "\n")
		program.Picks = rule.Instructions != nil && !sameSet(rule.Instructions, program.SafeSet)
		form.Programs = append(form.Programs, program)
	}
	for _, entry := range unlisted {
		form.Programs = append(form.Programs, programForm{
			CatalogueEntry: entry, Picked: entry.SafeSet, Spend: lamportForm(entry.ProgramID+".spend", nil), MarketsText: strings.Join(entry.Markets, "\n"),
		})
	}
	for _, token := range base.Tokens {
		form.Tokens = append(form.Tokens, newTokenForm(token))
	}
	return form
}

func newTokenForm(token sandbox.TokenRule) tokenForm {
	row := tokenForm{Mint: token.Mint, Buy: lamportForm("token.buy", token.BuyLimit), Spend: lamportForm("token.spend", nil)}
	row.MinSellPrice = solText(token.MinSellPrice)
	if limit := token.SpendLimit; limit != nil {
		row.Spend.Amount, row.Spend.Window = limit.Amount.String(), wording.Span(limit.WindowSeconds)
	}
	return row
}

func solText(lamports *sandbox.Amount) string {
	if lamports == nil {
		return ""
	}
	return wording.Decimal(*lamports, wording.SOLDecimals)
}

func lamportForm(name string, limit *sandbox.LamportLimit) limitForm {
	if limit == nil {
		return limitForm{Name: name, Window: defaultWindow}
	}
	return limitForm{Name: name, Amount: solText(&limit.Lamports), Window: wording.Span(limit.WindowSeconds)}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// Base is the document that the form carries from page to page.
func (f *rulesForm) Base() (string, error) {
	document, err := json.Marshal(f.base)
	return string(document), err
}

// BlankToken is the row that adds a token rule.
func (f *rulesForm) BlankToken() tokenForm { return newTokenForm(sandbox.TokenRule{}) }

// DefaultMaxFee and DefaultPriorityFees say what an empty control stands for.
func (f *rulesForm) DefaultMaxFee() string {
	return solText(new(sandbox.DefaultMaxNetworkFeeLamports)) + " by default"
}

func (f *rulesForm) DefaultPriorityFees() string {
	return solText(new(sandbox.DefaultPriorityFeeLamports)) + " per " + wording.Span(sandbox.DefaultPriorityFeeSeconds)
}

// fill sets every control to what the browser sent.
func (f *rulesForm) fill(values url.Values) {
	f.PerAction, f.MaxFee, f.MaxTip = nth(values, "perAction", 0), nth(values, "maxFee", 0), nth(values, "maxTip", 0)
	f.Window.fill(values, 0)
	f.PriorityFees.fill(values, 0)
	f.Loss.fill(values, 0)
	f.Controls = f.Controls.filled(values)
	f.Allowlist, f.OnlyListedTokens = values.Get("allowlist"), values.Has("onlyListedTokens")
	for i := range f.Programs {
		program := &f.Programs[i]
		program.Enabled = slices.Contains(values["program"], program.ProgramID)
		program.Picks, program.Picked = values.Get(program.ProgramID+".mode") == "pick", values[program.ProgramID+".instruction"]
		program.Spend.fill(values, 0)
		if name := program.ProgramID + ".markets"; values.Has(name) {
			program.MarketsText = values.Get(name)
		}
	}
	f.Tokens = nil
	for i := range values["token.mint"] {
		row := f.BlankToken()
		row.Mint, row.MinSellPrice = nth(values, "token.mint", i), nth(values, "token.minSellPrice", i)
		row.Buy.fill(values, i)
		row.Spend.fill(values, i)
		if cmp.Or(row.Mint, row.Buy.Amount, row.Spend.Amount, row.MinSellPrice) != "" {
			f.Tokens = append(f.Tokens, row)
		}
	}
}

func (l *limitForm) fill(values url.Values, row int) {
	l.Amount, l.Window = nth(values, l.Name+".amount", row), nth(values, l.Name+".window", row)
}

func nth(values url.Values, name string, i int) string {
	if i >= len(values[name]) {
		return ""
	}
	return strings.TrimSpace(values[name][i])
}
