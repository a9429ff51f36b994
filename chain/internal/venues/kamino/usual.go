package kamino

import (
	"bytes"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/fill"
	"paddock/chain/internal/idl"
)

// Many providers refuse to search a program's accounts, so the usual ones are looked for at known addresses first.
// An address here is only a hint: the account that the chain has there must bear it out.
var (
	// usualReserves gives the main market's reserve of a mint.
	usualReserves = map[string]string{
		"So11111111111111111111111111111111111111112":  "d4A2prbA2whesmvHaL88BH6Ewn5N4bTSU2Ze8P6Bc4Q",  // SOL
		"EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v": "D6q6wuQSrifJKZYpR1M8R4YawnLDtDsMmWM1NbBmgJ59", // USDC
		"Es9vMFrzaCERmJfrF4H2FYD4KCoNkY11McCe8BenwNYB": "H3t6qZ1JkguCNTi9uzVKqQ7dvt2cum4XiXWom6Gn5e5S", // USDT
		"2b1kV6DkPAnxd5ixfnxCpjxmKwqjjaYmCZfHsFu24GXo": "2gc9Dm1eB6UgVYFBUN9bWks6Kes9PbWSaPaa9DqyvEiN", // PYUSD
		"J1toso1uCk3RLmjorhTtrVwY9HJ7X8V9yYac6Y7kGCPn": "EVbyPKrHG6WBfm4dLxLMJpUDY43cCAcHSpV3KYjKsktW", // JitoSOL
	}
	usualMarkets = []solana.PublicKey{
		mainMarket,
		solana.MustPublicKeyFromBase58("DxXdAyU3kCjnyggvHmY5nAwg5cRbbmdyX3npfDMjjMek"), // JLP
		solana.MustPublicKeyFromBase58("ByYiZxp8QrdN9qbdtaAiePN8AAr3qvTPppNJDpf5DVJ5"), // Altcoins
	}
)

// usualReserve sets the loan's reserve if the mint has a usual one, and that is open in the loan's market.
func (c call) usualReserve(l *loan, layout *idl.Layout) error {
	address, listed := usualReserves[l.mint.String()]
	if !listed {
		return nil
	}
	account, err := c.Account(solana.MustPublicKeyFromBase58(address))
	if account == nil || account.Owner != program || !bytes.HasPrefix(account.Data, layout.Discriminator) {
		return err
	}
	reserve := fill.Record{Layout: layout, Data: account.Data}
	if reserve.Address("lendingMarket") == l.market && reserve.Address("liquidity.mintPubkey") == l.mint && isOpen(reserve) {
		l.reserve = account.Address
	}
	return nil
}

// usualObligations gives the address of the wallet's plain obligation, which a deposit opens, in each usual market.
func usualObligations(wallet solana.PublicKey) []solana.PublicKey {
	var noSeed solana.PublicKey
	tag, id := []byte{0}, []byte{0}
	addresses := make([]solana.PublicKey, len(usualMarkets))
	for i, market := range usualMarkets {
		// These seeds are of valid lengths.
		addresses[i], _, _ = solana.FindProgramAddress([][]byte{tag, id, wallet[:], market[:], noSeed[:], noSeed[:]}, program)
	}
	return addresses
}
