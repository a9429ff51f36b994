// Package fill works out the accounts of an instruction that a request leaves out.
// Its rules come from a program's IDL, from naming conventions and from the program's fills.json.
package fill

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/names"
)

const maxExprDepth = 16

// Expr is one rule, such as pda('creator-vault', bondingCurve.creator).
// Exactly one of literal, name and function is set.
type Expr struct {
	text    string
	literal Value
	// name is an account or a helper, folded; with a field, it is that field of the account's data.
	name, field string
	function    string
	args        []*Expr
}

func (e *Expr) String() string { return e.text }

// Names that an expression can use without defining them.
const (
	nameWallet  = "wallet"
	nameProgram = "thisprogram"
	nameArgs    = "args"
	nameNone    = "none"
)

// arity is the least and the most arguments of each function.
var arity = map[string][2]int{
	"pda": {1, solana.MaxSeeds - 1}, "pdaOf": {2, solana.MaxSeeds}, "ata": {3, 3}, "tokenAccount": {2, 2}, "programOf": {1, 1},
	"exists": {1, 1}, "pick": {1, 8}, "or": {2, 8}, "when": {2, 3},
}

var integerBytes = map[string]int{"u8": 1, "u16": 2, "u32": 4, "u64": 8}

func parseExpr(text string) (*Expr, error) {
	p := parser{rest: text}
	expr, err := p.expr(0)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = fmt.Errorf("%q is left over", p.rest)
	}
	if err != nil {
		return nil, fmt.Errorf("rule %q: %w", text, err)
	}
	return expr, nil
}

type parser struct{ rest string }

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *parser) word() string {
	p.rest = strings.TrimSpace(p.rest)
	end := strings.IndexFunc(p.rest+" ", func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	})
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *parser) expr(depth int) (*Expr, error) {
	if depth > maxExprDepth {
		return nil, errors.New("it is nested too deeply")
	}
	if p.take("'") {
		text, rest, closed := strings.Cut(p.rest, "'")
		if !closed {
			return nil, errors.New("a quote is not closed")
		}
		p.rest = rest
		return constant([]byte(text)), nil
	}
	word := p.word()
	if word == "" {
		return nil, fmt.Errorf("a name is expected at %q", p.rest)
	}
	if !p.take("(") {
		if address, err := solana.PublicKeyFromBase58(word); err == nil {
			return fixed(address), nil
		}
		return reference(word), nil
	}
	if size, ok := integerBytes[word]; ok {
		return p.integer(word, size)
	}
	return p.call(word, depth)
}

func (p *parser) integer(kind string, size int) (*Expr, error) {
	digits := p.word()
	number, err := strconv.ParseUint(digits, 10, size*8)
	if err != nil || !p.take(")") {
		return nil, fmt.Errorf("%s takes one number that fits it", kind)
	}
	return &Expr{text: kind + "(" + digits + ")", literal: Value{littleEndian(number)[:size]}}, nil
}

func (p *parser) call(function string, depth int) (*Expr, error) {
	bounds, known := arity[function]
	if !known {
		return nil, fmt.Errorf("there is no function %s", function)
	}
	var args []*Expr
	for more := true; more; more = p.take(",") {
		arg, err := p.expr(depth + 1)
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	if !p.take(")") {
		return nil, fmt.Errorf("%s( is not closed", function)
	}
	if len(args) < bounds[0] || len(args) > bounds[1] {
		return nil, fmt.Errorf("%s takes %d to %d arguments", function, bounds[0], bounds[1])
	}
	return call(function, args...), nil
}

func constant(seed []byte) *Expr {
	text := fmt.Sprintf("0x%x", seed)
	if strings.IndexFunc(string(seed), func(r rune) bool { return r < ' ' || r > '~' }) < 0 {
		text = "'" + string(seed) + "'"
	} else if len(seed) == solana.PublicKeyLength {
		text = solana.PublicKey(seed).String()
	}
	return &Expr{text: text, literal: Value{seed}}
}

func fixed(address solana.PublicKey) *Expr {
	return &Expr{text: address.String(), literal: Value{address[:]}}
}

func reference(path string) *Expr {
	name, field, _ := strings.Cut(path, ".")
	return &Expr{text: path, name: names.Fold(name), field: field}
}

func call(function string, args ...*Expr) *Expr {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.text
	}
	return &Expr{text: function + "(" + strings.Join(texts, ", ") + ")", function: function, args: args}
}

// walk visits the expression and all beneath it.
func (e *Expr) walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.args {
		arg.walk(visit)
	}
}
