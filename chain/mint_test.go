package chain_test

import (
	"encoding/base64"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/localnettest"
)

func TestDescribeMint_Multiplier_IsTheTokenProgramsOwn(t *testing.T) {
	t.Parallel()
	local := localnettest.Start(t, localnet.Config{})
	issuer := localnettest.Wallet(t, local, solana.LAMPORTS_PER_SOL)
	const amountToUIAmount, interestStartOffset = 23, 166 + 4 + 32
	scaled := localnettest.ExtendedMint(t, local, issuer, localnettest.Scaled(2.5))
	bond := localnettest.ExtendedMint(t, local, issuer, localnettest.Interest(500))
	// The bond is made two years old, with a rate of 5% in the first year and 9% since.
	aged := local.Account(bond)
	config, year := aged.Data[interestStartOffset:], uint64(365*24*3600)
	binary.LittleEndian.PutUint64(config, binary.LittleEndian.Uint64(config)-2*year)
	binary.LittleEndian.PutUint64(config[10:], binary.LittleEndian.Uint64(config[10:])-year)
	binary.LittleEndian.PutUint16(config[18:], 900)
	require.NoError(t, local.SetAccount(bond, aged))

	for _, address := range []solana.PublicKey{scaled, bond} {
		ask := binary.LittleEndian.AppendUint64([]byte{amountToUIAmount}, 1_000_000)
		signature, err := local.Send([]solana.Instruction{solana.NewInstruction(solana.Token2022ProgramID, solana.AccountMetaSlice{solana.Meta(address)}, ask)}, issuer)
		require.NoError(t, err)
		landed, err := local.Transaction(signature)
		require.NoError(t, err)
		returned := regexp.MustCompile(`^Program return: \S+ (\S+)`)
		text, err := base64.StdEncoding.DecodeString(returned.FindStringSubmatch(landed.Logs[slices.IndexFunc(landed.Logs, returned.MatchString)])[1])
		require.NoError(t, err)
		want, err := strconv.ParseFloat(string(text), 64)
		require.NoError(t, err)
		require.Greater(t, want, 1.1)

		mint, changes, ok := chain.DescribeMint(&chain.Account{Address: address, Owner: solana.Token2022ProgramID, Data: local.Account(address).Data}, nil, time.Now())
		require.True(t, ok && changes)
		require.InDelta(t, want, mint.Multiplier, 1e-5)
	}
}
