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

// rulesFile is Rules as a person writes it: a program that is listed is enabled unless the file says otherwise.
type rulesFile struct {
	Version  int `json:"version"`
	Programs []struct {
		ProgramID    string         `json:"programId"`
		Name         string         `json:"name"`
		Enabled      *bool          `json:"enabled"`
		Instructions []string       `json:"instructions"`
		SpendLimit   *LamportLimit  `json:"spendLimit"`
		Helpers      []ProgramCalls `json:"helpers"`
		Exits        []ProgramCalls `json:"exits"`
		Markets      []string       `json:"markets"`
	} `json:"programs"`
	TransferAllowlist []string    `json:"transferAllowlist"`
	Limits            Limits      `json:"limits"`
	Tokens            []TokenRule `json:"tokens"`
	OnlyListedTokens  bool        `json:"onlyListedTokens"`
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
	rules := &Rules{
		Version: file.Version, Programs: []ProgramRule{}, TransferAllowlist: trimmed(append([]string{}, file.TransferAllowlist...)),
		Limits: file.Limits, OnlyListedTokens: file.OnlyListedTokens,
	}
	for _, p := range file.Programs {
		rules.Programs = append(rules.Programs, ProgramRule{
			ProgramID: strings.TrimSpace(p.ProgramID), Name: plainName(p.Name), Enabled: p.Enabled == nil || *p.Enabled,
			Instructions: trimmed(p.Instructions), SpendLimit: p.SpendLimit,
			Helpers: trimmedCalls(p.Helpers), Exits: trimmedCalls(p.Exits), Markets: trimmed(p.Markets),
		})
	}
	for _, token := range file.Tokens {
		token.Mint = strings.TrimSpace(token.Mint)
		rules.Tokens = append(rules.Tokens, token)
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
		calls[i] = ProgramCalls{ProgramID: strings.TrimSpace(c.ProgramID), Name: plainName(c.Name), Instructions: trimmed(c.Instructions)}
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
		if token.Mint == solana.WrappedSol.String() && (token.SpendLimit != nil || token.BuyLimit != nil) {
			v.fail(place+".mint", "wrapped SOL counts as SOL: cap it with limits.window or a program's spendLimit")
		}
		if token.SpendLimit != nil {
			v.positive(place+".spendLimit.amount", &token.SpendLimit.Amount)
			v.window(place+".spendLimit", token.SpendLimit.WindowSeconds)
		}
	}
}
