package sandbox

// RulesDraft is a sandbox's next revision of rules, ready for its owner to sign.
type RulesDraft struct {
	Revision int `json:"revision"`
	// Document is the rules with their defaults spelled out: the exact text that is hashed.
	Document string       `json:"document"`
	Subject  RulesSubject `json:"subject"`
	Message  string       `json:"message"`
	// MessageWithLimits is there on request. The owner may sign it in place of Message.
	MessageWithLimits string `json:"messageWithLimits,omitempty"`
	// Unchanged is true if the rules in force are this same document.
	Unchanged bool     `json:"unchanged"`
	Changes   []string `json:"changes"`
	// Warnings say what the revision loosens, makes impossible or strands, and name each null in the file.
	Warnings []string `json:"warnings"`
}
