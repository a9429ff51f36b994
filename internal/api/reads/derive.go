package reads

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

// Derive works out an associated token account, an address from seeds, or an account that an instruction names.
func (r *Reader) Derive(ctx context.Context, scope Scope, request sandbox.DeriveRequest) (*sandbox.Derived, error) {
	byMint, bySeeds := request.Mint != "" || request.Owner != "", len(request.Seeds) > 0
	byName := request.Account != "" || request.Instruction != "" || len(request.Accounts)+len(request.Args) > 0
	if byMint && request.Program == "" && !bySeeds && !byName {
		return r.tokenAddress(ctx, scope, request)
	}
	program, err := r.program(scope, request.Program)
	switch {
	case err != nil && request.Program != "":
		return nil, err
	case err != nil || byMint || bySeeds == byName:
		return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "The request mixes the ways to derive an address, or uses none.").
			WithHint(`Send {"mint"}, or {"program", "seeds"}, or {"program", "account", "accounts"}.`)
	case bySeeds:
		return fromSeeds(program.ID, request.Seeds)
	}
	address, err := r.builder.Address(ctx, scope.Wallet, program, request)
	if err != nil {
		return nil, err
	}
	return &sandbox.Derived{Address: address.String()}, nil
}

func (r *Reader) tokenAddress(ctx context.Context, scope Scope, request sandbox.DeriveRequest) (*sandbox.Derived, error) {
	address, err := parseAddress("The mint", request.Mint)
	holder := scope.Wallet
	if err == nil && request.Owner != "" {
		holder, err = parseAddress("The owner", request.Owner)
	}
	if err != nil {
		return nil, err
	}
	account, _, err := r.read(ctx, address)
	if err != nil {
		return nil, err
	}
	mint, ok := chain.ParseMint(account)
	if !ok {
		return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "%s is not a token mint on this chain.", address).WithHint("Give the mint's address.")
	}
	return derived(baseline.AssociatedToken, [][]byte{holder[:], mint.Program[:], address[:]})
}

func fromSeeds(program solana.PublicKey, seeds []sandbox.Seed) (*sandbox.Derived, error) {
	if len(seeds) >= solana.MaxSeeds {
		return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "There are %d seeds; the most is %d.", len(seeds), solana.MaxSeeds-1).WithHint("Give fewer seeds. The bump is not one: it is found for you.")
	}
	raw := make([][]byte, len(seeds))
	for i, seed := range seeds {
		var err error
		if raw[i], err = seedBytes(seed); err == nil && len(raw[i]) > solana.MaxSeedLength {
			err = fmt.Errorf("it is longer than %d bytes", solana.MaxSeedLength)
		}
		if err != nil {
			return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "seeds[%d], %.60q, is no %.20s seed: %v.", i, seed.Value, seed.Type, err).
				WithHint(`A seed is {"type", "value"}; the types are string, address, hex, u8 to u64 and i8 to i64.`)
		}
	}
	return derived(program, raw)
}

func derived(program solana.PublicKey, seeds [][]byte) (*sandbox.Derived, error) {
	address, bump, err := solana.FindProgramAddress(seeds, program)
	if err != nil {
		return nil, fmt.Errorf("derive an address: %w", err)
	}
	return &sandbox.Derived{Address: address.String(), Bump: &bump}, nil
}

func seedBytes(seed sandbox.Seed) ([]byte, error) {
	kind, text := names.Fold(seed.Type), strings.TrimSpace(seed.Value)
	switch kind {
	case "string", "text", "utf8":
		return []byte(seed.Value), nil
	case "address", "pubkey":
		address, err := parseAddress("The seed", text)
		if err != nil {
			return nil, errors.New("it is not 32 bytes in base58")
		}
		return address[:], nil
	case "hex":
		return hex.DecodeString(strings.TrimPrefix(text, "0x"))
	case "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64":
		return integerBytes(kind, text)
	}
	return nil, errors.New("there is no such type")
}

func integerBytes(kind, text string) ([]byte, error) {
	bits, _ := strconv.Atoi(kind[1:])
	number, err := strconv.ParseUint(text, 10, bits)
	if kind[0] == 'i' {
		var signed int64
		signed, err = strconv.ParseInt(text, 10, bits)
		number = uint64(signed)
	}
	if err != nil {
		return nil, errors.New("it is not a whole number that fits")
	}
	return binary.LittleEndian.AppendUint64(nil, number)[:bits/8], nil
}
