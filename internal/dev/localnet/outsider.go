package localnet

import "github.com/gagliardetto/solana-go"

// Cluster is what an Outsider needs of a chain. A Chain is one, and so is a validator under test.
type Cluster interface {
	// Account is a copy of an account's newest state, or nil.
	Account(address solana.PublicKey) *Account
	// SetAccount replaces an account, with no transaction.
	SetAccount(address solana.PublicKey, account *Account) error
	// Send lands the instructions. The first signer pays, or else the faucet, which also signs wherever it is named.
	Send(instructions []solana.Instruction, signers ...solana.PrivateKey) (solana.Signature, error)
	Faucet() solana.PublicKey
	FaucetKey() solana.PrivateKey
}

// An Outsider does what others do on a chain, with the faucet's SOL: it pays, mints, launches coins and trades them.
type Outsider struct{ cluster Cluster }

// NewOutsider returns an Outsider who acts on a cluster.
func NewOutsider(cluster Cluster) *Outsider { return &Outsider{cluster} }
