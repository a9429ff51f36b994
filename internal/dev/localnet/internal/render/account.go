package render

import (
	"errors"
	"sync"

	"github.com/gagliardetto/solana-go"
	"github.com/klauspost/compress/zstd"

	"paddock/internal/dev/localnet/internal/wire"
)

const maxBase58Data = 128

// ErrTooLongForBase58 is the validator's refusal to show a large account in its default encoding.
var ErrTooLongForBase58 = errors.New("encoded binary (base 58) data should be less than 128 bytes, please use Base64 encoding")

var compressor = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) })

// Slice is a part of an account's data.
type Slice struct {
	Offset uint32 `json:"offset"`
	Length uint32 `json:"length"`
}

// AccountFormat says how to show accounts.
type AccountFormat struct {
	Encoding string
	Slice    *Slice
	// Read finds the mint of a token account, for jsonParsed.
	Read func(solana.PublicKey) *wire.Account
}

// Account appends an account, or null.
func (j *JSON) Account(account *wire.Account, format AccountFormat) error {
	if account == nil {
		j.S("null")
		return nil
	}
	j.S(`{"lamports":`).U(account.Lamports).S(`,"owner":`).Key(account.Owner).S(`,"executable":`).Bool(account.Executable)
	j.S(`,"rentEpoch":18446744073709551615,"space":`).I(len(account.Data)).S(`,"data":`)
	defer j.S("}")
	if format.Encoding == "jsonParsed" && j.parsedTokenState(account, format.Read) {
		return nil
	}
	data := account.Data
	if slice := format.Slice; slice != nil {
		data = data[min(int(slice.Offset), len(data)):]
		data = data[:min(int(slice.Length), len(data))]
	}
	return j.data(data, format.Encoding)
}

func (j *JSON) data(data []byte, encoding string) error {
	switch {
	case encoding == "base64" || encoding == "jsonParsed":
		j.Base64(data)
	case encoding == "base64+zstd":
		encoder, err := compressor()
		if err != nil {
			return err
		}
		j.Base64(encoder.EncodeAll(data, nil))
		*j = append((*j)[:len(*j)-len(`"]`)], `+zstd"]`...)
	case len(data) > maxBase58Data:
		return ErrTooLongForBase58
	case encoding == "base58":
		j.S("[").Base58(data).S(`,"base58"]`)
	default:
		j.Base58(data)
	}
	return nil
}

func (j *JSON) parsedTokenState(account *wire.Account, read func(solana.PublicKey) *wire.Account) bool {
	holding, isHolding := account.Holding()
	mint := account
	if isHolding {
		mint = read(holding.Mint)
	}
	_, decimals, ok := mint.Mint()
	if !ok {
		return false
	}
	j.S(`{"program":"spl-token`)
	if account.Owner == solana.Token2022ProgramID {
		j.S("-2022")
	}
	j.S(`","space":`).I(len(account.Data)).S(`,"parsed":`)
	if r := wire.NewReader(account.Data); isHolding {
		j.tokenAccount(r, decimals)
	} else {
		j.S(`{"type":"mint","info":{"mintAuthority":`).optionalKey(r).S(`,"supply":"`).U(r.U64()).S(`","decimals":`).I(r.U8())
		j.S(`,"isInitialized":`).Bool(r.U8() == 1).S(`,"freezeAuthority":`).optionalKey(r)
	}
	j.S("}}}")
	return true
}

func (j *JSON) optionalKey(r *wire.Reader) *JSON {
	if present, key := r.U32() == 1, r.Key(); present {
		return j.Key(key)
	}
	return j.S("null")
}

func (j *JSON) tokenAccount(r *wire.Reader, decimals uint8) {
	const frozen = 2
	j.S(`{"type":"account","info":{"mint":`).Key(r.Key()).S(`,"owner":`).Key(r.Key()).S(`,"tokenAmount":`).TokenAmount(r.U64(), decimals)
	delegated, delegate := r.U32() == 1, r.Key()
	if r.U8() == frozen {
		j.S(`,"state":"frozen"`)
	} else {
		j.S(`,"state":"initialized"`)
	}
	native, reserve, allowance := r.U32() == 1, r.U64(), r.U64()
	if j.S(`,"isNative":`).Bool(native); native {
		j.S(`,"rentExemptReserve":`).TokenAmount(reserve, decimals)
	}
	if delegated {
		j.S(`,"delegate":`).Key(delegate).S(`,"delegatedAmount":`).TokenAmount(allowance, decimals)
	}
	if r.U32() == 1 {
		j.S(`,"closeAuthority":`).Key(r.Key())
	}
}
