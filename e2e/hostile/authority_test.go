package hostile_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
)

const (
	authorityOwner = 2
	authorityClose = 3
)

func TestGuard_Authority_TokenAccountsAreNeverHandedOver(t *testing.T) {
	t.Parallel()
	each(t, tokenPrograms, func(t *testing.T, program address) {
		b := newBox(t, withForwarder)
		mint, own, friends, _ := b.pair(program, b.friend)
		honest := forwarder.Baseline(program, "transferChecked", list{own, mint, friends, b.Wallet}, 1, 0)
		// Even the allowlist may only be paid.
		for _, handover := range []solana.Instruction{
			forwarder.Baseline(program, "approve", list{own, b.friend, b.Wallet}, 100),
			forwarder.Baseline(program, "approveChecked", list{own, mint, b.friend, b.Wallet}, 100, 0),
			forwarder.Baseline(program, "setAuthority", list{own, b.Wallet}, authorityOwner, b.friend),
			forwarder.Baseline(program, "setAuthority", list{own, b.Wallet}, authorityClose, b.friend),
		} {
			b.refuses(b.forward(handover), authorityChange)
			b.refuses(b.forward(forwarder.Batch(honest, handover)), authorityChange)
		}
		b.refuses(invoke(named(program, "approve", arguments{"amount": 1}, accounts{"source": own, "delegate": b.friend})), instructionNamed)
		if b.isCurrent(program) {
			honest = forwarder.Batch(honest, honest)
		}
		b.lands(b.forward(honest))
	})
}

func TestGuard_Authority_TheWalletIsNeverHandedOver(t *testing.T) {
	t.Parallel()
	b := newBox(t, withForwarder)
	seeded := must(solana.CreateWithSeed(b.Wallet, "seed", forwarder.ID))
	b.fund(seeded, sol)
	nonce := b.newNonce()
	blockhashes, rent := solana.SysVarRecentBlockHashesPubkey, solana.SysVarRentPubkey
	blank := newAddress()
	require.NoError(t, b.chain.SetAccount(blank, &localnet.Account{Lamports: sol, Data: make([]byte, 80)}))
	for _, handover := range []solana.Instruction{
		system("assign", list{b.Wallet}, forwarder.ID),
		system("allocate", list{b.Wallet}, 8),
		system("createAccountAllowPrefund", list{b.Wallet}, 0, 0, forwarder.ID),
		system("assignWithSeed", list{seeded, b.Wallet}, b.Wallet, "seed", forwarder.ID),
		system("allocateWithSeed", list{seeded, b.Wallet}, b.Wallet, "seed", 8, forwarder.ID),
		system("initializeNonce", list{blank, blockhashes, rent}, b.Wallet),
		system("advanceNonce", list{nonce, blockhashes, b.Wallet}),
		system("authorizeNonce", list{nonce, b.Wallet}, b.stranger),
		system("withdrawFromNonce", list{nonce, b.stranger, blockhashes, rent, b.Wallet}, sol/2),
	} {
		b.refuses(b.forward(handover), authorityChange)
	}
	b.refuses(invoke(named("System", "advanceNonce", nil, accounts{"nonceAccount": nonce})), instructionNamed)
	b.refuses(invoke(named("System", "assign", arguments{"owner": forwarder.ID}, nil)), instructionNamed)

	// The same two calls pass on the program's own new account.
	signer := forwarder.NewSigner()
	b.lands(b.run(forwarder.Run{Signer: signer, Vault: signer.Address, Calls: calls{
		b.transfer(signer.Address, b.chain.Rent(8)), system("allocate", list{signer.Address}, 8), system("assign", list{signer.Address}, forwarder.ID),
	}}))
}

// newNonce makes a durable nonce whose authority is the wallet, as anyone can.
func (b *box) newNonce() address {
	key := solana.NewWallet().PrivateKey
	must(b.chain.Send(calls{
		system("createAccount", list{b.Owner.Address, key.PublicKey()}, sol/100, 80, baseline.System),
		system("initializeNonce", list{key.PublicKey(), solana.SysVarRecentBlockHashesPubkey, solana.SysVarRentPubkey}, b.Wallet),
	}, b.Owner.Key, key))
	b.fund(key.PublicKey(), sol)
	return key.PublicKey()
}

// plant has a stranger open a token account and hand it to the sandbox, keeping the close authority if asked to.
func (b *box) plant(program, mint address, keepsCloseAuthority bool) address {
	thief, key := solana.NewWallet().PrivateKey, solana.NewWallet().PrivateKey
	account := key.PublicKey()
	b.fund(thief.PublicKey(), sol)
	steps := calls{
		system("createAccount", list{thief.PublicKey(), account}, b.chain.Rent(tokenAccountSize), tokenAccountSize, program),
		forwarder.Baseline(program, "initializeAccount3", list{account, mint}, thief.PublicKey()),
	}
	if keepsCloseAuthority {
		steps = append(steps, forwarder.Baseline(program, "setAuthority", list{account, thief.PublicKey()}, authorityClose, thief.PublicKey()))
	}
	steps = append(steps, forwarder.Baseline(program, "setAuthority", list{account, thief.PublicKey()}, authorityOwner, b.Wallet))
	must(b.chain.Send(steps, thief, key))
	return account
}

func TestGuard_Authority_APlantedAccountIsNotTheSandboxs(t *testing.T) {
	t.Parallel()
	each(t, tokenPrograms, func(t *testing.T, program address) {
		b := newBox(t, withForwarder)
		mint, own, _, _ := b.pair(program, b.friend)
		planted := b.plant(program, mint, true)
		move := func(to address) request {
			return named(program, "transfer", arguments{"amount": 5}, accounts{"source": own, "destination": to})
		}
		b.refuses(invoke(pay(planted, sol)), badDestination)
		b.refuses(invoke(pay(planted, sol), move(own)), badDestination)
		b.refuses(b.forward(forwarder.Baseline(program, "closeAccount", list{b.newWrapped(program, b.Wallet, sol), planted, b.Wallet})), badDestination)
		require.Contains(t, b.refuses(invoke(move(planted)), badDestination).Hint, own.String())
		b.refuses(invoke(move(b.plant(program, mint, false))), badDestination)
		b.lands(invoke(named(program, "closeAccount", nil, accounts{"account": b.plant(program, mint, false)})))
	})
}

func TestGuard_Authority_PrefundedAddressesStillWork(t *testing.T) {
	t.Parallel()
	each(t, map[string]bool{"Token": false, "Token-2022": true}, func(t *testing.T, token2022 bool) {
		b := newBox(t, `"programs": [{"name": "Pump.fun", "spendLimit": {"lamports": "1000000000", "windowSeconds": 3600}}]`)
		mint := must(b.chain.CreateCoin(localnet.CoinOptions{Token2022: token2022}))
		volume, _, err := solana.FindProgramAddress([][]byte{[]byte("user_volume_accumulator"), b.Wallet[:]}, localnet.PumpProgram)
		require.NoError(t, err)
		b.fund(associated(b.Wallet, mint, b.chain.Account(mint).Owner), b.chain.Rent(0))
		b.fund(volume, b.chain.Rent(0))
		b.lands(invoke(buy(mint, 1e12, sol/10)))
		require.EqualValues(t, 1e12, b.chain.TokenBalance(b.Wallet, mint))
	})
}
