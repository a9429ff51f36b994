package chain

import (
	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/onchain"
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
	token, ok := onchain.ParseTokenAccount((*onchain.Account)(account))
	return TokenAccount(token), ok
}

// ParseMint reads an initialised mint. It fails for nil and for any other account.
func ParseMint(account *Account) (Mint, bool) {
	mint, ok := onchain.ParseMint((*onchain.Account)(account))
	return Mint(mint), ok
}
