package onchain

import (
	"encoding/binary"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
)

const (
	mintSize         = 82
	tokenAccountSize = 165
	multisigSize     = 355

	// Past tokenAccountSize, Token-2022 puts a byte that tells mints from accounts, then the extensions.
	kindMint, kindTokenAccount = 1, 2

	extensionTransferFeeAmount = 2
)

// TokenAccount is an account of Token or Token-2022.
type TokenAccount struct {
	Address, Program, Mint, Owner solana.PublicKey
	Amount                        uint64
	// Delegate and CloseAuthority are nil when there is none.
	Delegate, CloseAuthority *solana.PublicKey
	DelegatedAmount          uint64
	Frozen                   bool
	// Native is true for wrapped SOL.
	Native bool
	// Withheld is the transfer fees kept in the account, which block closing it.
	Withheld uint64
	// Extensions lists the numbers of the account's Token-2022 extensions.
	Extensions []uint16
}

// Mint is a mint of Token or Token-2022.
type Mint struct {
	Address, Program solana.PublicKey
	Supply           uint64
	Decimals         uint8
	// MintAuthority and FreezeAuthority are nil when there is none.
	MintAuthority, FreezeAuthority *solana.PublicKey
	// Extensions lists the numbers of the mint's Token-2022 extensions.
	Extensions []uint16
}

// ParseTokenAccount reads an initialised token account. It fails for nil and for any other account.
func ParseTokenAccount(account *Account) (TokenAccount, bool) {
	const stateInitialized, stateFrozen = 1, 2
	if !isTokenState(account, tokenAccountSize, kindTokenAccount) {
		return TokenAccount{}, false
	}
	data := account.Data
	if state := data[108]; state != stateInitialized && state != stateFrozen {
		return TokenAccount{}, false
	}
	token := TokenAccount{
		Address: account.Address, Program: account.Owner,
		Mint: solana.PublicKey(data[:32]), Owner: solana.PublicKey(data[32:64]),
		Amount:   binary.LittleEndian.Uint64(data[64:]),
		Delegate: optionalKey(data[72:]), DelegatedAmount: binary.LittleEndian.Uint64(data[121:]),
		Frozen: data[108] == stateFrozen, Native: data[109] != 0, CloseAuthority: optionalKey(data[129:]),
	}
	EachExtension(data, func(kind uint16, value []byte) {
		token.Extensions = append(token.Extensions, kind)
		if kind == extensionTransferFeeAmount && len(value) >= 8 {
			token.Withheld = binary.LittleEndian.Uint64(value)
		}
	})
	return token, true
}

// ParseMint reads an initialised mint. It fails for nil and for any other account.
func ParseMint(account *Account) (Mint, bool) {
	if !isTokenState(account, mintSize, kindMint) || account.Data[45] != 1 {
		return Mint{}, false
	}
	data := account.Data
	mint := Mint{
		Address: account.Address, Program: account.Owner,
		MintAuthority: optionalKey(data), Supply: binary.LittleEndian.Uint64(data[36:]),
		Decimals: data[44], FreezeAuthority: optionalKey(data[46:]),
	}
	EachExtension(data, func(kind uint16, _ []byte) { mint.Extensions = append(mint.Extensions, kind) })
	return mint, true
}

func isTokenState(account *Account, plainSize int, kind byte) bool {
	if account == nil || !baseline.IsTokenProgram(account.Owner) {
		return false
	}
	size := len(account.Data)
	return size == plainSize ||
		(account.Owner == baseline.Token2022 && size > tokenAccountSize && size != multisigSize && account.Data[tokenAccountSize] == kind)
}

func optionalKey(data []byte) *solana.PublicKey {
	if binary.LittleEndian.Uint32(data) == 0 {
		return nil
	}
	return new(solana.PublicKey(data[4:36]))
}

// EachExtension visits the Token-2022 extensions in the data of a mint or a token account.
func EachExtension(data []byte, each func(kind uint16, value []byte)) {
	for rest := data[min(tokenAccountSize+1, len(data)):]; len(rest) >= 4; {
		kind, end := binary.LittleEndian.Uint16(rest), 4+int(binary.LittleEndian.Uint16(rest[2:]))
		if kind == 0 || end > len(rest) {
			return
		}
		each(kind, rest[4:end])
		rest = rest[end:]
	}
}
