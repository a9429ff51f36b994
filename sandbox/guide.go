package sandbox

// DetailFull asks a rules guide for every account of every instruction.
// A program's name, or "program.instruction", asks for those of that one alone.
const DetailFull = "full"

// RulesGuide tells an agent what the rules allow and how to ask for it.
type RulesGuide struct {
	Wallet string `json:"walletAddress"`
	Owner  string `json:"ownerAddress"`
	// Notes explain how to turn the guide into a request.
	Notes    []string       `json:"notes"`
	Programs []ProgramGuide `json:"programs"`
	// Baseline is allowed under any rules.
	Baseline []ProgramGuide `json:"baseline"`
	// TransferAllowlist is who may be paid besides the sandbox and its owner.
	TransferAllowlist []string `json:"transferAllowlist"`
	// Withdraw is an example of that action.
	Withdraw    *Action      `json:"withdraw,omitempty"`
	SignedRules *SignedRules `json:"signedRules,omitempty"`
}

// ProgramGuide lists what an agent may ask of one program.
type ProgramGuide struct {
	ProgramID string `json:"programId"`
	Name      string `json:"name"`
	// Markets is where the program may be used, for one in which anyone can open a market.
	Markets      []string           `json:"markets,omitempty"`
	Functions    []FunctionGuide    `json:"functions,omitempty"`
	Instructions []InstructionGuide `json:"instructions"`
}

// FunctionGuide describes one function of the call action.
type FunctionGuide struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Input describes each key.
	Input   map[string]string `json:"input"`
	Example Action            `json:"example"`
}

// InstructionGuide describes one instruction of the invoke action.
type InstructionGuide struct {
	Name string `json:"name"`
	// Args gives each argument's type. One that ends in "?" may be left out.
	Args map[string]string `json:"args,omitempty"`
	// Accounts are those that the agent must give.
	Accounts []string `json:"accounts,omitempty"`
	// ExitOnly marks an instruction that the rules do not list, which passes only as an exit.
	ExitOnly bool `json:"exitOnly,omitempty"`
	// AllAccounts lists every account in order, when detail is asked for.
	AllAccounts []AccountGuide `json:"allAccounts,omitempty"`
}

// AccountGuide describes one account of an instruction.
type AccountGuide struct {
	Name     string `json:"name"`
	Writable bool   `json:"writable,omitempty"`
	Signer   bool   `json:"signer,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	// Default says how the account is worked out when it is left out.
	Default string `json:"default,omitempty"`
}
