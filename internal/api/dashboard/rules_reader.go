package dashboard

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/wording"
	"paddock/sandbox"
)

// rules reads the form. Its error names the first control that is wrong, as the page labels it.
func (f *rulesForm) rules() (*sandbox.Rules, error) {
	var read formReader
	rules := *f.base
	rules.Programs, rules.Tokens = []sandbox.ProgramRule{}, nil
	for _, program := range f.Programs {
		if program.Enabled || (program.Base != nil && !program.Gone) {
			rules.Programs = append(rules.Programs, read.program(program))
		}
	}
	rules.Limits.PerActionLamports = read.sol("Most per action", f.PerAction)
	rules.Limits.Window = read.lamportLimit("All outflow", f.Window)
	rules.Limits.MaxNetworkFeeLamports = read.sol("Largest network fee", f.MaxFee)
	rules.Limits.PriorityFees = read.lamportLimit("Priority fees", f.PriorityFees)
	rules.Limits.MaxTipLamports = read.sol("Largest tip", f.MaxTip)
	rules.Limits.Loss = read.lamportLimit("Loss limit", f.Loss)
	read.controls(f.Controls, &rules)
	rules.TransferAllowlist = read.addresses("Transfer allowlist", f.Allowlist)
	for _, token := range f.Tokens {
		rules.Tokens = append(rules.Tokens, read.token(token))
	}
	rules.OnlyListedTokens = f.OnlyListedTokens
	return &rules, read.err
}

// formReader keeps the first fault.
type formReader struct{ err error }

func (r *formReader) check(label string, err error) {
	if err != nil && r.err == nil {
		r.err = invalid("%s: %v.", label, err)
	}
}

func (r *formReader) program(form programForm) sandbox.ProgramRule {
	rule := *cmp.Or(form.Base, &sandbox.ProgramRule{ProgramID: form.ProgramID, Name: form.Name})
	rule.Enabled, rule.SpendLimit = form.Enabled, r.lamportLimit(form.Name+" spend limit", form.Spend)
	if form.HasMarkets() {
		rule.Markets = r.addresses(form.Name+" markets", form.MarketsText)
	}
	chosen := form.SafeSet
	if form.Picks {
		chosen = form.Picked
	}
	// Never nil: no instruction picked means none, where nil would mean the safe set.
	if rule.Instructions == nil || !sameSet(rule.Instructions, chosen) {
		rule.Instructions = append([]string{}, slices.Compact(slices.Clone(chosen))...)
	}
	return rule
}

func (r *formReader) token(form tokenForm) sandbox.TokenRule {
	if form.Mint != sandbox.AnyMint {
		r.address("Token mint", form.Mint)
	}
	name := wording.Short(form.Mint)
	rule := sandbox.TokenRule{Mint: form.Mint, BuyLimit: r.lamportLimit("Buy limit of "+name, form.Buy)}
	rule.MinSellPrice = r.sol("Lowest sale price of "+name, form.MinSellPrice)
	if label := "Spend limit of " + name; form.Spend.Amount != "" {
		rule.SpendLimit = &sandbox.TokenLimit{}
		r.check(label, rule.SpendLimit.Amount.UnmarshalText([]byte(form.Spend.Amount)))
		r.positive(label, rule.SpendLimit.Amount)
		rule.SpendLimit.WindowSeconds = r.window(label, form.Spend.Window)
	}
	return rule
}

// addresses never gives nil: an empty control means none, where nil could mean a default.
func (r *formReader) addresses(label, text string) []string {
	list := []string{}
	for _, address := range strings.FieldsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(",;\ufeff", c) }) {
		list = append(list, r.address(label, address))
	}
	return list
}

func (r *formReader) address(label, text string) string {
	const longest = 44
	if len(text) <= longest {
		if _, err := solana.PublicKeyFromBase58(text); err == nil {
			return text
		}
	}
	r.check(label, errors.New("“"+wording.Short(text)+"” is not a Solana address"))
	return text
}

func (r *formReader) sol(label, text string) *sandbox.Amount {
	if text == "" {
		return nil
	}
	lamports, err := wording.ParseSOL(text)
	r.check(label, err)
	r.positive(label, lamports)
	return &lamports
}

func (r *formReader) positive(label string, amount sandbox.Amount) {
	if amount == 0 {
		r.check(label, errors.New("a limit must be above zero"))
	}
}

func (r *formReader) lamportLimit(label string, form limitForm) *sandbox.LamportLimit {
	if form.Amount == "" {
		return nil
	}
	return &sandbox.LamportLimit{Lamports: *r.sol(label, form.Amount), WindowSeconds: r.window(label, form.Window)}
}

func (r *formReader) window(label, text string) int64 {
	length, err := sandbox.ParseAge(text)
	r.check(label, err)
	seconds := int64(length / time.Second)
	if seconds < 1 || seconds > sandbox.MaxWindowSeconds {
		r.check(label, errors.New("a window is from 1s to "+wording.Span(sandbox.MaxWindowSeconds)))
	}
	return seconds
}
