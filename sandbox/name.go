package sandbox

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/unicode/norm"
)

// MaxNameLength is the most characters in a sandbox's or an agent's name, or in a label.
const MaxNameLength = 64

// NormalizeName gives the form in which a sandbox's or an agent's name, or a label, is stored and matched:
// Unicode NFKC, lower case, single spaces. A wallet's key is derived from this form, so it must never change.
func NormalizeName(text string) (string, error) {
	if !utf8.ValidString(text) || len(text) > 16*MaxNameLength {
		return "", fmt.Errorf("%.40q is not a name: use up to %d characters of UTF-8", text, MaxNameLength)
	}
	folded := norm.NFKC.String(strings.ToLower(norm.NFKC.String(strings.TrimPrefix(text, "\ufeff"))))
	name := strings.Join(strings.Fields(folded), " ")
	switch {
	case name == "":
		return "", errors.New("a name cannot be empty")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return "", fmt.Errorf("the name %.40q is longer than %d characters", name, MaxNameLength)
	case strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsPrint(c) }):
		return "", fmt.Errorf("the name %q holds a character that does not print", name)
	case strings.Trim(name, "./") == "":
		return "", fmt.Errorf("the name %q would be taken for a path", name)
	case len(name) == len(uuid.Nil.String()) && uuid.Validate(name) == nil:
		return "", fmt.Errorf("the name %q would be taken for an id", name)
	}
	return name, nil
}
