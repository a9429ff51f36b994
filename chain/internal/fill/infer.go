package fill

import (
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
)

// fromSeeds turns the IDL's seeds into a rule, or gives nil if one names what the instruction lacks.
func (r *Recipe) fromSeeds(account idl.Account) *Expr {
	if account.PDA == nil || len(account.PDA.Seeds) >= solana.MaxSeeds {
		return nil
	}
	var seeds []*Expr
	for _, seed := range account.PDA.Seeds {
		seeds = append(seeds, r.seed(seed, account.Group))
	}
	if slices.Contains(seeds, nil) {
		return nil
	}
	if account.PDA.Program == nil {
		return call("pda", seeds...)
	}
	program := r.seed(*account.PDA.Program, account.Group)
	if program == nil {
		return nil
	}
	if address, _ := program.literal.Address(); address != baseline.AssociatedToken || len(seeds) != 3 {
		return call("pdaOf", append([]*Expr{program}, seeds...)...)
	}
	holder, tokenProgram, mint := seeds[0], seeds[1], seeds[2]
	if i, ok := r.index[holder.name]; ok && holder.field == "" && r.slots[i].Signer {
		return r.walletToken(account, mint, tokenProgram)
	}
	return call("ata", holder, mint, tokenProgram)
}

func (r *Recipe) seed(seed idl.Seed, group string) *Expr {
	switch seed.Kind {
	case idl.SeedConst:
		return constant(seed.Value)
	case idl.SeedArg:
		name, _, _ := strings.Cut(seed.Path, ".")
		if _, ok := r.arg(name); !ok {
			return nil
		}
		return reference(nameArgs + "." + camelPath(seed.Path))
	default:
		return r.locate(seed.Path, group)
	}
}

// locate splits a path into an account, looked for in the group first, and a field of its data.
func (r *Recipe) locate(path, group string) *Expr {
	steps := strings.Split(camelPath(path), ".")
	for _, prefix := range []string{group, ""} {
		for n := 1; n <= len(steps); n++ {
			if name := names.Fold(prefix + strings.Join(steps[:n], "")); r.has(name) {
				return &Expr{text: strings.Join(steps, "."), name: name, field: strings.Join(steps[n:], ".")}
			}
		}
	}
	return nil
}

func camelPath(path string) string {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		steps[i] = names.Camel(step)
	}
	return strings.Join(steps, ".")
}

// fromRelations reads the account's address from another that the program checks it against.
func (r *Recipe) fromRelations(account idl.Account) *Expr {
	if account.Signer || len(account.Relations) == 0 {
		return nil
	}
	return r.locate(account.Relations[0]+"."+account.Name, account.Group)
}

// walletToken names the wallet's token account. It is created if missing, unless the program can do that itself.
func (r *Recipe) walletToken(account idl.Account, mint, tokenProgram *Expr) *Expr {
	if account.Writable && !r.has("associatedtokenprogram") {
		return call("tokenAccount", mint, tokenProgram)
	}
	return call("ata", reference(nameWallet), mint, tokenProgram)
}

var wellKnown = map[string]*Expr{
	"systemprogram":            fixed(baseline.System),
	"associatedtokenprogram":   fixed(baseline.AssociatedToken),
	"tokenprogram2022":         fixed(baseline.Token2022),
	"token2022program":         fixed(baseline.Token2022),
	"memoprogram":              fixed(baseline.Memo),
	"rent":                     fixed(solana.SysVarRentPubkey),
	"clock":                    fixed(solana.SysVarClockPubkey),
	"instructionsysvar":        fixed(solana.SysVarInstructionsPubkey),
	"instructionssysvar":       fixed(solana.SysVarInstructionsPubkey),
	"instructionsysvaraccount": fixed(solana.SysVarInstructionsPubkey),
	"program":                  reference("thisProgram"),
	"eventauthority":           call("pda", constant([]byte("__event_authority"))),
}

// byConvention fills what Anchor programs name alike. It only ever gives a public program or the sandbox's own account.
func (r *Recipe) byConvention(account idl.Account) *Expr {
	name := names.Fold(account.Name)
	switch {
	case account.Signer:
		return reference(nameWallet)
	case wellKnown[name] != nil:
		return wellKnown[name]
	case strings.Contains(name, "token") && strings.HasSuffix(name, "program"):
		if mint := r.mintFor(name); mint != nil {
			return call("programOf", mint)
		}
		if name == "tokenprogram" {
			return fixed(baseline.Token)
		}
	case account.Writable && isWalletTokenName(name):
		if mint := r.mintFor(name); mint != nil {
			return r.walletToken(account, mint, call("programOf", mint))
		}
	}
	return nil
}

func isWalletTokenName(name string) bool {
	return name == "associateduser" || strings.HasSuffix(name, "tokenaccount") ||
		strings.HasPrefix(name, "user") && (strings.Contains(name, "token") || strings.HasSuffix(name, "ata"))
}

var fillerWords = strings.NewReplacer("token", "", "mint", "", "program", "", "account", "", "user", "", "associated", "")

func stem(name string) string { return strings.TrimSuffix(fillerWords.Replace(name), "ata") }

// mintFor pairs names such as userBaseTokenAccount and baseTokenProgram with baseMint.
func (r *Recipe) mintFor(name string) *Expr {
	for _, account := range r.Instruction.Accounts {
		if mint := names.Fold(account.Name); strings.Contains(mint, "mint") && !account.Signer && mint != name && stem(mint) == stem(name) {
			return reference(account.Name)
		}
	}
	return nil
}
