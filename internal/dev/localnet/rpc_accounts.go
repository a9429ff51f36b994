package localnet

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/base58"

	"paddock/internal/dev/localnet/internal/render"
	"paddock/internal/dev/localnet/internal/wire"
)

func (r *request) addressParam() (address solana.PublicKey, err error) {
	err = r.param(0, &address)
	return address, err
}

func (r *request) accountFormat(fallback string) (render.AccountFormat, error) {
	format := render.AccountFormat{Encoding: cmp.Or(r.Encoding, fallback), Slice: r.DataSlice, Read: r.account}
	if !slices.Contains([]string{"binary", "base58", "base64", "base64+zstd", "jsonParsed"}, format.Encoding) {
		return format, invalid("Invalid params: unknown variant `%s`", format.Encoding)
	}
	if format.Encoding == "jsonParsed" && format.Slice != nil {
		return format, failure(codeInvalidRequest, "Sliced account data can only be encoded using binary (base 58) or base64 encoding.")
	}
	return format, nil
}

func (r *request) getBalance() error {
	address, err := r.addressParam()
	r.value().U(r.account(address).Balance()).S("}")
	return err
}

func (r *request) getAccountInfo() error {
	address, err := r.addressParam()
	if err != nil {
		return err
	}
	format, err := r.accountFormat("binary")
	if err != nil {
		return err
	}
	defer r.out.S("}")
	return r.value().Account(r.account(address), format)
}

func (r *request) getMultipleAccounts() error {
	const maxAccounts = 100
	addresses, err := listParam[solana.PublicKey](r, maxAccounts)
	if err != nil {
		return err
	}
	format, err := r.accountFormat("base64")
	if err != nil {
		return err
	}
	render.List(r.value(), addresses, func(_ int, address solana.PublicKey) {
		err = cmp.Or(err, r.out.Account(r.account(address), format))
	}).S("}")
	return err
}

func (r *request) keyedAccounts(accounts []wire.Write) error {
	format, err := r.accountFormat("binary")
	if err != nil {
		return err
	}
	render.List(r.out, accounts, func(_ int, found wire.Write) {
		err = cmp.Or(err, r.out.S(`{"pubkey":`).Key(found.Address).S(`,"account":`).Account(found.Account, format))
		r.out.S("}")
	})
	return err
}

// filter is one of getProgramAccounts' conditions.
type filter struct {
	DataSize *int `json:"dataSize"`
	Memcmp   *struct {
		Offset   uint32 `json:"offset"`
		Bytes    string `json:"bytes"`
		Encoding string `json:"encoding"`
	} `json:"memcmp"`
}

func (f filter) compile() (func(data []byte) bool, error) {
	const maxCompared = 128
	if f.DataSize != nil {
		return func(data []byte) bool { return len(data) == *f.DataSize }, nil
	}
	if f.Memcmp == nil {
		return nil, invalid("Invalid params: a filter is either `dataSize` or `memcmp`")
	}
	want, err := decodeText(f.Memcmp.Bytes, f.Memcmp.Encoding, maxCompared)
	offset := int(f.Memcmp.Offset)
	return func(data []byte) bool { return offset <= len(data) && bytes.HasPrefix(data[offset:], want) }, err
}

// decodeText decodes at most limit bytes of base58, the default, or base64.
func decodeText(text, encoding string, limit int) (data []byte, err error) {
	encoding = cmp.Or(encoding, "base58")
	switch {
	case len(text) > 2*limit:
		return nil, invalid("%s encoded data too large: %d bytes (max: %d decoded)", encoding, len(text), limit)
	case encoding == "base64":
		data, err = base64.StdEncoding.DecodeString(text)
	case encoding == "base58":
		data, err = base58.Decode(text)
	default:
		return nil, invalid("unsupported encoding: %s. Supported encodings: base58, base64", encoding)
	}
	if err != nil {
		return nil, invalid("invalid %s encoding: %v", encoding, err)
	}
	if len(data) > limit {
		return nil, invalid("decoded data too large: %d bytes (max: %d)", len(data), limit)
	}
	return data, nil
}

func (r *request) getProgramAccounts() error {
	const maxFilters = 4
	program, err := r.addressParam()
	if err != nil {
		return err
	}
	if len(r.Filters) > maxFilters {
		return invalid("Too many filters provided; max %d", maxFilters)
	}
	conditions := make([]func([]byte) bool, len(r.Filters))
	for i, f := range r.Filters {
		if conditions[i], err = f.compile(); err != nil {
			return err
		}
	}
	if r.WithContext {
		r.value()
		defer r.out.S("}")
	}
	return r.keyedAccounts(r.chain.ledger.Select(r.at.Slot, func(account *Account) bool {
		return account.Owner == program && !slices.ContainsFunc(conditions, func(holds func([]byte) bool) bool { return !holds(account.Data) })
	}))
}

func (r *request) getTokenAccountsByOwner() error {
	var by struct {
		Mint      *solana.PublicKey `json:"mint"`
		ProgramID *solana.PublicKey `json:"programId"`
	}
	owner, err := r.addressParam()
	if err = cmp.Or(err, r.param(1, &by)); err != nil {
		return err
	}
	match := func(account *Account) bool { return account.Owner == *by.ProgramID }
	switch {
	case (by.Mint == nil) == (by.ProgramID == nil):
		return invalid("Invalid params: expected one of `mint`, `programId`")
	case by.Mint != nil:
		if _, _, ok := r.account(*by.Mint).Mint(); !ok {
			return invalid("Invalid param: could not find mint")
		}
		match = holdsMint(*by.Mint)
	case !wire.IsTokenProgram(*by.ProgramID):
		return invalid("Invalid param: unrecognized Token program id")
	}
	r.value()
	defer r.out.S("}")
	return r.keyedAccounts(r.chain.ledger.SelectHeld(owner, r.at.Slot, match))
}

func (r *request) existingAccountParam() (*Account, error) {
	address, err := r.addressParam()
	if err != nil {
		return nil, err
	}
	if account := r.account(address); account != nil {
		return account, nil
	}
	return nil, invalid("Invalid param: could not find account")
}

func (r *request) getTokenAccountBalance() error {
	account, err := r.existingAccountParam()
	if err != nil {
		return err
	}
	holding, ok := account.Holding()
	if !ok {
		return invalid("Invalid param: not a Token account")
	}
	_, decimals, ok := r.account(holding.Mint).Mint()
	if !ok {
		return invalid("Invalid param: could not find mint")
	}
	r.value().TokenAmount(holding.Amount, decimals).S("}")
	return nil
}

func (r *request) getTokenSupply() error {
	account, err := r.existingAccountParam()
	if err != nil {
		return err
	}
	supply, decimals, ok := account.Mint()
	if !ok {
		return invalid("Invalid param: not a Token mint")
	}
	r.value().TokenAmount(supply, decimals).S("}")
	return nil
}
