package chain

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
)

// instructionFile is one entry of a policy.json's instructions.
type instructionFile struct {
	// Like names another entry, which supplies every key that this one leaves out.
	Like          string            `json:"like"`
	Protocol      []string          `json:"protocol"`
	Beneficiaries []string          `json:"beneficiaries"`
	Pins          map[string]string `json:"pins"`
	Market        string            `json:"market"`
	Spends        []spendFile       `json:"spends"`
	Buys          string            `json:"buys"`
	Sells         string            `json:"sells"`
	Swaps         *swapFile         `json:"swaps"`
	Receives      *receiptFile      `json:"receives"`
	Reserve       *reserveFile      `json:"reserve"`
	TopUps        []string          `json:"topUps"`
	RefundedRent  []string          `json:"refundedRent"`
	Opens         []string          `json:"opens"`
	Reclaims      string            `json:"reclaims"`
}

type spendFile struct {
	Mint string `json:"mint"`
	Max  string `json:"max"`
}

// instructionCompiler resolves names against one instruction of the IDL, and keeps the first fault.
type instructionCompiler struct {
	file        *policyFile
	program     solana.PublicKey
	description *idl.IDL
	layout      *idl.Instruction
	depth       int
	err         error
}

const maxAddressDepth = 4

var remainingPattern = regexp.MustCompile(`^remaining\[(\*|-?\d{1,3})\]$`)

func (c *instructionCompiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *instructionCompiler) compile(entry instructionFile) *policy.Instruction {
	entry = c.inherit(entry)
	compiled := &policy.Instruction{
		Selector: policy.Selector{Name: names.Camel(c.layout.Name), Discriminator: c.layout.Discriminator},
		Protocol: c.refs(entry.Protocol), Beneficiaries: c.refs(entry.Beneficiaries),
		Market: c.one(entry.Market), Buys: c.one(entry.Buys), Sells: c.one(entry.Sells),
		TopUps: c.refs(entry.TopUps), RefundedRent: c.refs(entry.RefundedRent), Opens: c.refs(entry.Opens), Reclaims: c.one(entry.Reclaims),
	}
	for _, account := range c.layout.Accounts {
		compiled.Accounts = append(compiled.Accounts, account.Name)
	}
	for _, account := range slices.Sorted(maps.Keys(entry.Pins)) {
		compiled.Pins = append(compiled.Pins, policy.Pin{Account: c.ref(account), To: c.ref(entry.Pins[account])})
	}
	for _, spend := range entry.Spends {
		compiled.Spends = append(compiled.Spends, c.spend(spend))
	}
	c.addTrade(compiled, entry)
	if entry.Market != "" && c.file.Markets == nil {
		c.fail(`it has a market, so the policy needs "markets"`)
	}
	if (entry.Buys != "" || entry.Sells != "") && len(entry.Beneficiaries) == 0 {
		c.fail("it trades, so it needs beneficiaries")
	}
	if entry.Sells != "" && (len(entry.Spends) != 1 || entry.Spends[0].Mint != entry.Sells) {
		c.fail("it sells %s, so spends must bound that mint alone", entry.Sells)
	}
	if entry.Reclaims != "" && (len(entry.Beneficiaries) == 0 || len(entry.Spends)+len(entry.Protocol) > 0 || entry.Swaps != nil) {
		c.fail("it reclaims, so it needs beneficiaries, and can have no spends or protocol accounts")
	}
	return compiled
}

func (c *instructionCompiler) inherit(entry instructionFile) instructionFile {
	if entry.Like == "" {
		return entry
	}
	base, ok := c.file.Instructions[entry.Like]
	if !ok || base.Like != "" {
		c.fail("like: %q must be another entry, spelled the same, with no like of its own", entry.Like)
	}
	inheritList(&entry.Protocol, base.Protocol)
	inheritList(&entry.Beneficiaries, base.Beneficiaries)
	inheritList(&entry.Spends, base.Spends)
	inheritList(&entry.TopUps, base.TopUps)
	inheritList(&entry.RefundedRent, base.RefundedRent)
	inheritList(&entry.Opens, base.Opens)
	entry.Reclaims = cmp.Or(entry.Reclaims, base.Reclaims)
	entry.Market, entry.Buys, entry.Sells = cmp.Or(entry.Market, base.Market), cmp.Or(entry.Buys, base.Buys), cmp.Or(entry.Sells, base.Sells)
	entry.Swaps, entry.Receives, entry.Reserve = cmp.Or(entry.Swaps, base.Swaps), cmp.Or(entry.Receives, base.Receives), cmp.Or(entry.Reserve, base.Reserve)
	if entry.Pins == nil {
		entry.Pins = base.Pins
	}
	return entry
}

