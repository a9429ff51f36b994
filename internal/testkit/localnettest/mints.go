package localnettest

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"

	"paddock/internal/dev/localnet"
)

// Extension is the instruction data that adds one extension to a Token-2022 mint, and the extension's size.
type Extension struct {
	data []byte
	size int
}

var noAuthority = make([]byte, 32)

func Scaled(multiplier float64) Extension {
	return Extension{binary.LittleEndian.AppendUint64(slices.Concat([]byte{43, 0}, noAuthority), math.Float64bits(multiplier)), 56}
}

func Interest(basisPoints uint16) Extension {
	return Extension{binary.LittleEndian.AppendUint16(slices.Concat([]byte{33, 0}, noAuthority), basisPoints), 52}
}

func TransferFee(basisPoints uint16) Extension {
	return Extension{binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint16([]byte{26, 0, 0, 0}, basisPoints), math.MaxUint64), 108}
}

func PermanentDelegate(delegate solana.PublicKey) Extension {
	return Extension{append([]byte{35}, delegate[:]...), 32}
}

// TransferHook takes the zero address for no authority, or no program.
func TransferHook(authority, program solana.PublicKey) Extension {
	return Extension{slices.Concat([]byte{36, 0}, authority[:], program[:]), 64}
}

func NonTransferable() Extension { return Extension{[]byte{32}, 0} }

// Pausable lets the issuer pause the mint.
func Pausable(issuer solana.PublicKey) Extension {
	return Extension{append([]byte{44, 0}, issuer[:]...), 33}
}

// ExtendedMint makes a Token-2022 mint of 6 decimals that MintTo can mint and the issuer can freeze.
func ExtendedMint(tb testing.TB, chain *localnet.Chain, issuer solana.PrivateKey, extensions ...Extension) solana.PublicKey {
	const baseSize, headerSize, initializeMint2 = 166, 4, 20
	key, size := solana.NewWallet().PrivateKey, baseSize
	mint := solana.AccountMetaSlice{solana.Meta(key.PublicKey()).WRITE()}
	var steps []solana.Instruction
	for _, extension := range extensions {
		size += headerSize + extension.size
		steps = append(steps, solana.NewInstruction(solana.Token2022ProgramID, mint, extension.data))
	}
	create := system.NewCreateAccountInstruction(chain.Rent(size), uint64(size), solana.Token2022ProgramID, issuer.PublicKey(), key.PublicKey())
	initialize := slices.Concat([]byte{initializeMint2, 6}, chain.Faucet().Bytes(), []byte{1}, issuer.PublicKey().Bytes())
	steps = append(slices.Insert(steps, 0, solana.Instruction(create.Build())), solana.NewInstruction(solana.Token2022ProgramID, mint, initialize))
	_, err := chain.Send(steps, issuer, key)
	Check(tb, err)
	return key.PublicKey()
}

// NameMint gives a mint a symbol, padded as Metaplex pads it.
func NameMint(tb testing.TB, chain *localnet.Chain, mint solana.PublicKey, symbol string) {
	Check(tb, chain.NameMint(mint, "A name", symbol+"\x00\x00"))
}
