package localnet

import (
	"crypto/sha256"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

// Mainnet's values for a new curve and for fees.
const (
	initialVirtualTokens = 1_073_000_000_000_000
	initialVirtualSOL    = 30 * solana.LAMPORTS_PER_SOL
	initialRealTokens    = 793_100_000_000_000
	coinSupply           = 1_000_000_000_000_000
	migrationFee         = 15_000_001
	buybackShareBps      = 5000
)

type feeRates struct{ liquidity, protocol, creator uint64 }

var (
	curveFees         = feeRates{0, 95, 30}
	canonicalPoolFees = feeRates{2, 93, 30}
	otherPoolFees     = feeRates{25, 5, 0}

	pumpGlobal     = derive(PumpProgram, "global")
	pumpSwapConfig = derive(PumpSwapProgram, "global_config")
	// pumpAdmin fills each authority's field. Nobody has its key.
	pumpAdmin = derive(PumpProgram, "local-admin")

	// The recipients are mainnet's, since clients have them built in.
	feeRecipients = addresses(
		"62qc2CNXwrYqQScmEdiZFFAnJR262PxWEuNQtxfafNgV", "7VtfL8fvgNfhz17qKRMjzQEXgbdpnHHHQRh54R9jP2RJ",
		"7hTckgnGnLQR6sdH7YkqFTAA7VwTfYFaZ6EhEsU3saCX", "9rPYyANsfQZw3DnDmKE3YCQF5E8oD89UXoHn9JFEhJUz",
		"AVmoTthdrX6tKt4nDjco2D775W2YK3sDhxPcMmzUAmTY", "CebN5WGQ4jvEPvsVU4EoHEpgzq1VV7AbicfhtW4xC9iM",
		"FWsW1xNtWscwNmKv6wVsU1iTzRN6wmmk3MjxRP5tT7hz", "G5UZAVbAf46s7cKWoyKu8kYTip9DGTpbLZ2qa9Aq69dP")
	buybackRecipients = addresses(
		"5YxQFdt3Tr9zJLvkFccqXVUwhdTWJQc1fFg2YPbxvxeD", "9M4giFFMxmFGXtc3feFzRai56WbBqehoSeRE5GK7gf7",
		"GXPFM2caqTtQYC2cJ5yJRi9VDkpsYZXzYdwYpGnLmtDL", "3BpXnfJaUTiwXnJNe7Ej1rcbzqTTQUvLShZaWazebsVR",
		"5cjcW9wExnJJiqgLjq7DEG75Pm6JBgE1hNv4B2vHXUW6", "EHAAiTxcdDwQ3U4bU6YcMsQGaekdzLS3B5SmYo46kJtL",
		"5eHhjP8JaYkz83CWwvGU2uMUXefd3AazWGx4gpcuEEYD", "A7hAgCzFw14fejgCp387JUJRMNyz4j89JKnhtKU8piqW")
)

func addresses(texts ...string) []solana.PublicKey {
	keys := make([]solana.PublicKey, len(texts))
	for i, text := range texts {
		keys[i] = solana.MustPublicKeyFromBase58(text)
	}
	return keys
}

// anchor starts the data of an Anchor account or instruction with its discriminator.
func anchor(name string) *wire.Writer {
	sum := sha256.Sum256([]byte(name))
	return new(wire.Writer).Raw(sum[:8]...)
}

func appendKeys(w *wire.Writer, keys []solana.PublicKey) {
	for _, key := range keys {
		w.Key(key)
	}
}

// appendRecipients writes the fields from whitelist_pda to buyback_basis_points, which both programs' settings share.
func appendRecipients(w *wire.Writer) {
	const mayhemEnabled, cashbackEnabled = 0, 1
	w.Key(solana.PublicKey{}).Key(pumpAdmin).Raw(mayhemEnabled)
	for range 7 {
		w.Key(pumpAdmin)
	}
	appendKeys(w.Raw(cashbackEnabled), buybackRecipients)
	w.U64(buybackShareBps)
}

func pumpGlobalData() []byte {
	const initialized, migrateEnabled, createV2Enabled = 1, 1, 1
	w := anchor("account:Global").Raw(initialized).Key(pumpAdmin).Key(feeRecipients[0])
	w.U64(initialVirtualTokens).U64(initialVirtualSOL).U64(initialRealTokens).U64(coinSupply).U64(curveFees.protocol)
	w.Key(pumpAdmin).Raw(migrateEnabled).U64(migrationFee).U64(curveFees.creator)
	appendKeys(w, feeRecipients[1:])
	appendRecipients(w.Key(pumpAdmin).Key(pumpAdmin).Raw(createV2Enabled))
	// Other quote mints, chosen creator fees, holder rewards and nested curves are all off.
	return *w.Raw(make([]byte, 8+32+1+8+32+1+1)...)
}

func pumpSwapConfigData() []byte {
	const disabledFlags = 0
	w := anchor("account:GlobalConfig").Key(pumpAdmin).U64(otherPoolFees.liquidity).U64(otherPoolFees.protocol).Raw(disabledFlags)
	appendKeys(w, feeRecipients)
	appendRecipients(w.U64(canonicalPoolFees.creator).Key(pumpAdmin))
	// Boosts and chosen creator fees are off.
	return *w.Raw(make([]byte, 32+1+1+8)...)
}

// feeConfig makes a program's fee settings, with one tier for every market cap.
func feeConfig(program solana.PublicKey, flat, tier feeRates) (solana.PublicKey, []byte) {
	const size = 4096
	address, bump, _ := solana.FindProgramAddress([][]byte{[]byte("fee_config"), program[:]}, PumpFeeProgram)
	w := anchor("account:FeeConfig").Raw(bump).Key(pumpAdmin)
	rates := func(r feeRates) { w.U64(r.liquidity).U64(r.protocol).U64(r.creator) }
	rates(flat)
	for range 2 { // the tiers for SOL, then for stable coins
		w.U32(1).U64(0).U64(0)
		rates(tier)
	}
	rates(flat)
	return address, *w.Raw(make([]byte, size-len(*w))...)
}

// PumpAccounts gives the accounts that Pump.fun's programs need before anyone can create a coin.
func (c *Chain) PumpAccounts() map[solana.PublicKey]*Account {
	accounts := map[solana.PublicKey]*Account{pumpAdmin: {Lamports: solana.LAMPORTS_PER_SOL}}
	put := func(owner, address solana.PublicKey, data []byte) {
		accounts[address] = &Account{Lamports: c.Rent(len(data)), Owner: owner, Data: data}
	}
	put(PumpProgram, pumpGlobal, pumpGlobalData())
	put(PumpSwapProgram, pumpSwapConfig, pumpSwapConfigData())
	for program, rates := range map[solana.PublicKey][2]feeRates{PumpProgram: {curveFees, curveFees}, PumpSwapProgram: {otherPoolFees, canonicalPoolFees}} {
		address, data := feeConfig(program, rates[0], rates[1])
		put(PumpFeeProgram, address, data)
		put(program, derive(program, "global_volume_accumulator"), *anchor("account:GlobalVolumeAccumulator").Raw(make([]byte, 592)...))
	}
	for i := range feeRecipients {
		for _, recipient := range []solana.PublicKey{feeRecipients[i], buybackRecipients[i]} {
			accounts[recipient] = &Account{Lamports: solana.LAMPORTS_PER_SOL}
			put(solana.TokenProgramID, associatedAccount(recipient, solana.WrappedSol, solana.TokenProgramID), c.emptyWrappedSOL(recipient))
		}
	}
	return accounts
}

func (c *Chain) configurePump() error {
	accounts := c.PumpAccounts()
	// An account from Config.AccountFiles takes precedence.
	for address := range accounts {
		if c.stored(address) != nil {
			delete(accounts, address)
		}
	}
	return c.SetAccounts(accounts)
}

func (c *Chain) emptyWrappedSOL(owner solana.PublicKey) []byte {
	const initialized, native = 1, 1
	none := make([]byte, 4+solana.PublicKeyLength)
	w := new(wire.Writer).Key(solana.WrappedSol).Key(owner).U64(0).Raw(none...).Raw(initialized)
	return *w.U32(native).U64(c.Rent(wire.TokenAccountSize)).U64(0).Raw(none...)
}
