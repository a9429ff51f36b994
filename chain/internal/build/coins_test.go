package build_test

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
)

var usdc = solana.MustPublicKeyFromBase58("EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v")

// setFeeTiers gives both programs fees that fall as the market cap rises, so that a wrong tier shows as a wrong quote.
func setFeeTiers(local *localnet.Chain) error {
	const tiersAt = 8 + 1 + 32 + 24
	for program, liquidity := range map[solana.PublicKey]uint64{localnet.PumpProgram: 0, localnet.PumpSwapProgram: 20} {
		address := pda(localnet.PumpFeeProgram, "fee_config", program)
		config := local.Account(address)
		data := config.Data[:tiersAt]
		for _, tiers := range [][][3]uint64{{{0, 95, 30}, {35 * sol, 80, 45}, {300 * sol, 50, 25}, {5000 * sol, 5, 5}}, {{0, 70, 10}}} {
			data = binary.LittleEndian.AppendUint32(data, uint32(len(tiers)))
			for _, tier := range tiers {
				for _, number := range []uint64{tier[0], 0, liquidity, tier[1], tier[2]} {
					data = binary.LittleEndian.AppendUint64(data, number)
				}
			}
		}
		if err := local.SetAccount(address, config); err != nil {
			return err
		}
	}
	return nil
}

// The kinds of coin. Mayhem and USDC coins are plain ones whose curves are edited, as the local chain cannot create them.
const (
	tokenCoin    = "Token"
	modernCoin   = "Token-2022"
	cashbackCoin = "cashback"
	mayhemCoin   = "mayhem"
	usdcCoin     = "USDC"
)

func (p *pen) coin(kind string) solana.PublicKey {
	p.Helper()
	const mayhemAt, quoteMintAt = 81, 83
	mint, err := p.chain.CreateCoin(localnet.CoinOptions{Token2022: kind != tokenCoin, Cashback: kind == cashbackCoin})
	require.NoError(p, err)
	address := pda(localnet.PumpProgram, "bonding-curve", mint)
	switch kind {
	case mayhemCoin:
		p.edit(address, func(a *localnet.Account) { a.Data[mayhemAt] = 1 })
	case usdcCoin:
		p.edit(address, func(a *localnet.Account) { copy(a.Data[quoteMintAt:], usdc[:]) })
		p.fundUSDC(address, 0)
		p.fundUSDC(p.wallet, 1000*sol)
	}
	return mint
}

func (p *pen) edit(address solana.PublicKey, change func(*localnet.Account)) {
	p.Helper()
	account := p.chain.Account(address)
	change(account)
	require.NoError(p, p.chain.SetAccount(address, account))
}

var usdcOnce sync.Once

// fundUSDC also makes, once, the mint and the fee recipients' accounts that mainnet has.
func (p *pen) fundUSDC(holder solana.PublicKey, amount uint64) {
	p.Helper()
	usdcOnce.Do(func() {
		model := must(p.chain.CreateMint(localnet.MintOptions{Decimals: 6}))
		require.NoError(p, p.chain.SetAccount(usdc, p.chain.Account(model)))
		global := p.chain.Account(pda(localnet.PumpProgram, "global")).Data
		for recipient := range slices.Chunk(slices.Concat(global[41:73], global[162:162+7*32], global[741:741+8*32]), 32) {
			must(p.chain.MintTo(usdc, solana.PublicKey(recipient), 0))
		}
	})
	must(p.chain.MintTo(usdc, holder, amount))
}

func (p *pen) graduated(kind string) solana.PublicKey {
	p.Helper()
	const mayhemAt, cashbackAt = 243, 244
	mint := p.coin(map[bool]string{true: tokenCoin, false: modernCoin}[kind == tokenCoin])
	require.NoError(p, p.chain.Graduate(mint))
	if at := map[string]int{mayhemCoin: mayhemAt, cashbackCoin: cashbackAt}[kind]; at > 0 {
		p.edit(localnet.Pool(mint), func(a *localnet.Account) { a.Data[at] = 1 })
	}
	return mint
}

func (p *pen) held(mint solana.PublicKey) uint64 { return p.chain.TokenBalance(p.wallet, mint) }
