package hostile_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/testkit/forwarder"
)

const withBothForwarders = `"programs": [{"name": "Forwarder"}, {"name": "Forwarder Twin"}]`

func TestGuard_Programs_OnlyEnabledOnesAtAnyDepth(t *testing.T) {
	t.Parallel()
	nested := func(b *box, program address, inner ...solana.Instruction) solana.Instruction {
		return forwarder.Run{Program: program, User: b.Wallet, Vault: b.vault, Calls: inner}.Instruction()
	}
	refusedUntilEnabled := func(b *box, action string, want verdict) {
		require.Equal(b.t, forwarder.TwinID.String(), b.refuses(action, want).Program)
		b.setRules(withBothForwarders)
		b.lands(action)
	}
	scenarios(t, withForwarder, map[string]func(*box){
		"named":   func(b *box) { refusedUntilEnabled(b, b.run(forwarder.Run{Program: forwarder.TwinID}), programNamed) },
		"depth 2": func(b *box) { refusedUntilEnabled(b, b.forward(nested(b, forwarder.TwinID)), programFound) },
		"depth 3": func(b *box) {
			refusedUntilEnabled(b, b.forward(nested(b, forwarder.ID, nested(b, forwarder.TwinID))), programFound)
		},
		"switched off": func(b *box) {
			b.setRules(`"programs": [{"name": "Forwarder"}, {"name": "Forwarder Twin", "enabled": false}]`)
			refusedUntilEnabled(b, b.forward(nested(b, forwarder.TwinID)), programFound)
		},
	})
}

func TestGuard_Instructions_OnlyListedOnesAtAnyDepth(t *testing.T) {
	t.Parallel()
	const withUnsafe = `"programs": [{"name": "Forwarder", "instructions": ["run", "runUnsafe"]}]`
	scenarios(t, withForwarder, map[string]func(*box){
		"named": func(b *box) {
			action := b.run(forwarder.Run{Name: forwarder.Unsafe})
			b.refuses(action, instructionNamed)
			b.setRules(withUnsafe)
			b.lands(action)
		},
		"inner": func(b *box) {
			action := b.forward(forwarder.Run{Name: forwarder.Unsafe, User: b.Wallet, Vault: b.vault}.Instruction())
			require.Equal(b.t, "runUnsafe", b.refuses(action, instructionFound).Instruction)
			b.setRules(withUnsafe)
			b.lands(action)
		},
		"with no policy": func(b *box) {
			b.refuses(b.run(forwarder.Run{Name: forwarder.Unknown}), instructionNamed)
			b.refuses(b.forward(forwarder.Run{Name: forwarder.Unknown, User: b.Wallet, Vault: b.vault}.Instruction()), instructionFound)
			b.lands(b.forward(forwarder.Run{User: b.Wallet, Vault: b.vault}.Instruction()))
		},
		"baseline": func(b *box) {
			mint := b.newMint(baseline.Token)
			own := must(b.chain.MintTo(mint, b.Wallet, 100))
			b.refuses(invoke(named("Token", "burn", arguments{"amount": 1}, accounts{"account": own, "mint": mint})), instructionNamed)
			b.refuses(invoke(named("Compute Budget", "setComputeUnitPrice", arguments{"microLamports": 1}, nil)), instructionNamed)
			b.refuses(b.forward(forwarder.Baseline(baseline.Token, "revoke", list{own, b.Wallet})), instructionFound)
			b.lands(b.forward(forwarder.Baseline(baseline.Token, "burn", list{own, mint, b.Wallet}, 1)))
		},
		"second signer": func(b *box) {
			b.refuses(b.run(forwarder.Run{Name: forwarder.Cosigned}), foreignSigner)
			b.refuses(invoke(named("System", "transfer", arguments{"lamports": 1}, accounts{"from": b.Owner.Address, "to": b.Wallet})), foreignSigner)
			b.lands(b.run(forwarder.Run{Name: forwarder.Cosigned, Vault: b.Wallet}))
		},
	})
}
