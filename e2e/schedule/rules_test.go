package schedule

import (
	"encoding/json"
	"strconv"
)

// A profile is one sandbox's rules, in the form that the oracle reads. A limit of zero is no limit.
type profile struct {
	name string
	// allowsFriend and allowsNeighbour put a person, and the next sandbox of the world, on the allowlist.
	allowsFriend, allowsNeighbour bool
	programs                      []string
	perAction, window             int64
	// perProgram limits each of the programs. buyLimit and tokenLimit apply to each mint.
	perProgram, buyLimit, tokenLimit int64
	// onlyListed lets the sandbox buy the world's first coin alone.
	onlyListed bool
	// maxTip allows a tip, and feeBudget limits tips and priority fees. allowsRelay puts a tip account on the allowlist.
	maxTip, feeBudget int64
	allowsRelay       bool
	// approveAbove holds costlier actions for the owner, and unapproved limits the sum of the others.
	approveAbove, unapproved int64
	// floors gives every token a minSellPrice, and bounds slippage and price impact.
	floors bool
}

var profiles = []profile{
	{name: "tiny", perAction: 10_000, window: 150_000, maxTip: relayTip},
	{name: "allowlist", allowsFriend: true, window: sol, tokenLimit: 3 * lot, maxTip: relayTip, feeBudget: 3 * relayTip, allowsRelay: true},
	{name: "pump", allowsFriend: true, programs: []string{pump}, perProgram: sol / 4, maxTip: 2 * relayTip},
	{name: "approval", allowsFriend: true, programs: []string{pump}, tokenLimit: 3 * lot, maxTip: relayTip, approveAbove: 10_000, unapproved: 30_000},
	{name: "neighbour", allowsNeighbour: true, maxTip: relayTip - 1, allowsRelay: true},
	{name: "tiny-allowlist", allowsFriend: true, allowsNeighbour: true, perAction: 10_000},
	{name: "listed", programs: []string{pump, pumpSwap, raydium}, onlyListed: true, buyLimit: sol / 5, tokenLimit: lot, window: sol / 2},
	{name: "venues", allowsFriend: true, programs: []string{pump, pumpSwap, raydium}, perProgram: sol, perAction: sol / 5, tokenLimit: 2 * lot, maxTip: relayTip, feeBudget: 5 * relayTip},
	{name: "floored", allowsFriend: true, programs: []string{raydium}, perProgram: sol, floors: true},
}

type object = map[string]any

// document writes the rules. Each window is longer than any run, so the oracle need only add up.
func (p profile) document(allowlist []address, listed address, pools pools) []byte {
	limit := func(into object, key, unit string, amount int64) object {
		if amount > 0 {
			into[key] = object{unit: strconv.FormatInt(amount, 10), "windowSeconds": 86400}
		}
		return into
	}
	programs, tokens := []object{}, []object{}
	for _, name := range p.programs {
		program := limit(object{"name": name}, "spendLimit", "lamports", p.perProgram)
		if name == raydium {
			program["markets"] = []address{pools.listed, pools.pair}
		}
		programs = append(programs, program)
	}
	token := func(mint string) object {
		return limit(limit(object{"mint": mint}, "buyLimit", "lamports", p.buyLimit), "spendLimit", "amount", p.tokenLimit)
	}
	if p.buyLimit > 0 || p.tokenLimit > 0 {
		tokens = append(tokens, token("*"))
	}
	trading := object{}
	if p.floors {
		tokens, trading = append(tokens, object{"mint": "*", "minSellPrice": sellFloor}), object{"maxSlippageBps": 5000, "maxPriceImpactBps": 500}
	}
	if p.onlyListed {
		tokens = append(tokens, token(listed.String()))
	}
	limits := limit(object{}, "window", "lamports", p.window)
	limit(limits, "priorityFees", "lamports", p.feeBudget)
	if p.maxTip > 0 {
		limits["maxTipLamports"] = p.maxTip
	}
	if p.perAction > 0 {
		limits["perActionLamports"] = p.perAction
	}
	document := object{
		"version": 3, "programs": programs, "transferAllowlist": allowlist, "limits": limits, "tokens": tokens, "onlyListedTokens": p.onlyListed, "trading": trading,
	}
	if p.approveAbove > 0 {
		document["approval"] = limit(object{"aboveLamports": p.approveAbove}, "window", "lamports", p.unapproved)
	}
	return must(json.Marshal(document))
}
