package localnet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"

	"paddock/internal/dev/localnet/internal/wire"
)

// RaydiumProgram is Raydium's AMM v4. Config.Pump deploys it too, since its build comes in the same crate.
var RaydiumProgram = solana.MustPublicKeyFromBase58("675kPX9MHTjS2zt1qfr1NYHuzeLXfQM9H24wFSUt1Mp8")

var raydiumBuild = build{RaydiumProgram, "raydium_amm_v4.so", "dc6ad79549928bacacea8c4c4505df58a9136c7c7aaf0ac73324ee79e8f9797c"}

var raydiumAuthority, raydiumBump, _ = solana.FindProgramAddress([][]byte{[]byte("amm authority")}, RaydiumProgram)

// A pool is 42 numbers, then its vaults and mints, then what a swap does not read.
const raydiumPoolSize, raydiumVaultsAt = 752, 336

// HasRaydium reports whether Raydium's AMM is deployed.
func (o *Outsider) HasRaydium() bool { return o.cluster.Account(RaydiumProgram) != nil }

// installRaydium has a cache folder of its own, since that of Pump.fun may date from a release without it.
func (c *Chain) installRaydium(ctx context.Context) error {
	if c.stored(RaydiumProgram) != nil {
		return nil
	}
	programs, err := crateBuilds(ctx, "-raydium", c.config.Log, raydiumBuild)
	if errors.Is(err, ErrNoCargo) {
		_, _ = fmt.Fprintln(c.config.Log, "This chain has no Raydium: fetching it needs cargo 1.82 or newer on the PATH.")
		return nil
	} else if err != nil {
		return err
	}
	return c.AddProgram(RaydiumProgram, programs[0].ELF)
}

// CreateRaydiumPool opens a pool with a fee of 25 basis points. Each mint is wrapped SOL, or a Token mint from CreateMint.
// The program's own way to open one needs an order book, so the pool's account is written directly.
func (o *Outsider) CreateRaydiumPool(base solana.PublicKey, baseAmount uint64, quote solana.PublicKey, quoteAmount uint64) (solana.PublicKey, error) {
	if !o.HasRaydium() {
		return solana.PublicKey{}, errors.New("this chain has no Raydium: start it with Pump set")
	}
	const status, bump, decimals, tradeFee, swapFee, swapOnly = 0, 1, 4, 18, 22, 6
	numbers := map[int]uint64{status: swapOnly, bump: uint64(raydiumBump), tradeFee: 25, tradeFee + 1: 10_000, swapFee: 25, swapFee + 1: 10_000}
	data, amounts := make([]byte, raydiumPoolSize), [2]uint64{baseAmount, quoteAmount}
	for side, mint := range [2]solana.PublicKey{base, quote} {
		vault, err := o.openVault(mint, amounts[side])
		if err != nil {
			return solana.PublicKey{}, fmt.Errorf("open a vault for %s: %w", mint, err)
		}
		_, places, _ := o.cluster.Account(mint).Mint()
		numbers[decimals+side] = uint64(places)
		copy(data[raydiumVaultsAt+32*side:], vault[:])
		copy(data[raydiumVaultsAt+64+32*side:], mint[:])
	}
	for index, number := range numbers {
		binary.LittleEndian.PutUint64(data[8*index:], number)
	}
	pool := solana.NewWallet().PublicKey()
	return pool, o.cluster.SetAccount(pool, &Account{Lamports: o.Rent(len(data)), Owner: RaydiumProgram, Data: data})
}

func (o *Outsider) openVault(mint solana.PublicKey, amount uint64) (solana.PublicKey, error) {
	const initializeAccount3 = 18
	key, faucet, lamports := solana.NewWallet().PrivateKey, o.cluster.Faucet(), o.Rent(wire.TokenAccountSize)
	if mint == solana.WrappedSol {
		lamports += amount
	}
	vault := key.PublicKey()
	steps := []solana.Instruction{
		system.NewCreateAccountInstruction(lamports, wire.TokenAccountSize, solana.TokenProgramID, faucet, vault).Build(),
		solana.NewInstruction(solana.TokenProgramID, solana.AccountMetaSlice{writable(vault), readonly(mint)}, *new(wire.Writer).Raw(initializeAccount3).Key(raydiumAuthority)),
	}
	if mint != solana.WrappedSol {
		steps = append(steps, solana.NewInstruction(solana.TokenProgramID,
			solana.AccountMetaSlice{writable(mint), writable(vault), payer(faucet)}, *new(wire.Writer).Raw(tokenMintTo).U64(amount)))
	}
	_, err := o.cluster.Send(steps, o.cluster.FaucetKey(), key)
	return vault, err
}

// SellInRaydiumPool has the faucet sell an amount of one of a pool's mints, which moves the price as another trader would.
func (o *Outsider) SellInRaydiumPool(pool, mint solana.PublicKey, amount uint64) error {
	const syncNative, swapBaseInV2 = 17, 16
	state, faucet := o.cluster.Account(pool), o.cluster.Faucet()
	if state == nil || len(state.Data) != raydiumPoolSize {
		return fmt.Errorf("%s is not a Raydium pool", pool)
	}
	r := wire.NewReader(state.Data[raydiumVaultsAt:])
	baseVault, quoteVault, other, quote := r.Key(), r.Key(), r.Key(), r.Key()
	if other == mint {
		other = quote
	}
	source := associatedAccount(faucet, mint, solana.TokenProgramID)
	steps := []solana.Instruction{createAssociatedAccount(faucet, faucet, other, solana.TokenProgramID)}
	if mint == solana.WrappedSol {
		steps = append(steps, createAssociatedAccount(faucet, faucet, mint, solana.TokenProgramID), system.NewTransferInstruction(amount, faucet, source).Build(),
			solana.NewInstruction(solana.TokenProgramID, solana.AccountMetaSlice{writable(source)}, []byte{syncNative}))
	} else if _, err := o.MintTo(mint, faucet, amount); err != nil {
		return err
	}
	_, err := o.cluster.Send(append(steps, solana.NewInstruction(RaydiumProgram, solana.AccountMetaSlice{
		readonly(solana.TokenProgramID), writable(pool), readonly(raydiumAuthority), writable(baseVault), writable(quoteVault),
		writable(source), writable(associatedAccount(faucet, other, solana.TokenProgramID)), payer(faucet),
	}, *new(wire.Writer).Raw(swapBaseInV2).U64(amount).U64(0))))
	return err
}
