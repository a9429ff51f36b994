package sandbox

import (
	"fmt"
	"time"
)

// ChallengeRequest starts a sign-in.
type ChallengeRequest struct {
	Address string `json:"address"`
}

// Challenge is what an owner signs to sign in. Its nonce is 8 to 64 letters and digits, and works once.
type Challenge struct {
	// Domain is the server's host, with its port if its URL has one.
	Domain    string    `json:"domain"`
	Address   string    `json:"address"`
	Nonce     string    `json:"nonce"`
	IssuedAt  time.Time `json:"issuedAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	// Message is the result of Text, for signers that do not use this package.
	Message string `json:"message"`
}

// Text writes the challenge as a Sign-In With Solana message.
func (c Challenge) Text() string {
	return fmt.Sprintf("%s wants you to sign in with your Solana account:\n%s\n\n"+
		"Sign in to Paddock as the owner of your sandboxes.\n\n"+
		"Version: 1\nNonce: %s\nIssued At: %s\nExpiration Time: %s",
		c.Domain, c.Address, c.Nonce, c.IssuedAt.UTC().Format(time.RFC3339), c.ExpiresAt.UTC().Format(time.RFC3339))
}

// SignIn answers a challenge.
type SignIn struct {
	Address string `json:"address"`
	Nonce   string `json:"nonce"`
	// Signature is the owner's, over the challenge's message, in base58.
	Signature string `json:"signature"`
}

// Session is a signed-in owner, or the holder of one of the owner's tokens.
type Session struct {
	// Token goes in the Authorization header. It is shown once, at sign-in.
	Token        string `json:"token,omitempty"`
	OwnerAddress string `json:"ownerAddress"`
	// Cluster is the genesis hash of the chain that the server uses.
	Cluster string `json:"cluster"`
	// ExpiresAt is in the year 9999 for a token that does not expire.
	ExpiresAt time.Time `json:"expiresAt"`
	Role      Role      `json:"role"`
	// Holder is the token in use, without its secret. The owner's own session has none.
	Holder *OwnerToken `json:"holder,omitempty"`
}
