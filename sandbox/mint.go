package sandbox

// Mint describes a token, so that its amounts can be shown to people.
type Mint struct {
	Mint     string `json:"mint"`
	Decimals uint8  `json:"decimals"`
	MintTraits
}

// MintTraits is what a mint says of its token now.
type MintTraits struct {
	// Symbol is the issuer's claim, from the mint's metadata. Anyone can give a token any symbol.
	Symbol string `json:"symbol,omitempty"`
	// Multiplier is set for a scaled or interest-bearing token. Wallets show the amount times this; raw units ignore it.
	Multiplier float64 `json:"multiplier,omitempty"`
	// Paused means that the issuer has stopped all transfers.
	Paused bool `json:"paused,omitempty"`
	// NonTransferable means that the token can never leave the wallet that it was given to.
	NonTransferable bool `json:"nonTransferable,omitempty"`
}
