package holdings

import (
	"context"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/sandbox"
)

// searchOrRecall is a reader that, when the node will not search for positions, lists the addresses of those already
// known. [chain.Program.Positions] reads each address afresh, so they stay current and closed ones drop out.
type searchOrRecall struct {
	chain.AccountReader
	known []sandbox.Position
	// failure is why the node did not search.
	failure error
}

func (s *searchOrRecall) ProgramAccounts(ctx context.Context, minSlot uint64, program solana.PublicKey, filters ...chain.Filter) ([]*chain.Account, uint64, error) {
	listed, slot, err := s.AccountReader.ProgramAccounts(ctx, minSlot, program, filters...)
	if err == nil {
		return listed, slot, nil
	}
	s.failure = err
	var recalled []*chain.Account
	for _, position := range s.known {
		address, err := solana.PublicKeyFromBase58(position.Account)
		if err != nil {
			return nil, 0, err
		}
		recalled = append(recalled, &chain.Account{Address: address})
	}
	return recalled, minSlot, nil
}
