package validator

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
)

const landingPoll = 200 * time.Millisecond

var confirmed = map[string]string{"commitment": "confirmed", "encoding": "base64"}

// Call makes one JSON-RPC call with none of Paddock's code, and gives the whole reply.
func Call(ctx context.Context, url, method string, params ...any) (reply json.RawMessage, err error) {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": append([]any{}, params...)})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply, err
}

// Ask is Call for a reply that must be a result.
func Ask(ctx context.Context, url string, result any, method string, params ...any) error {
	text, err := Call(ctx, url, method, params...)
	if err != nil {
		return err
	}
	reply := struct{ Result, Error any }{Result: result}
	if err := json.Unmarshal(text, &reply); err != nil || reply.Error == nil {
		return err
	}
	return fmt.Errorf("%s: %v", method, reply.Error)
}

// read panics on a failure, because the local chain's reads, for which these stand in, return no error.
func read(result any, method string, params ...any) {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	defer cancel()
	if err := Ask(ctx, URL, result, method, params...); err != nil {
		panic(err)
	}
}

// Faucet is the wallet that holds the genesis's SOL.
func (v *Validator) Faucet() solana.PublicKey { return v.faucet.PublicKey() }

// FaucetKey is the key of Faucet.
func (v *Validator) FaucetKey() solana.PrivateKey { return v.faucet }

type encodedAccount struct {
	Lamports   uint64
	Owner      solana.PublicKey
	Executable bool
	Data       solana.Data
}

// Account is an account's confirmed state, or nil.
func (v *Validator) Account(address solana.PublicKey) *localnet.Account {
	var reply struct{ Value *encodedAccount }
	read(&reply, "getAccountInfo", address, confirmed)
	if reply.Value == nil {
		return nil
	}
	return &localnet.Account{Lamports: reply.Value.Lamports, Owner: reply.Value.Owner, Executable: reply.Value.Executable, Data: reply.Value.Data.Content}
}

// Balance is an account's confirmed balance in lamports.
func (v *Validator) Balance(address solana.PublicKey) uint64 { return v.Account(address).Balance() }

// TokenBalance is the amount of a mint in all of owner's token accounts.
func (v *Validator) TokenBalance(owner, mint solana.PublicKey) (total uint64) {
	const amountAt = 64
	var reply struct {
		Value []struct{ Account encodedAccount }
	}
	read(&reply, "getTokenAccountsByOwner", owner, map[string]any{"mint": mint}, confirmed)
	for _, held := range reply.Value {
		total += binary.LittleEndian.Uint64(held.Account.Data.Content[amountAt:])
	}
	return total
}

// Send is the local chain's Send, but it waits for the transaction to be confirmed.
func (v *Validator) Send(instructions []solana.Instruction, signers ...solana.PrivateKey) (solana.Signature, error) {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	defer cancel()
	tx, err := Sign(ctx, URL, instructions, append(slices.Clip(signers), v.faucet)...)
	if err != nil {
		return solana.Signature{}, err
	}
	if err := Ask(ctx, URL, nil, "sendTransaction", tx.MustToBase64(), map[string]any{"encoding": "base64", "skipPreflight": true}); err != nil {
		return solana.Signature{}, err
	}
	for ctx.Err() == nil {
		time.Sleep(landingPoll)
		var landed struct {
			Meta *struct {
				Err         json.RawMessage
				LogMessages []string
			}
		}
		if err := Ask(ctx, URL, &landed, "getTransaction", tx.Signatures[0], confirmed); err != nil || landed.Meta == nil {
			continue
		}
		if failure := string(landed.Meta.Err); failure != "null" {
			return tx.Signatures[0], &localnet.TransactionError{Err: failure, Logs: landed.Meta.LogMessages}
		}
		return tx.Signatures[0], nil
	}
	return tx.Signatures[0], errors.New("the validator did not confirm the transaction")
}

// Sign makes a transaction with the newest blockhash of the node at url. The first signer pays.
func Sign(ctx context.Context, url string, instructions []solana.Instruction, signers ...solana.PrivateKey) (*solana.Transaction, error) {
	var latest struct {
		Value struct{ Blockhash solana.Hash }
	}
	if err := Ask(ctx, url, &latest, "getLatestBlockhash", confirmed); err != nil {
		return nil, err
	}
	return localnet.Sign(instructions, latest.Value.Blockhash, signers)
}
