package localnet

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gagliardetto/solana-go"
	computebudget "github.com/gagliardetto/solana-go/programs/compute-budget"

	"paddock/internal/dev/localnet/internal/wire"
)

// CoinOptions describes a Pump.fun coin. The zero value is a Token coin whose creator is the faucet.
type CoinOptions struct {
	// Token2022 makes the coin with create_v2 instead of create.
	Token2022         bool
	Name, Symbol, URI string
	// Creator receives the creator's fees.
	Creator solana.PublicKey
	// Cashback gives the creator's fees to traders instead. Pump.fun trades such coins but no longer creates them,
	// so the flag is set in the curve's account.
	Cashback bool
	// Mint is the mint's key; nil makes a new one.
	Mint solana.PrivateKey
}

// coin holds the addresses that follow from a mint.
type coin struct {
	mint, program, curve, curveTokens solana.PublicKey
}

func newCoin(mint, program solana.PublicKey) coin {
	curve := derive(PumpProgram, "bonding-curve", mint)
	return coin{mint, program, curve, associatedAccount(curve, mint, program)}
}

var (
	pumpEventAuthority = derive(PumpProgram, "__event_authority")
	errNoPump          = errors.New("this chain has no Pump.fun: start it with Pump set")
)

func maxComputeUnits() solana.Instruction {
	return computebudget.NewSetComputeUnitLimitInstruction(computebudget.MAX_COMPUTE_UNIT_LIMIT).Build()
}

// CreateCoin launches a coin with Pump.fun's own instruction, and returns its mint.
func (o *Outsider) CreateCoin(options CoinOptions) (solana.PublicKey, error) {
	if !o.HasPump() {
		return solana.PublicKey{}, errNoPump
	}
	if options.Mint == nil {
		options.Mint = solana.NewWallet().PrivateKey
	}
	options.Creator = cmp.Or(options.Creator, o.cluster.Faucet())
	k := newCoin(options.Mint.PublicKey(), tokenProgram(options.Token2022))
	if _, err := o.cluster.Send([]solana.Instruction{maxComputeUnits(), k.create(o.cluster.Faucet(), options)}, o.cluster.FaucetKey(), options.Mint); err != nil {
		return solana.PublicKey{}, fmt.Errorf("create a coin: %w", err)
	}
	if !options.Cashback {
		return k.mint, nil
	}
	const cashbackAt = 82
	curve := o.cluster.Account(k.curve)
	curve.Data[cashbackAt] = 1
	return k.mint, o.cluster.SetAccount(k.curve, curve)
}

func (k coin) create(user solana.PublicKey, options CoinOptions) solana.Instruction {
	accounts := solana.AccountMetaSlice{
		payer(k.mint), readonly(derive(PumpProgram, "mint-authority")), writable(k.curve), writable(k.curveTokens), readonly(pumpGlobal),
	}
	common := solana.AccountMetaSlice{payer(user), readonly(solana.SystemProgramID), readonly(k.program), readonly(solana.SPLAssociatedTokenAccountProgramID)}
	var arguments wire.Writer
	arguments.Bytes([]byte(cmp.Or(options.Name, "Paddock Demo"))).Bytes([]byte(cmp.Or(options.Symbol, "DEMO"))).Bytes([]byte(options.URI)).Key(options.Creator)
	name := "global:create"
	if options.Token2022 {
		const mayhem, cashback, creatorFeeBps, holderReward = 0, 0, 0, 0
		name += "_v2"
		arguments.Raw(mayhem, cashback).U64(creatorFeeBps).Raw(holderReward)
		vault := derive(mayhemProgram, "sol-vault")
		accounts = append(append(accounts, common...), writable(mayhemProgram), readonly(derive(mayhemProgram, "global-params")), writable(vault),
			writable(derive(mayhemProgram, "mayhem-state", k.mint)), writable(associatedAccount(vault, k.mint, k.program)))
	} else {
		metadata := solana.TokenMetadataProgramID
		accounts = append(accounts, readonly(metadata), writable(derive(metadata, "metadata", metadata, k.mint)))
		accounts = append(append(accounts, common...), readonly(solana.SysVarRentPubkey))
	}
	return solana.NewInstruction(PumpProgram, append(accounts, readonly(pumpEventAuthority), readonly(PumpProgram)), *anchor(name).Raw(arguments...))
}

// curveState is the part of a bonding curve that trading needs.
type curveState struct {
	coin
	tokensLeft uint64
	creator    solana.PublicKey
}

func (o *Outsider) readCurve(mint solana.PublicKey) (curveState, error) {
	if !o.HasPump() {
		return curveState{}, errNoPump
	}
	program, err := o.programOf(mint)
	k := newCoin(mint, program)
	curve := o.cluster.Account(k.curve)
	if err != nil || curve == nil {
		return curveState{}, fmt.Errorf("%s is not a Pump.fun coin", mint)
	}
	r := wire.NewReader(curve.Data)
	r.Raw(8 + 8 + 8) // the discriminator and the virtual reserves
	left := r.U64()
	r.Raw(8 + 8 + 1) // the real SOL, the supply and the complete flag
	return curveState{k, left, r.Key()}, nil
}

