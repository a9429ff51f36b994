package sandbox

// MaxRulesSet is the most sandboxes that one signature can cover.
const MaxRulesSet = 5000

// RulesSetRequest asks for one rules file to be drafted for many sandboxes, to be signed once.
type RulesSetRequest struct {
	Selection
	// Rules is the text of a rules file.
	Rules string `json:"rules"`
	// ShowLimits asks for the longer message, which spells out every limit.
	ShowLimits bool `json:"showLimits,omitempty"`
}

// RulesSetDraft is one document, ready for the owner to sign for many sandboxes.
type RulesSetDraft struct {
	Document string `json:"document"`
	// Message is empty if no sandbox would change.
	Message string `json:"message"`
	// Sandboxes leaves out those on which the document is in force already.
	Sandboxes []RulesSetMember `json:"sandboxes"`
	Changes   []string         `json:"changes"`
	// Warnings say what the rules loosen. Only a single sandbox's draft says what they would strand.
	Warnings []string `json:"warnings"`
}

// RulesSetMember is one sandbox of a set, with the revision that the document becomes there.
type RulesSetMember struct {
	ID       string `json:"id"`
	Revision int    `json:"revision"`
	// Name and Wallet are filled in by the server, and need not be sent back.
	Name   string `json:"name,omitempty"`
	Wallet string `json:"wallet,omitempty"`
}

// SignedRulesSet puts one document in force on all of its sandboxes, or on none.
type SignedRulesSet struct {
	Document string `json:"document"`
	Message  string `json:"message"`
	// Signature is the owner's, of Message, in base58.
	Signature string           `json:"signature"`
	Sandboxes []RulesSetMember `json:"sandboxes"`
}

// RulesSetProof shows that a sandbox's id, wallet and revision are among those that one signature covers.
// It is an inclusion proof in the Merkle tree of RFC 6962. Hashes are in hex.
type RulesSetProof struct {
	Count int      `json:"count"`
	Root  string   `json:"root"`
	Index int      `json:"index"`
	Path  []string `json:"path"`
}
