// Package jupiter is the venue for the routes that Jupiter's API finds. Of an answer it takes the swap instruction
// and the addresses of the lookup tables, and checks both. It builds everything else itself.
package jupiter

import (
	"context"
	"embed"
	"net/url"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/lookup"
	"paddock/sandbox"
)

//go:embed programs
var files embed.FS

func init() {
	build.Register(build.Venue{Name: "jupiter", Files: files, Programs: map[solana.PublicKey]build.Code{
		jupiter.ID: {Swaps: &build.Swapper{Offer: offer, Remote: true}},
	}})
}

// maxAccounts leaves room in a transaction for its set-up, assertions, memo and tip.
const maxAccounts = 48

// labels gives the API's name for each of the policy's helpers.
var labels = map[string]string{
	"675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8": "Raydium",
	"CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK": "Raydium CLMM",
	"CPMMoo8L3F4NbTegBCKVNunggL7H1ZpdTHKxQB5qKP1C": "Raydium CP",
	"whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc":  "Whirlpool",
	"LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo":  "Meteora DLMM",
	"cpamdpZCGKUy5JxQXB4dcpGPiikHawvSWAd6mEn1sGG":  "Meteora DAMM v2",
}

func offer(c *build.Call, order build.Order) (*build.Offer, error) {
	ask, dexes := c.Service(), dexesOf(c.AllowedHelpers())
	switch {
	case len(dexes) == 0:
		return nil, nil // To the API, an empty list means every venue.
	case ask == nil:
		return nil, build.Invalid("The rules enable Jupiter, but the operator has set no URL for its API.").
			WithHint("The operator must set A4_JUPITER_URL.")
	}
	wallet := c.Wallet
	outcome, err := c.Await(func(ctx context.Context) (any, error) {
		body, err := ask(ctx, queryOf(order, wallet, dexes))
		if err != nil {
			return nil, err
		}
		return readAnswer(body, order, wallet)
	})
	if err != nil {
		return nil, err
	}
	a := outcome.(*answer)
	if err := c.Screened(jupiter.ID, a.route.Name); err != nil {
		return nil, err
	}
	return &build.Offer{
		Program: jupiter.ID, Out: a.route.Quote, PriceImpactBps: a.priceImpactBps,
		Add: func(minOut uint64) error { return addRoute(c, order, a, minOut) },
	}, nil
}

func dexesOf(helpers []sandbox.ProgramCalls) (dexes []string) {
	for _, helper := range helpers {
		if label := labels[helper.ProgramID]; label != "" && len(helper.Instructions) > 0 {
			dexes = append(dexes, label)
		}
	}
	return dexes
}

func queryOf(order build.Order, wallet solana.PublicKey, dexes []string) url.Values {
	return url.Values{
		"inputMint": {order.From.String()}, "outputMint": {order.To.String()}, "amount": {strconv.FormatUint(order.Amount, 10)},
		"taker": {wallet.String()}, "slippageBps": {strconv.FormatUint(order.SlippageBps, 10)},
		"maxAccounts": {strconv.Itoa(maxAccounts)}, "dexes": {strings.Join(dexes, ",")},
		// The route then names the wallet's associated account for wrapped SOL, which the builder opens and closes.
		"wrapAndUnwrapSol": {"false"},
	}
}

// addRoute writes our own slippage into the route. The guard raises its quote if the trial pays more.
func addRoute(c *build.Call, order build.Order, a *answer, minOut uint64) error {
	slippage := order.SlippageBps
	if c.Action.Args.MinOut != nil {
		slippage = jupiter.SlippageFor(a.route.Quote, minOut)
	}
	tables, err := readTables(c, a.tables)
	return build.Worst(err, c.WithSwapAccounts(order, func(source, destination solana.PublicKey) error {
		if a.route.Source.Account != source || a.route.Destination.Account != destination {
			return notAsked("names the wrong token program for a mint")
		}
		data := jupiter.WithBounds(a.data, a.route.Quote, uint16(slippage))
		c.AddInstruction(lookup.Instruction{GenericInstruction: solana.NewInstruction(jupiter.ID, a.accounts, data), Tables: tables})
		return nil
	}))
}

// readTables reads the tables from the chain, whatever the API says is in them, and leaves out any that is not sound.
func readTables(c *build.Call, addresses []solana.PublicKey) (tables []lookup.Table, pending error) {
	for _, address := range addresses {
		account, err := c.Account(address)
		if err != nil {
			pending = err
		} else if account != nil {
			if table, sound := lookup.Parse(address, account.Owner, account.Data, c.MinSlot); sound {
				tables = append(tables, table)
			}
		}
	}
	return tables, pending
}
