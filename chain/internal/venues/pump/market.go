package pump

import (
	"cmp"
	"math/big"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/build"
	"paddock/chain/internal/fill"
	"paddock/internal/base/baseline"
)

// standardSupply is a coin's supply at launch. The programs pick some fee tiers by it rather than by the mint's own.
const standardSupply = 1_000_000_000_000_000

var usdcMint = solana.MustPublicKeyFromBase58("EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v")

func (c call) curveOf(mint solana.PublicKey) (solana.PublicKey, error) {
	return c.Derive(pumpProgram, []byte("bonding-curve"), mint[:])
}

func (c call) readCurve(t *trade) error {
	address, err := c.curveOf(t.mint)
	if err != nil {
		return err
	}
	exists, pending := c.Exists(address)
	if _, _, err := c.Mint(t.mint); build.Worst(err, pending) != nil {
		return build.Worst(err, pending)
	}
	if !exists {
		refusal := build.Invalid("%s is not a Pump.fun coin: it has no bonding curve.", t.mint).WithHint("Check the mint.")
		refusal.Mint = t.mint.String()
		return refusal
	}
	if t.curve, err = c.RecordOf(pumpProgram, "BondingCurve", address); err != nil {
		return err
	}
	t.address, t.onPool = address, t.curve.Uint("complete") != 0
	t.quoteMint = cmp.Or(t.curve.Address("quoteMint"), baseline.WrappedSOL)
	return nil
}

func (c call) readCurveMarket(t *trade) error {
	t.market = Market{Tokens: t.curve.Integer("virtualTokenReserves"), Quote: t.curve.Integer("virtualQuoteReserves")}
	t.heldTokens, t.heldQuote = t.curve.Uint("realTokenReserves"), t.curve.Uint("realQuoteReserves")
	global, pending := c.recordIn(t.step, "global", pumpProgram, "Global")
	schedule, err := c.recordIn(t.step, "feeConfig", pumpFeeProgram, "FeeConfig")
	if err = build.Worst(err, pending); err != nil {
		return err
	}
	_, mint, err := c.Mint(t.mint)
	supply := uint64(standardSupply)
	if t.curve.Uint("isMayhemMode") != 0 {
		supply = mint.Supply
	}
	t.setFees(schedule, supply, global, t.curve, "creator")
	t.market.Fees.Liquidity = 0
	return err
}

func (c call) readPoolMarket(t *trade) error {
	address, err := c.AccountOf(t.step, "pool")
	if err != nil {
		return err
	}
	global, globalErr := c.recordIn(t.step, "globalConfig", pumpSwapProgram, "GlobalConfig")
	schedule, scheduleErr := c.recordIn(t.step, "feeConfig", pumpFeeProgram, "FeeConfig")
	if exists, err := c.Exists(address); err == nil && !exists {
		return build.Invalid("This coin has left its curve, and its pool is not open yet.").WithHint("Ask again, under a new key, once it has migrated.")
	}
	pool, err := c.RecordOf(pumpSwapProgram, "Pool", address)
	if err = build.Worst(err, globalErr, scheduleErr); err != nil {
		return err
	}
	tokens, _, tokensErr := c.TokenAccount(pool.Address("poolBaseTokenAccount"))
	quote, _, quoteErr := c.TokenAccount(pool.Address("poolQuoteTokenAccount"))
	_, mint, err := c.Mint(t.mint)
	t.market = Market{Tokens: new(big.Int).SetUint64(tokens.Amount), Quote: new(big.Int).SetUint64(quote.Amount)}
	t.address, t.heldTokens, t.heldQuote = address, tokens.Amount, quote.Amount
	t.market.Quote.Add(t.market.Quote, pool.Integer("virtualQuoteReserves"))
	supply := mint.Supply
	if pool.Uint("isMayhemMode") != 0 {
		supply = standardSupply
	}
	t.setFees(schedule, supply, global, pool, "coinCreator")
	return build.Worst(err, tokensErr, quoteErr)
}

// recordIn reads one of a step's accounts.
func (c call) recordIn(s *build.Step, account string, program solana.PublicKey, kind string) (fill.Record, error) {
	address, err := c.AccountOf(s, account)
	if err != nil {
		return fill.Record{}, err
	}
	return c.RecordOf(program, kind, address)
}

// setFees takes the scheduled fees, then the coin's own creator rate. A coin with no creator pays no creator fee.
func (t *trade) setFees(schedule fill.Record, supply uint64, global, coin fill.Record, creatorField string) {
	t.market.Fees = t.scheduledFees(schedule, supply)
	if own := coin.Uint("creatorFeeBps"); own != 0 && global.Uint("creatorFeeConfigurable") != 0 {
		t.market.Fees.Creator = own
	}
	if coin.Address(creatorField).IsZero() {
		t.market.Fees.Creator = 0
	}
}

// scheduledFees are tiered by market cap for coins priced in SOL or USDC, and flat for the rest.
func (t *trade) scheduledFees(schedule fill.Record, supply uint64) Fees {
	var tiers []fill.Record
	if t.quoteMint == usdcMint {
		tiers = schedule.List("stableFeeTiers")
	} else if !baseline.IsWrappedSOL(t.quoteMint) {
		return cmp.Or(readFees(schedule, "exoticFlatFees"), readFees(schedule, "flatFees"))
	}
	if len(tiers) == 0 {
		tiers = schedule.List("feeTiers")
	}
	if len(tiers) == 0 {
		return readFees(schedule, "flatFees")
	}
	tier, capitalisation := tiers[0], t.market.Capitalisation(supply)
	for _, next := range tiers[1:] {
		if capitalisation.Cmp(next.Integer("marketCapLamportsThreshold")) < 0 {
			break
		}
		tier = next
	}
	return readFees(tier, "fees")
}

func readFees(record fill.Record, field string) Fees {
	return Fees{
		Liquidity: record.Uint(field + ".lpFeeBps"),
		Protocol:  record.Uint(field + ".protocolFeeBps"),
		Creator:   record.Uint(field + ".creatorFeeBps"),
	}
}
