package chain

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
	"paddock/sandbox"
)

// The Token-2022 extensions that give an issuer power over holders.
const (
	extensionTransferFee       = 1
	extensionPermanentDelegate = 12
	extensionTransferHook      = 14
)

const maxNameRunes = 48

type transferFeeConfig struct {
	Authority, Collector solana.PublicKey
	Withheld             uint64
	Older, Newer         struct {
		Epoch, Most uint64
		Bps         uint16
	}
}

type transferHookConfig struct{ Authority, Program solana.PublicKey }

// DescribeToken is [DescribeMint] with the mint's name, authorities and traits. It lists no venues: see [Builder.Markets].
func DescribeToken(account, metaplex *Account, now time.Time) (token sandbox.Token, ok bool) {
	if token.Mint, _, ok = DescribeMint(account, metaplex, now); !ok {
		return token, false
	}
	mint, _ := ParseMint(account)
	token.ProgramID, token.Supply = mint.Program.String(), sandbox.Amount(mint.Supply)
	token.Extensions, token.Traits, token.Venues = []string{}, []sandbox.TokenTrait{}, []sandbox.TokenVenue{}
	for _, name := range extensionNames(mint.Extensions) {
		token.Extensions = append(token.Extensions, fmt.Sprint(name))
	}
	if metaplex != nil && metaplex.Owner == solana.TokenMetadataProgramID && len(metaplex.Data) > 0 {
		token.Name = nameIn(metaplex.Data[1:])
	}
	has := map[sandbox.TokenTrait]bool{}
	if mint.MintAuthority != nil {
		token.MintAuthority, has[sandbox.TraitMintAuthority] = mint.MintAuthority.String(), true
	}
	if mint.FreezeAuthority != nil {
		token.FreezeAuthority, has[sandbox.TraitFreezeAuthority] = mint.FreezeAuthority.String(), true
	}
	onchain.EachExtension(account.Data, func(kind uint16, value []byte) {
		switch kind {
		case extensionMetadata:
			token.Name = nameIn(value)
		case extensionPermanentDelegate:
			token.PermanentDelegate = textOfSet(borsh[solana.PublicKey](value))
			has[sandbox.TraitPermanentDelegate] = token.PermanentDelegate != ""
		case extensionTransferHook:
			hook := borsh[transferHookConfig](value)
			token.TransferHook, has[sandbox.TraitTransferHook] = textOfSet(hook.Program), hook != transferHookConfig{}
		case extensionTransferFee:
			fee := borsh[transferFeeConfig](value)
			token.TransferFeeBps = int(max(fee.Older.Bps, fee.Newer.Bps))
			has[sandbox.TraitTransferFee] = token.TransferFeeBps > 0 || !fee.Authority.IsZero()
		}
	})
	for _, trait := range sandbox.TokenTraits() {
		if has[trait] {
			token.Traits = append(token.Traits, trait)
		}
	}
	return token, true
}

// textOfSet is empty for the zero address, which stands for nobody.
func textOfSet(address solana.PublicKey) string {
	if address.IsZero() {
		return ""
	}
	return address.String()
}

// nameIn keeps a name to one short line of printable text.
func nameIn(data []byte) string {
	name := []rune(strings.Join(strings.FieldsFunc(borsh[metadata](data).Name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	return string(name[:min(len(name), maxNameRunes)])
}
