package rulestext

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shownElsewhere are the keys that the rest of the text shows, or that are lists of instructions and no limits.
var shownElsewhere = regexp.MustCompile(`^(version|transferAllowlist|programs\[.*\]\.(programId|name|enabled|instructions|helpers|exits)|tokens\[.*\]\.mint)$`)

var digits = regexp.MustCompile(`^[0-9]+$`)

// limitLines gives a line of ASCII for every other key of a document. It reads the JSON and not the rules' Go type,
// so that a key which a later release adds is shown, and changes the text of no document that lacks it.
func limitLines(document string) ([]string, error) {
	var rules map[string]any
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&rules); err != nil {
		return nil, fmt.Errorf("the document is not plain JSON: %w", err)
	}
	lines := linesOf("", rules)
	// The lack of a main cap is what a signer most needs to see.
	for _, key := range []string{"limits.window", "limits.perActionLamports"} {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(strings.ToLower(line), strings.ToLower(key)) }) {
			lines = slices.Insert(lines, 0, key+": none")
		}
	}
	return lines, nil
}

func linesOf(path string, value any) (lines []string) {
	if shownElsewhere.MatchString(path) {
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		if seconds := value["windowSeconds"]; seconds != nil && len(value) == 2 {
			for _, key := range []string{"lamports", "amount"} {
				if value[key] != nil {
					return []string{fmt.Sprintf("%s: %s in %s s", path, scalar(key, value[key]), scalar("", seconds))}
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			lines = append(lines, linesOf(strings.TrimPrefix(path+"."+ascii(key), "."), value[key])...)
		}
	case []any:
		for i, item := range value {
			fields, _ := item.(map[string]any)
			mint, _ := fields["mint"].(string)
			program, _ := fields["programId"].(string)
			lines = append(lines, linesOf(path+"["+ascii(cmp.Or(mint, program, strconv.Itoa(i)))+"]", item)...)
		}
	default:
		lines = []string{path + ": " + scalar(path, value)}
	}
	return lines
}

func scalar(key string, value any) string {
	const solDecimals = 9
	text := ascii(fmt.Sprint(value))
	switch {
	case value == nil:
		return "none"
	case key == "amount":
		return text + " raw units"
	case strings.HasSuffix(strings.ToLower(key), "lamports") && digits.MatchString(text):
		text = strings.Repeat("0", max(0, solDecimals+1-len(text))) + text
		point := len(text) - solDecimals
		return strings.TrimSuffix(text[:point]+"."+strings.TrimRight(text[point:], "0"), ".") + " SOL"
	}
	return text
}

// ascii escapes what could start a new line, and what a hardware wallet cannot show.
func ascii(text string) string {
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}
