package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// parsed is a flag whose text is read when the command line is, so that a bad value is a usage error.
type parsed[T any] struct {
	value T
	text  string
	set   bool
	parse func(string) (T, error)
}

func parsedFlag[T any](cmd *cobra.Command, name, usage string, parse func(string) (T, error)) *parsed[T] {
	flag := &parsed[T]{parse: parse}
	cmd.Flags().Var(flag, name, usage)
	return flag
}

func (p *parsed[T]) Set(text string) (err error) {
	p.value, err = p.parse(text)
	p.text, p.set = text, true
	return err
}

func (p *parsed[T]) String() string { return p.text }
func (p *parsed[T]) Type() string   { return "value" }

var groupedDigits = regexp.MustCompile(`^([1-9]\d{0,2}(,\d{3})+|[1-9]\d{0,2}( \d{3})+|\d+(_\d+)+)$`)

// parseUnits reads a whole number, with or without marks between its thousands.
func parseUnits(text string) (amount sandbox.Amount, err error) {
	if text = strings.TrimSpace(text); groupedDigits.MatchString(text) {
		text = strings.NewReplacer(",", "", " ", "", "_", "").Replace(text)
	}
	err = amount.UnmarshalText([]byte(text))
	return amount, err
}

func parseLamports(text string) (sandbox.Amount, error) {
	text = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "lamports")
	if strings.HasSuffix(text, "sol") {
		return wording.ParseSOL(text)
	}
	amount, err := parseUnits(text)
	if err != nil && strings.Contains(text, ".") {
		return 0, errors.New("lamports are whole numbers; for an amount of SOL, use --sol")
	}
	return amount, err
}

// parseBalance reads SOL if the text says so or has a decimal point, and otherwise lamports.
func parseBalance(text string) (sandbox.Amount, error) {
	const leastPlausibleLamports = 10_000
	if strings.Contains(text, ".") {
		return wording.ParseSOL(text)
	}
	if bare, err := parseUnits(text); err == nil && bare < leastPlausibleLamports {
		return 0, fmt.Errorf("give the unit: %[1]dSOL or %[1]dlamports", bare)
	}
	return parseLamports(text)
}

func orAll(parse func(string) (sandbox.Amount, error)) func(string) (sandbox.Quantity, error) {
	return func(text string) (sandbox.Quantity, error) {
		if strings.EqualFold(strings.TrimSpace(text), "all") {
			return sandbox.Quantity{All: true}, nil
		}
		amount, err := parse(text)
		return sandbox.Quantity{Amount: amount}, err
	}
}

// solFlags adds --lamports and --sol, of which at most one may be given, and returns a function that gives the one that was.
func solFlags(cmd *cobra.Command, purpose string) func() *sandbox.Quantity {
	lamports := parsedFlag(cmd, "lamports", "`lamports` "+purpose, orAll(parseLamports))
	whole := parsedFlag(cmd, "sol", "`SOL` "+purpose, orAll(wording.ParseSOL))
	cmd.MarkFlagsMutuallyExclusive("lamports", "sol")
	return func() *sandbox.Quantity { return pick(whole.set, &whole.value, &lamports.value) }
}

func parseWait(text string) (time.Duration, error) {
	wait, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(text)))
	if err != nil || wait < 0 {
		if wait, err = sandbox.ParseAge(text); err != nil {
			return 0, err
		}
	}
	return pick(wait == 0, client.NoWait, wait), nil
}

func between(least, most sandbox.Amount) func(string) (int, error) {
	return func(text string) (int, error) {
		number, err := parseUnits(text)
		if err != nil || number < least || number > most {
			return 0, fmt.Errorf("use a whole number from %d to %d", least, most)
		}
		return int(number), nil
	}
}

// nonEmpty guards against an unset shell variable, which must not widen a choice to everything.
func nonEmpty(text string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// words is a flag that may be repeated, or given as a list with commas.
type words []string

func wordsFlag(cmd *cobra.Command, name, usage string) *words {
	list := &words{}
	cmd.Flags().Var(list, name, usage)
	return list
}

func (w *words) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		word, err := nonEmpty(word)
		if err != nil {
			return err
		}
		*w = append(*w, word)
	}
	return nil
}

func (w *words) String() string { return strings.Join(*w, ",") }
func (w *words) Type() string   { return "list" }

func labelFlag(cmd *cobra.Command) *words {
	return wordsFlag(cmd, "label", "only sandboxes with this `label`; repeat it to need several")
}

func parsePairs(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if _, repeated := values[name]; !found || repeated {
			return nil, usagef("--%s %q: write NAME=VALUE, each name once", flag, pair)
		}
		values[name] = strings.TrimSpace(value)
	}
	return values, nil
}

func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
