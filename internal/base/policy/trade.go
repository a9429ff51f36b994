package policy

// Swap describes a call that trades between two token accounts. Their mints make it a purchase, a sale or neither.
type Swap struct {
	Source, Destination Ref
	// Amount is the most that the call takes from Source.
	Amount func(data []byte) (uint64, bool)
}

// Receipt is the least that a trade's arguments let it give.
type Receipt struct {
	// Mint is what a sale is paid in. It is nil for SOL, and for a trade whose policy names its output already.
	Mint *Ref
	// Min gives zero where the arguments promise nothing.
	Min func(data []byte) uint64
}

// Reserve is how much a market has of the token that it trades, as far as its price goes.
type Reserve struct {
	Account Ref
	// Field reads the account's data. It is nil for a token account, whose balance is the reserve.
	Field func(data []byte) (uint64, bool)
}

// Trades reports whether the instruction buys, sells or swaps.
func (i *Instruction) Trades() bool {
	return i != nil && (i.Buys != nil || i.Sells != nil || i.Swaps != nil)
}
