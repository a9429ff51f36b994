package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/cobra"

	"paddock/chain"
	"paddock/guard"
	"paddock/sandbox"
)

// inspection is a transaction's record and, when rules were given, what the guard makes of it.
type inspection struct {
	sandbox.Record
	Wallet  string   `json:"wallet"`
	Verdict *verdict `json:"verdict,omitempty"`
}

type verdict struct {
	Pass  bool         `json:"pass"`
	Exit  bool         `json:"exit,omitempty"`
	Code  sandbox.Code `json:"code,omitempty"`
	Rule  string       `json:"rule,omitempty"`
	Error string       `json:"error,omitempty"`
	Hint  string       `json:"hint,omitempty"`
}

type inspectOptions struct {
	wallet, owner      *solana.PublicKey
	idls               []string
	rules, programsDir string
	raw                bool
}

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "inspect FILE", Short: "Explain a transaction offline, and judge it against rules", Args: cobra.ExactArgs(1),
		Long: "inspect reads a getTransaction result, bare or in its JSON-RPC envelope, in the json, jsonParsed or base64 encoding,\n" +
			"and shows it as an action record. FILE may be -. With --rules it adds the guard's verdict, and exits 0 either way.",
		Example: "  a4 inspect tx.json\n  a4 inspect tx.json --rules rules.json --owner OWNER_ADDRESS --json",
	}
	var options inspectOptions
	flags := cmd.Flags()
	flags.Func("wallet", "the `address` from which to see it (default: the fee payer)", setAddress(&options.wallet))
	flags.Func("owner", "the owner's `address`, which the rules always allow as a destination", setAddress(&options.owner))
	flags.StringArrayVar(&options.idls, "idl", nil, "decode a program with an Anchor IDL, given as `ID=FILE`; may be repeated")
	flags.StringVar(&options.rules, "rules", "", "a rules `file` to judge it against; needs --owner")
	flags.StringVar(&options.programsDir, "programs-dir", "", "a `folder` of programs to add to the built-in ones (A4_PROGRAMS_DIR)")
	flags.BoolVar(&options.raw, "raw", false, "keep the transaction in --json output")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if flags.Changed("rules") != (options.owner != nil) || (flags.Changed("rules") && options.rules == "") {
			return usagef("--rules FILE and --owner ADDRESS go together")
		}
		result, err := a.inspect(args[0], options)
		if err != nil {
			return err
		}
		return a.print(result, func() { a.writeInspection(result) })
	}
	return cmd
}

func setAddress(into **solana.PublicKey) func(string) error {
	return func(text string) error {
		address, err := solana.PublicKeyFromBase58(fmt.Sprintf("%.64s", strings.TrimSpace(text)))
		if err != nil {
			return errors.New("it is not a Solana address")
		}
		*into = &address
		return nil
	}
}

func (a *app) inspect(file string, options inspectOptions) (*inspection, error) {
	registry, err := a.inspectionRegistry(options)
	if err != nil {
		return nil, err
	}
	text, err := a.readFile(file)
	if err != nil {
		return nil, err
	}
	trace, err := chain.ParseTransaction(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	wallet := *cmp.Or(options.wallet, &trace.Keys[0].Address)
	result := &inspection{Record: registry.Record(trace, wallet), Wallet: wallet.String()}
	if !slices.Contains(result.Accounts, result.Wallet) && len(result.TokenDeltas) == 0 {
		a.notef("The transaction does not touch %s.", result.Wallet)
	}
	if options.raw {
		if result.Raw, err = chain.Readable(text); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if options.rules != "" {
		result.GuardPipeline = new(guard.Pipeline)
		result.Verdict, err = a.judgeOffline(trace, registry, wallet, options)
	}
	return result, err
}

func (a *app) inspectionRegistry(options inspectOptions) (*chain.Registry, error) {
	dir := a.setting(options.programsDir, "A4_PROGRAMS_DIR")
	registry, err := chain.LoadRegistry(pick(dir == "", "", a.path(dir)))
	if err != nil {
		return nil, err
	}
	for _, pair := range options.idls {
		var id *solana.PublicKey
		program, file, _ := strings.Cut(pair, "=")
		if known, ok := registry.Lookup(program); ok {
			id = &known.ID
		} else {
			_ = setAddress(&id)(program) // checked below
		}
		if file = strings.TrimSpace(file); id == nil || file == "" {
			return nil, usagef("--idl takes a program's id and a file, as ID=FILE, not %.120q", pair)
		}
		text, err := a.readFile(file)
		if err != nil {
			return nil, err
		}
		if err := registry.AddIDL(*id, text); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return registry, nil
}

// judgeOffline has no history to go by, so it takes every limit to be unused.
func (a *app) judgeOffline(trace *chain.Trace, registry *chain.Registry, wallet solana.PublicKey, options inspectOptions) (*verdict, error) {
	_, rules, err := a.readRules(options.rules)
	if err != nil {
		return nil, err
	}
	g, err := guard.New(rules, registry, wallet, *options.owner)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.rules, err)
	}
	judged := g.Judge(trace, false)
	result := &verdict{Pass: true, Exit: judged.Exit}
	if refusal := g.Admit(judged, sandbox.Usage{}).Refusal; refusal != nil {
		result = &verdict{Code: refusal.Code, Rule: refusal.Rule, Error: refusal.Message, Hint: refusal.Hint}
	}
	return result, nil
}

func (a *app) writeInspection(result *inspection) {
	a.linef("As seen from %s\n", result.Wallet)
	a.writeRecord(&result.Record)
	switch v := result.Verdict; {
	case v == nil:
	case v.Pass:
		a.linef("\nThe rules allow it%s.", pick(v.Exit, ", as an exit", ""))
	default:
		a.linef("\nThe rules refuse it: %s (%s)", string(v.Code), v.Rule)
		a.linef("  %s", v.Error)
		a.linef("  %s", v.Hint)
	}
}
