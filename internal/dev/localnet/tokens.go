package localnet

import (
	"fmt"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"

	"paddock/internal/dev/localnet/internal/wire"
)

// Instruction tags of both token programs.
const (
	tokenMintTo          = 7
	tokenInitializeMint2 = 20
)

// MintOptions describes a plain mint.
type MintOptions struct {
	Token2022 bool
	Decimals  uint8
}

func tokenProgram(token2022 bool) solana.PublicKey {
	if token2022 {
		return solana.Token2022ProgramID
	}
	return solana.TokenProgramID
}

// CreateMint creates a mint whose authority is the faucet.
func (o *Outsider) CreateMint(options MintOptions) (solana.PublicKey, error) {
	key, program := solana.NewWallet().PrivateKey, tokenProgram(options.Token2022)
	var data wire.Writer
	data.Raw(tokenInitializeMint2, options.Decimals).Key(o.cluster.Faucet()).Raw(0)
	_, err := o.cluster.Send([]solana.Instruction{
		system.NewCreateAccountInstruction(o.Rent(wire.MintSize), wire.MintSize, program, o.cluster.Faucet(), key.PublicKey()).Build(),
		solana.NewInstruction(program, solana.AccountMetaSlice{writable(key.PublicKey())}, data),
	}, o.cluster.FaucetKey(), key)
	return key.PublicKey(), err
}

// MintTo mints a mint from CreateMint to owner's associated token account, which it creates if need be and returns.
func (o *Outsider) MintTo(mint, owner solana.PublicKey, amount uint64) (solana.PublicKey, error) {
	program, err := o.programOf(mint)
	if err != nil {
		return solana.PublicKey{}, err
	}
	account := associatedAccount(owner, mint, program)
	var data wire.Writer
	data.Raw(tokenMintTo).U64(amount)
	_, err = o.cluster.Send([]solana.Instruction{
		createAssociatedAccount(o.cluster.Faucet(), owner, mint, program),
		solana.NewInstruction(program, solana.AccountMetaSlice{writable(mint), writable(account), payer(o.cluster.Faucet())}, data),
	})
	return account, err
}

// NameMint gives a mint a name and a symbol, in an account as Metaplex would write it.
func (o *Outsider) NameMint(mint solana.PublicKey, name, symbol string) error {
	const metadataKind = 4
	var data wire.Writer
	data.Raw(metadataKind).Key(solana.PublicKey{}).Key(mint).Bytes([]byte(name)).Bytes([]byte(symbol))
	metaplex := solana.TokenMetadataProgramID
	return o.cluster.SetAccount(derive(metaplex, "metadata", metaplex, mint), &Account{Lamports: o.Rent(len(data)), Owner: metaplex, Data: data})
}

// TokenBalance is the amount of a mint in all of owner's token accounts.
func (c *Chain) TokenBalance(owner, mint solana.PublicKey) (total uint64) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, held := range c.ledger.SelectHeld(owner, c.ledger.Tip().Slot, holdsMint(mint)) {
		holding, _ := held.Account.Holding()
		total += holding.Amount
	}
	return total
}

func holdsMint(mint solana.PublicKey) func(*Account) bool {
	return func(account *Account) bool {
		holding, _ := account.Holding()
		return holding.Mint == mint
	}
}

func (o *Outsider) programOf(mint solana.PublicKey) (solana.PublicKey, error) {
	account := o.cluster.Account(mint)
	if _, _, ok := account.Mint(); !ok {
		return solana.PublicKey{}, fmt.Errorf("%s is not a mint", mint)
	}
	return account.Owner, nil
}

func readonly(address solana.PublicKey) *solana.AccountMeta { return solana.Meta(address) }
func writable(address solana.PublicKey) *solana.AccountMeta { return solana.Meta(address).WRITE() }
func payer(address solana.PublicKey) *solana.AccountMeta    { return writable(address).SIGNER() }

// derive finds a program address. It fails only for seeds that are too long, which none here is.
func derive(program solana.PublicKey, label string, keys ...solana.PublicKey) solana.PublicKey {
	seeds := [][]byte{[]byte(label)}
	for _, key := range keys {
		seeds = append(seeds, key[:])
	}
	address, _, _ := solana.FindProgramAddress(seeds, program)
	return address
}

func associatedAccount(owner, mint, program solana.PublicKey) solana.PublicKey {
	return derive(solana.SPLAssociatedTokenAccountProgramID, "", owner, program, mint)
}

func createAssociatedAccount(funder, owner, mint, program solana.PublicKey) solana.Instruction {
	const createIdempotent = 1
	return solana.NewInstruction(solana.SPLAssociatedTokenAccountProgramID, solana.AccountMetaSlice{
		payer(funder), writable(associatedAccount(owner, mint, program)), readonly(owner), readonly(mint),
		readonly(solana.SystemProgramID), readonly(program),
	}, []byte{createIdempotent})
}