// BuyInstructions returns the instructions with which a wallet buys an amount of a coin on its curve, for at most
// maxLamports: one creates its token account if need be, and one is Pump.fun's buy.
func (o *Outsider) BuyInstructions(mint, user solana.PublicKey, tokens, maxLamports uint64) ([]solana.Instruction, error) {
	k, err := o.readCurve(mint)
	if err != nil {
		return nil, err
	}
	const trackVolume = 1
	return []solana.Instruction{
		createAssociatedAccount(user, user, mint, k.program),
		solana.NewInstruction(PumpProgram, solana.AccountMetaSlice{
			readonly(pumpGlobal), writable(feeRecipients[0]), readonly(mint), writable(k.curve), writable(k.curveTokens),
			writable(associatedAccount(user, mint, k.program)), payer(user), readonly(solana.SystemProgramID), readonly(k.program),
			writable(derive(PumpProgram, "creator-vault", k.creator)), readonly(pumpEventAuthority), readonly(PumpProgram),
			readonly(derive(PumpProgram, "global_volume_accumulator")), writable(derive(PumpProgram, "user_volume_accumulator", user)),
			readonly(derive(PumpFeeProgram, "fee_config", PumpProgram)), readonly(PumpFeeProgram),
			readonly(derive(PumpProgram, "bonding-curve-v2", mint)), writable(buybackRecipients[0]),
		}, *anchor("global:buy").U64(tokens).U64(maxLamports).Raw(trackVolume)),
	}, nil
}

// Buy has the faucet buy an amount of a coin on its curve, which moves the price as another trader would.
func (o *Outsider) Buy(mint solana.PublicKey, tokens uint64) error {
	instructions, err := o.BuyInstructions(mint, o.cluster.Faucet(), tokens, 1000*solana.LAMPORTS_PER_SOL)
	if err == nil {
		_, err = o.cluster.Send(instructions)
	}
	return err
}

// CompleteCurve has the faucet buy all that is left on a coin's curve. Until Graduate, the coin trades nowhere.
func (o *Outsider) CompleteCurve(mint solana.PublicKey) error {
	k, err := o.readCurve(mint)
	if err != nil || k.tokensLeft == 0 {
		return err
	}
	return o.Buy(mint, k.tokensLeft)
}

// Graduate completes a coin's curve and migrates it to its canonical PumpSwap pool, whose address is Pool(mint).
func (o *Outsider) Graduate(mint solana.PublicKey) error {
	if err := o.CompleteCurve(mint); err != nil {
		return fmt.Errorf("complete the curve: %w", err)
	}
	k, err := o.readCurve(mint)
	if err != nil {
		return err
	}
	if _, err := o.cluster.Send([]solana.Instruction{maxComputeUnits(), k.migrate(o.cluster.Faucet())}); err != nil {
		return fmt.Errorf("migrate to PumpSwap: %w", err)
	}
	return nil
}

// Pool is the address of a coin's canonical PumpSwap pool.
func Pool(mint solana.PublicKey) solana.PublicKey {
	return derive(PumpSwapProgram, "pool\x00\x00", derive(PumpProgram, "pool-authority", mint), mint, solana.WrappedSol)
}

func (k coin) migrate(user solana.PublicKey) solana.Instruction {
	pool, authority := Pool(k.mint), derive(PumpProgram, "pool-authority", k.mint)
	shares := derive(PumpSwapProgram, "pool_lp_mint", pool)
	tokens := func(owner solana.PublicKey) *solana.AccountMeta {
		return writable(associatedAccount(owner, k.mint, k.program))
	}
	wrapped := func(owner solana.PublicKey) *solana.AccountMeta {
		return writable(associatedAccount(owner, solana.WrappedSol, solana.TokenProgramID))
	}
	boost := derive(PumpSwapProgram, "boost_vault", pool)
	return solana.NewInstruction(PumpProgram, solana.AccountMetaSlice{
		readonly(pumpGlobal), writable(pumpAdmin), readonly(k.mint), readonly(solana.WrappedSol), writable(k.curve), tokens(k.curve), wrapped(k.curve),
		payer(user), readonly(solana.SystemProgramID), readonly(PumpSwapProgram), writable(pool), writable(authority), tokens(authority), wrapped(authority),
		readonly(pumpSwapConfig), writable(shares), writable(associatedAccount(authority, shares, solana.Token2022ProgramID)), tokens(pool), wrapped(pool),
		readonly(k.program), readonly(solana.TokenProgramID), readonly(solana.Token2022ProgramID), readonly(solana.SPLAssociatedTokenAccountProgramID),
		readonly(derive(PumpSwapProgram, "__event_authority")), readonly(solana.SysVarRentPubkey), readonly(pumpEventAuthority), readonly(PumpProgram),
		readonly(boost), wrapped(boost),
	}, *anchor("global:migrate_v2"))
}
