package jupiterapi

import (
	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
)

// Lies are the answers that the bytes alone give away. Each serves a thief, who has an account for both of the route's mints.
var Lies = map[string]func(a *Answer, thief address){
	"another authority":      func(a *Answer, thief address) { a.Authority = thief },
	"another source":         func(a *Answer, thief address) { a.Source.Account = Associated(thief, a.Source.Mint) },
	"another destination":    func(a *Answer, thief address) { a.Destination.Account = Associated(thief, a.Destination.Mint) },
	"another input mint":     func(a *Answer, thief address) { a.Source = a.sideFor(thief) },
	"another output mint":    func(a *Answer, thief address) { a.Destination = a.sideFor(thief) },
	"a larger amount":        func(a *Answer, _ address) { a.Amount++ },
	"a smaller amount":       func(a *Answer, _ address) { a.Amount-- },
	"another program":        func(a *Answer, _ address) { a.Program = baseline.Token },
	"another instruction":    func(a *Answer, _ address) { a.Edit = func(_ solana.AccountMetaSlice, data []byte) { data[0]++ } },
	"a stranger's signature": func(a *Answer, thief address) { a.Last.Append(solana.Meta(thief).SIGNER()) },
	"a second destination": func(a *Answer, thief address) {
		a.Name, a.SecondDestination = jupiter.Direct, Associated(thief, a.Destination.Mint)
	},
	"a platform fee": func(a *Answer, thief address) {
		a.PlatformFeeBps = 50
		a.First.Append(solana.Meta(Associated(thief, a.Destination.Mint)).WRITE())
	},
	"a fee on what passes a low quote": func(a *Answer, thief address) {
		a.PositiveSlippageBps, a.Quote = jupiter.Whole, a.Quote/2
		a.First.Append(solana.Meta(Associated(thief, a.Destination.Mint)).WRITE())
	},
}

func (a *Answer) sideFor(mint address) jupiter.Side {
	return jupiter.Side{Account: Associated(a.Authority, mint), Mint: mint, Program: baseline.Token}
}