func inheritList[T any](list *[]T, base []T) {
	if *list == nil {
		*list = base
	}
}

func (c *instructionCompiler) spend(spend spendFile) policy.Spend {
	compiled := policy.Spend{Max: c.numberArg("spends", spend.Max)}
	if spend.Mint != "SOL" {
		mint := c.ref(spend.Mint)
		compiled.Mint = &mint
	}
	return compiled
}

func (c *instructionCompiler) refs(texts []string) []policy.Ref {
	var refs []policy.Ref
	for _, text := range texts {
		refs = append(refs, c.ref(text))
	}
	return refs
}

func (c *instructionCompiler) one(text string) *policy.Ref {
	if text == "" {
		return nil
	}
	ref := c.ref(text)
	return &ref
}

// ref reads an account's name, remaining[N], args.NAME or @ADDRESS.
func (c *instructionCompiler) ref(text string) policy.Ref {
	ref := policy.Ref{Name: text, Named: len(c.layout.Accounts)}
	switch match := remainingPattern.FindStringSubmatch(text); {
	case match != nil && match[1] == "*":
		ref.Kind = policy.RefAllRemaining
	case match != nil:
		ref.Kind = policy.RefRemaining
		ref.Index, _ = strconv.Atoi(match[1])
	case strings.HasPrefix(text, "args."):
		ref.Kind = policy.RefArg
		ref.Arg, ref.Optional = c.addressArg(strings.TrimPrefix(text, "args."))
	case strings.HasPrefix(text, "@"):
		ref.Kind, ref.Derived = policy.RefDerived, c.derivation(text[1:])
	default:
		index, ok := c.layout.AccountIndex(text)
		if !ok {
			c.fail("the IDL gives it no account %q", text)
			return ref
		}
		account := c.layout.Accounts[index]
		ref.Kind, ref.Name, ref.Index, ref.Optional = policy.RefAccount, account.Name, index, account.Optional
	}
	return ref
}

func (c *instructionCompiler) addressArg(path string) (read func([]byte) (solana.PublicKey, bool), optional bool) {
	layout := c.layout
	argType, ok := layout.TypeOf(path)
	optional = ok && argType.Kind == idl.Option && argType.Elem.Kind == idl.PublicKey
	if !optional && (!ok || argType.Kind != idl.PublicKey) {
		c.fail("args.%s is not an address argument", path)
	}
	return func(data []byte) (solana.PublicKey, bool) {
		raw, _, ok := layout.Bytes(data, path)
		if !ok || len(raw) < solana.PublicKeyLength {
			return solana.PublicKey{}, ok
		}
		return solana.PublicKey(raw[len(raw)-solana.PublicKeyLength:]), true
	}, optional
}

func (c *instructionCompiler) derivation(name string) *policy.Derivation {
	address, ok := c.file.Addresses[name]
	if !ok || c.depth >= maxAddressDepth || len(address.Seeds) >= solana.MaxSeeds {
		c.fail("@%s is not among the policy's addresses, has too many seeds, or is derived from itself", name)
		return nil
	}
	c.depth++
	defer func() { c.depth-- }()
	derivation := &policy.Derivation{Program: c.program}
	if address.ProgramID != "" {
		var err error
		if derivation.Program, err = parseProgramID(address.ProgramID); err != nil {
			c.fail("@%s: %w", name, err)
		}
	}
	for _, seed := range address.Seeds {
		if c.err == nil {
			derivation.Seeds = append(derivation.Seeds, c.seed(seed))
		}
	}
	return derivation
}

func (c *instructionCompiler) seed(text string) policy.Seed {
	var constant []byte
	var err error
	switch kind, value, _ := strings.Cut(text, ":"); kind {
	case "text":
		constant = []byte(value)
	case "hex":
		constant, err = hex.DecodeString(value)
	default:
		from := c.ref(text)
		return policy.Seed{From: &from}
	}
	if err != nil || len(constant) > solana.MaxSeedLength {
		c.fail("the seed %q is not valid, or is longer than %d bytes", text, solana.MaxSeedLength)
	}
	return policy.Seed{Bytes: constant}
}
