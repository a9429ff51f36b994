package chain

import (
	"math"
	"strings"
	"time"
	"unicode"

	bin "github.com/gagliardetto/binary"
	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
	"paddock/sandbox"
)

// The Token-2022 extensions that change how a token is shown.
const (
	extensionNonTransferable = 9
	extensionInterest        = 10
	extensionMetadata        = 19
	extensionScale           = 25
	extensionPausable        = 26
)

const maxSymbolRunes = 12

// DescribeMint reads a mint as it is at the given time. metaplex is its Metaplex metadata account, or nil.
// changes reports whether time or the issuer can alter how its amounts show or whether they move.
func DescribeMint(account, metaplex *Account, now time.Time) (mint sandbox.Mint, changes, ok bool) {
	parsed, ok := ParseMint(account)
	if !ok {
		return mint, false, false
	}
	mint = sandbox.Mint{Mint: parsed.Address.String(), Decimals: parsed.Decimals}
	if metaplex != nil && metaplex.Owner == solana.TokenMetadataProgramID && len(metaplex.Data) > 0 {
		mint.Symbol = symbolIn(metaplex.Data[1:]) // The first byte is the kind of account.
	}
	onchain.EachExtension(account.Data, func(kind uint16, value []byte) {
		switch kind {
		case extensionNonTransferable:
			mint.NonTransferable = true
		case extensionMetadata:
			mint.Symbol = symbolIn(value)
		case extensionInterest:
			mint.Multiplier, changes = borsh[interestConfig](value).at(now.Unix()), true
		case extensionScale:
			mint.Multiplier, changes = borsh[scaleConfig](value).at(now.Unix()), true
		case extensionPausable:
			mint.Paused, changes = borsh[pauseConfig](value).Paused, true
		}
	})
	// An issuer can set interest that grows past any number, which JSON could not carry.
	if mint.Multiplier == 1 || math.IsInf(mint.Multiplier, 0) || !(mint.Multiplier > 0) {
		mint.Multiplier = 0
	}
	return mint, changes, true
}

// borsh leaves at zero the fields that the data is too short for.
func borsh[T any](data []byte) (value T) {
	_ = bin.NewBorshDecoder(data).Decode(&value)
	return value
}

// metadata is the start that Token-2022's and Metaplex's layouts share.
type metadata struct {
	Authority, Mint solana.PublicKey
	Name, Symbol    string
}

// symbolIn keeps only what can stand in a line of text without passing for the words around it.
func symbolIn(data []byte) string {
	symbol := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("$._-+", r) {
			return r
		}
		return -1
	}, borsh[metadata](data).Symbol))
	return string(symbol[:min(len(symbol), maxSymbolRunes)])
}

type pauseConfig struct {
	Authority solana.PublicKey
	Paused    bool
}

type scaleConfig struct {
	Authority  solana.PublicKey
	Multiplier float64
	NextFrom   int64
	Next       float64
}

func (c scaleConfig) at(now int64) float64 {
	if now >= c.NextFrom {
		return c.Next
	}
	return c.Multiplier
}

// interestConfig has yearly rates in basis points, compounded continuously.
type interestConfig struct {
	Authority   solana.PublicKey
	Start       int64
	AverageRate int16
	Updated     int64
	Rate        int16
}

func (c interestConfig) at(now int64) float64 {
	const secondsPerYear = 365.24 * 24 * 60 * 60
	basisPointSeconds := float64(c.AverageRate)*float64(c.Updated-c.Start) + float64(c.Rate)*float64(now-c.Updated)
	return math.Exp(basisPointSeconds / secondsPerYear / 10_000)
}
