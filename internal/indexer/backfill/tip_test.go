package backfill

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/jobs"
)

func TestActionOf_Tipped_IsStillFound(t *testing.T) {
	t.Parallel()
	id, wallet, relay := uuid.New(), solana.PublicKey{1}, solana.PublicKey{2}
	tip, err := system.NewTransferInstruction(1000, wallet, relay).Build().Data()
	require.NoError(t, err)
	require.Equal(t, id, actionOf(&chain.Trace{Keys: []chain.Key{{Address: wallet}}, Calls: []*chain.Call{
		{Program: solana.MemoProgramID, Data: []byte(jobs.Memo(id))},
		{Program: solana.SystemProgramID, Accounts: []solana.PublicKey{wallet, relay}, Data: tip},
	}}, wallet))
}
