package wording

import (
	"cmp"
	"strings"

	"paddock/internal/base/names"
	"paddock/internal/base/strictjson"
)

// leftOut says what the keys of a rules file mean when they are absent.
var leftOut = map[string][]string{
	"there is no such limit":                         {"spendLimit", "buyLimit", "perActionLamports", "window", "loss", "maxSlippageBps", "maxPriceImpactBps", "minSellPrice"},
	"no action waits for approval":                   {"approval"},
	"no trade is refused for its quality":            {"trading"},
	"no token is refused for its traits":             {"refuseTokensWith"},
	"there is no limit on outflow":                   {"limits"},
	"no token has a limit":                           {"tokens"},
	"any token may be bought":                        {"onlyListedTokens"},
	"the program is enabled":                         {"enabled"},
	"all that the program has by default is allowed": {"instructions", "helpers", "exits", "markets"},
	"the default limit applies":                      {"maxNetworkFeeLamports", "priorityFees"},
	"none is allowed":                                {"programs", "transferAllowlist", "maxTipLamports"},
}

// NullWarnings names each null in a rules file. A script writes one for a value that it lacks, and it is read as a key left out.
func NullWarnings(file []byte) (warnings []string) {
	meanings := map[string]string{}
	for meaning, keys := range leftOut {
		for _, key := range keys {
			meanings[names.Fold(key)] = meaning
		}
	}
	for _, place := range strictjson.Nulls(file) {
		meaning := meanings[names.Fold(place[strings.LastIndex(place, ".")+1:])]
		warnings = append(warnings, place+" is null, which reads as left out: "+cmp.Or(meaning, "its default applies")+".")
	}
	return warnings
}
