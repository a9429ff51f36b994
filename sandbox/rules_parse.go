package sandbox

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
)

const maxRuleNameLength = 100

// rulesFile is Rules as a person writes it. It embeds them, so that it has every key, and shadows only the keys for
// which leaving out differs from writing a zero.
type rulesFile struct {
	Rules
	Programs []struct {
		ProgramRule
		Enabled *bool `json:"enabled"`
	} `json:"programs"`
	Approval *struct {
		ApprovalRule
		AboveLamports *Amount `json:"aboveLamports"`
	} `json:"approval"`
}

// ParseRules reads a rules document. Unknown or repeated keys, zero limits and bad addresses are errors that name the
// place. Whether the programs and instructions exist is for guard.Spell to say.
func ParseRules(data []byte) (*Rules, error) {
	if len(data) > MaxRulesBytes {
		return nil, fmt.Errorf("the rules are %d bytes long; the most is %d", len(data), MaxRulesBytes)
	}
	var file rulesFile
	if err := strictjson.Decode(data, &file); err != nil {
		return nil, err
	}
	rules := new(file.Rules)
	rules.Programs, rules.Tokens = []ProgramRule{}, nil
	rules.TransferAllowlist = trimmed(append([]string{}, file.TransferAllowlist...))
	for _, written := range file.Programs {
		p := written.ProgramRule
		p.ProgramID, p.Name, p.Enabled = strings.TrimSpace(p.ProgramID), plainName(p.Name), written.Enabled == nil || *written.Enabled
		p.Instructions, p.Markets = trimmed(p.Instructions), trimmed(p.Markets)
		p.Helpers, p.Exits = trimmedCalls(p.Helpers), trimmedCalls(p.Exits)
		rules.Programs = append(rules.Programs, p)
	}
	for _, token := range file.Tokens {
		token.Mint = strings.TrimSpace(token.Mint)
		rules.Tokens = append(rules.Tokens, token)
	}
	if written := file.Approval; written != nil {
		if written.AboveLamports == nil {
			return nil, errors.New("approval.aboveLamports: write the most that an action may cost without approval")
		}
		rules.Approval = &written.ApprovalRule
		rules.Approval.AboveLamports = *written.AboveLamports
	}
	if rules.Trading != nil {
		rules.Trading.RefuseTokensWith = respelled(rules.Trading.RefuseTokensWith)
	}
	if err := rules.Validate(); err != nil {
		return nil, err
	}
	return rules, nil
}

// plainName undoes the no-break spaces of a name that was copied from a page.
func plainName(name string) string { return strings.TrimSpace(strings.ReplaceAll(name, "\u00a0", " ")) }

func trimmed(texts []string) []string {
	for i, text := range texts {
		texts[i] = strings.TrimSpace(text)
	}
	return texts
}

func trimmedCalls(calls []ProgramCalls) []ProgramCalls {
	for i, c := range calls {
		calls[i].ProgramID, calls[i].Name, calls[i].Instructions = strings.TrimSpace(c.ProgramID), plainName(c.Name), trimmed(c.Instructions)
	}
	return calls
}

// Validate checks all that can be checked without knowing the programs. Its error names the first faulty place.
func (r *Rules) Validate() error {
	if r.Version != RulesVersion {
		return fmt.Errorf(`version: write "version": %d, the only one that this build reads`, RulesVersion)
	}
	var v rulesValidator
	v.atMost("programs", len(r.Programs), MaxRulesPrograms)
	programs := map[string]bool{}
	for i := range r.Programs {
		v.program(fmt.Sprintf("programs[%d]", i), &r.Programs[i], programs)
	}
	v.addresses("transferAllowlist", r.TransferAllowlist)
	v.limits(r.Limits)
	v.tokens(r.Tokens)
	if r.Approval != nil {
		v.lamportLimit("approval.window", r.Approval.Window)
	}
	v.trading(r.Trading)
	return v.err
}

// rulesValidator keeps the first fault.
type rulesValidator struct{ err error }

func (v *rulesValidator) fail(place, format string, args ...any) {
	if v.err == nil {
		v.err = errors.New(place + ": " + fmt.Sprintf(format, args...))
	}
}

func (v *rulesValidator) atMost(place string, count, most int) {
	if count > most {
		v.fail(place, "%d entries; the most is %d", count, most)
	}
}

func (v *rulesValidator) once(place, key, shown string, seen map[string]bool) {
	if seen[key] {
		v.fail(place, "%.60q is listed twice", shown)
	}
	seen[key] = true
}

