// Package names compares and respells the names of programs, instructions, arguments and accounts.
package names

import (
	"strings"
	"unicode"
)

// Fold gives the form in which names are compared: lower case, without spaces, "_", "-" or ".".
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r
		}
		if isSeparator(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// Camel respells a name in camelCase: max_sol_cost, MaxSolCost and MAX_SOL_COST all give maxSolCost.
func Camel(name string) string {
	var camel []rune
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		if word == strings.ToUpper(word) {
			word = strings.ToLower(word)
		}
		letters := []rune(word)
		if len(camel) == 0 {
			letters[0] = unicode.ToLower(letters[0])
		} else {
			letters[0] = unicode.ToUpper(letters[0])
		}
		camel = append(camel, letters...)
	}
	return string(camel)
}

func isSeparator(r rune) bool { return r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) }

// Of gives the values of a named string type as plain strings.
func Of[Name ~string](values []Name) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}

// OneOf words a choice of two or more values for a sentence: "a, b or c".
func OneOf[Name ~string](values []Name) string {
	texts, last := Of(values), len(values)-1
	return strings.Join(texts[:last], ", ") + " or " + texts[last]
}
