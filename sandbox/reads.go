package sandbox

import "encoding/json"

// How many accounts one page of a search holds.
const (
	DefaultAccountsPerPage = 20
	MaxAccountsPerPage     = 100
)

// ReadScope lists what can be read through a sandbox.
type ReadScope struct {
	Programs []ReadableProgram `json:"programs"`
	// Addresses are the wallet, the owner and the allowlist. The wallet's token accounts and all mints are readable too.
	Addresses []string `json:"addresses"`
}

// ReadableProgram is a program whose accounts can be read, found and derived.
type ReadableProgram struct {
	ProgramID    string        `json:"programId"`
	Name         string        `json:"name"`
	AccountTypes []AccountType `json:"accountTypes"`
}

// AccountType is one kind of account that a program keeps.
type AccountType struct {
	Name string `json:"name"`
	// Filters are the fields that a search can match. A dotted path reaches further into a struct.
	Filters []string `json:"filters"`
}

// AccountView is one account, decoded.
type AccountView struct {
	Address  string `json:"address"`
	AsOfSlot uint64 `json:"asOfSlot"`
	// Exists is false for an address of the sandbox, its owner or its allowlist that holds nothing.
	Exists      bool           `json:"exists"`
	Lamports    Amount         `json:"lamports"`
	Program     string         `json:"program,omitempty"`
	ProgramName string         `json:"programName,omitempty"`
	Type        string         `json:"type,omitempty"`
	Fields      map[string]any `json:"fields,omitempty"`
	// Data is the account's bytes in base64, given when none of it decodes.
	Data string `json:"data,omitempty"`
	// Error says what did not decode.
	Error string `json:"error,omitempty"`
}

// AccountQuery finds a program's accounts of one type, in order of address.
type AccountQuery struct {
	Program string `json:"program"`
	Type    string `json:"type"`
	// Where gives the value that each named field must have.
	Where  map[string]string `json:"where,omitempty"`
	Limit  int               `json:"limit,omitempty"`
	Cursor string            `json:"cursor,omitempty"`
}

// DeriveRequest asks for an address, in one of three ways: Mint (and Owner) for an associated token account,
// Program and Seeds for a program-derived address, or Program and Account for one that an instruction names.
type DeriveRequest struct {
	Mint string `json:"mint,omitempty"`
	// Owner is the sandbox's wallet unless given.
	Owner string `json:"owner,omitempty"`

	Program string `json:"program,omitempty"`
	Seeds   []Seed `json:"seeds,omitempty"`

	// Account is worked out from Accounts and Args as it would be for Instruction, or for the first that names it.
	Account     string                     `json:"account,omitempty"`
	Instruction string                     `json:"instruction,omitempty"`
	Accounts    map[string]string          `json:"accounts,omitempty"`
	Args        map[string]json.RawMessage `json:"args,omitempty"`
}

// Seed is one seed of a program-derived address.
type Seed struct {
	// Type is string, address, hex, u8, u16, u32, u64, i8, i16, i32 or i64. Integers are little-endian.
	Type  string `json:"type"`
	Value string `json:"value"`
}

// Derived is a derived address.
type Derived struct {
	Address string `json:"address"`
	// Bump is given for an address derived from seeds.
	Bump *uint8 `json:"bump,omitempty"`
}
