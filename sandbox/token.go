package sandbox

// Token is what the chain says of a mint, and where it trades.
type Token struct {
	Mint
	// Name is the issuer's claim, like the symbol.
	Name string `json:"name,omitempty"`
	// ProgramID is the token program that owns the mint.
	ProgramID string `json:"programId"`
	Supply    Amount `json:"supply"`
	// MintAuthority can make more of the token, FreezeAuthority can freeze any account of it, and PermanentDelegate
	// can take it from any account. TransferHook is a program that can refuse any transfer. Each is empty if there is none.
	MintAuthority     string `json:"mintAuthority,omitempty"`
	FreezeAuthority   string `json:"freezeAuthority,omitempty"`
	PermanentDelegate string `json:"permanentDelegate,omitempty"`
	TransferHook      string `json:"transferHook,omitempty"`
	// TransferFeeBps is the higher of the fee in force and the next one.
	TransferFeeBps int `json:"transferFeeBps,omitempty"`
	// Extensions names the mint's Token-2022 extensions.
	Extensions []string `json:"extensions"`
	// Traits lists what the token has, or its issuer can still give it, among all that a rule's refuseTokensWith can name.
	Traits []TokenTrait `json:"traits"`
	Venues []TokenVenue `json:"venues"`
}

// TokenVenue is a curve or a pool in which a token trades.
type TokenVenue struct {
	Venue     string `json:"venue"`
	ProgramID string `json:"programId"`
	Market    string `json:"market"`
	// Enabled says whether the sandbox's rules enable the program.
	Enabled bool `json:"enabled"`
	// Against is the other side: SOL or a mint. Liquidity is how much of that the market holds, and Tokens how much of this token.
	Against   string `json:"against"`
	Liquidity Amount `json:"liquidity"`
	Tokens    Amount `json:"tokens"`
}
