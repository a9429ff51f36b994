package chain

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/gagliardetto/solana-go"
)

// Readable gives a getTransaction result with its message spelled out, as the json encoding has it.
// One that is not in base64 comes back as it is.
func Readable(result []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(result, &fields); err != nil {
		return nil, fmt.Errorf("not a getTransaction result: %w", err)
	}
	var encoded []string
	_ = json.Unmarshal(fields["transaction"], &encoded) // an object is readable already
	if len(encoded) != 2 || encoded[1] != "base64" {
		return result, nil
	}
	wire, err := base64.StdEncoding.DecodeString(encoded[0])
	if err != nil {
		return nil, fmt.Errorf("read the transaction: %w", err)
	}
	tx, err := solana.TransactionFromBytes(wire)
	if err != nil {
		return nil, fmt.Errorf("read the transaction: %w", err)
	}
	if fields["transaction"], err = json.Marshal(tx); err != nil {
		return nil, fmt.Errorf("spell the transaction out: %w", err)
	}
	return json.Marshal(fields)
}
