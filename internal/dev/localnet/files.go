package localnet

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/textfile"
)

func (c *Chain) loadFiles() error {
	for _, program := range c.config.Programs {
		elf, err := os.ReadFile(program.File)
		if err != nil {
			return fmt.Errorf("read a program: %w", err)
		}
		if err := c.AddProgram(program.ID, elf); err != nil {
			return fmt.Errorf("%s: %w", program.File, err)
		}
	}
	accounts := map[solana.PublicKey]*Account{}
	for _, path := range c.config.AccountFiles {
		address, account, err := ReadAccountFile(path)
		if err == nil && address.IsZero() {
			err = fmt.Errorf(`account file %s: it has no "pubkey"`, path)
		}
		if err != nil {
			return err
		}
		if c.stored(address) == nil {
			accounts[address] = account
		}
	}
	return c.SetAccounts(accounts)
}

// ReadAccountFile reads what `solana account --output json` prints. The address is zero if the file names none.
func ReadAccountFile(path string) (solana.PublicKey, *Account, error) {
	content, err := textfile.Read(path)
	if err != nil {
		return solana.PublicKey{}, nil, fmt.Errorf("read an account file: %w", err)
	}
	address, account, err := decodeAccountFile(content)
	if err != nil {
		return address, nil, fmt.Errorf("account file %s: %w", path, err)
	}
	return address, account, nil
}

func decodeAccountFile(content []byte) (address solana.PublicKey, _ *Account, _ error) {
	var file struct {
		Pubkey  *solana.PublicKey
		Account struct {
			Lamports   uint64
			Owner      *solana.PublicKey
			Executable bool
			Data       []string
		}
	}
	if err := json.Unmarshal(content, &file); err != nil {
		return address, nil, err
	}
	in := file.Account
	if in.Lamports == 0 || in.Owner == nil || len(in.Data) != 2 || in.Data[1] != "base64" {
		return address, nil, errors.New(`it needs an "account" with lamports, an owner and base64 data, as "solana account --output json" prints`)
	}
	data, err := base64.StdEncoding.DecodeString(in.Data[0])
	if err != nil {
		return address, nil, fmt.Errorf("data: %w", err)
	}
	if file.Pubkey != nil {
		address = *file.Pubkey
	}
	return address, &Account{Lamports: in.Lamports, Owner: *in.Owner, Executable: in.Executable, Data: data}, nil
}