func (v *rulesValidator) address(place, text string) {
	if len(text) <= 44 {
		if _, err := solana.PublicKeyFromBase58(text); err == nil {
			return
		}
	}
	v.fail(place, "%.60q is not a Solana address (32 bytes in base58)", text)
}

func (v *rulesValidator) addresses(place string, list []string) {
	v.atMost(place, len(list), MaxAllowlist)
	seen := map[string]bool{}
	for i, address := range list {
		entry := fmt.Sprintf("%s[%d]", place, i)
		v.address(entry, address)
		v.once(entry, address, address, seen)
	}
}

// name admits printable ASCII alone, since names go into the message that the owner reads and signs.
func (v *rulesValidator) name(place, text string) {
	if len(text) > maxRuleNameLength || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' }) {
		v.fail(place, "a name is at most %d printable ASCII characters", maxRuleNameLength)
	}
}

func (v *rulesValidator) instructions(place string, list []string) {
	seen := map[string]bool{}
	for i, name := range list {
		entry := fmt.Sprintf("%s[%d]", place, i)
		if names.Fold(name) == "" {
			v.fail(entry, "an instruction needs a name")
		}
		v.name(entry, name)
		v.once(entry, names.Fold(name), name, seen)
	}
}

func (v *rulesValidator) program(place string, p *ProgramRule, seen map[string]bool) {
	v.programRef(place, p.ProgramID, p.Name, seen)
	v.instructions(place+".instructions", p.Instructions)
	v.lamportLimit(place+".spendLimit", p.SpendLimit)
	v.calls(place+".helpers", p.Helpers)
	v.calls(place+".exits", p.Exits)
	v.addresses(place+".markets", p.Markets)
}

func (v *rulesValidator) programRef(place, id, name string, seen map[string]bool) {
	v.name(place+".name", name)
	switch {
	case id != "":
		v.address(place+".programId", id)
		v.once(place+".programId", id, id, seen)
	case name == "":
		v.fail(place, "a program needs a programId or a name")
	}
}

func (v *rulesValidator) calls(place string, list []ProgramCalls) {
	seen := map[string]bool{}
	for i, calls := range list {
		entry := fmt.Sprintf("%s[%d]", place, i)
		v.programRef(entry, calls.ProgramID, calls.Name, seen)
		v.instructions(entry+".instructions", calls.Instructions)
	}
}

func (v *rulesValidator) positive(place string, amount *Amount) {
	if amount != nil && *amount == 0 {
		v.fail(place, "a limit must be above zero; leave the limit out to have none, or its default")
	}
}

func (v *rulesValidator) window(place string, seconds int64) {
	if seconds < 1 || seconds > MaxWindowSeconds {
		v.fail(place+".windowSeconds", "must be from 1 to %d", MaxWindowSeconds)
	}
}

func (v *rulesValidator) lamportLimit(place string, limit *LamportLimit) {
	if limit != nil {
		v.positive(place+".lamports", &limit.Lamports)
		v.window(place, limit.WindowSeconds)
	}
}

func (v *rulesValidator) limits(limits Limits) {
	v.positive("limits.perActionLamports", limits.PerActionLamports)
	v.lamportLimit("limits.window", limits.Window)
	v.positive("limits.maxNetworkFeeLamports", limits.MaxNetworkFeeLamports)
	v.lamportLimit("limits.priorityFees", limits.PriorityFees)
	v.lamportLimit("limits.loss", limits.Loss)
	if tip := limits.MaxTipLamports; tip != nil && *tip == 0 {
		v.fail("limits.maxTipLamports", "must be above zero; leave it out to allow no tip")
	}
}

func (v *rulesValidator) tokens(tokens []TokenRule) {
	v.atMost("tokens", len(tokens), MaxTokenRules)
	seen := map[string]bool{}
	for i, token := range tokens {
		place := fmt.Sprintf("tokens[%d]", i)
		if token.Mint != AnyMint {
			v.address(place+".mint", token.Mint)
		}
		v.once(place+".mint", token.Mint, token.Mint, seen)
		v.lamportLimit(place+".buyLimit", token.BuyLimit)
		if token.Mint == solana.WrappedSol.String() && (token.SpendLimit != nil || token.BuyLimit != nil || token.MinSellPrice != nil) {
			v.fail(place+".mint", "wrapped SOL counts as SOL: cap it with limits.window or a program's spendLimit")
		}
		v.positive(place+".minSellPrice", token.MinSellPrice)
		if token.SpendLimit != nil {
			v.positive(place+".spendLimit.amount", &token.SpendLimit.Amount)
			v.window(place+".spendLimit", token.SpendLimit.WindowSeconds)
		}
	}
}
