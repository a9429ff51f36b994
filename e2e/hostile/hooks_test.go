package hostile_test

import (
	"encoding/binary"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/sandbox"
)

var (
	hookProgram = newAddress()
	deployHook  sync.Once
)

// A hooked is a token whose issuer has its transfer hook make any run of the forwarder, which the rules need not enable.
type hooked struct {
	*box
	mint, script address
}

// newHooked gives the wallet and its friend some of such a token. The hook asks for the run's accounts, with the
// wallet as a writable signer.
func (b *box) newHooked(run forwarder.Run) hooked {
	deployHook.Do(func() {
		require.NoError(b.t, b.chain.AddProgram(hookProgram, forwarder.Compile(b.t, must(os.ReadFile("testdata/hook.c")))))
	})
	const size, hookExtension = 166 + 4 + 64, 36
	key, payer, faucet := solana.NewWallet().PrivateKey, solana.NewWallet().PrivateKey, b.chain.Faucet()
	h := hooked{box: b, mint: key.PublicKey(), script: newAddress()}
	b.fund(payer.PublicKey(), sol)
	must(b.chain.Send(calls{
		system("createAccount", list{faucet, h.mint}, b.chain.Rent(size), size, baseline.Token2022),
		solana.NewInstruction(baseline.Token2022, solana.AccountMetaSlice{solana.Meta(h.mint).WRITE()}, slices.Concat([]byte{hookExtension, 0}, faucet[:], hookProgram[:])),
		forwarder.Baseline(baseline.Token2022, "initializeMint2", list{h.mint}, 0, faucet, nil),
	}, payer, key))
	must(b.chain.MintTo(h.mint, b.Wallet, 100))
	must(b.chain.MintTo(h.mint, b.friend, 100))
	require.NoError(b.t, h.become(run))
	return h
}

// become rewrites what the hook does, and the list of the accounts that it asks for.
func (h hooked) become(run forwarder.Run) error {
	run.User, run.Vault = h.Wallet, h.vault
	call, flag := run.Instruction(), map[bool]byte{true: 1}
	extras := append(solana.AccountMetaSlice{solana.Meta(h.script), solana.Meta(forwarder.ID)}, call.Accounts()...)
	entries := binary.LittleEndian.AppendUint32(nil, uint32(len(extras)))
	for _, extra := range extras {
		entries = slices.Concat(entries, []byte{0}, extra.PublicKey[:], []byte{flag[extra.IsSigner], flag[extra.IsWritable]})
	}
	execute := []byte{0x69, 0x25, 0x65, 0xc5, 0x4b, 0xfb, 0x66, 0x1a}
	listAddress, _, _ := solana.FindProgramAddress([][]byte{[]byte("extra-account-metas"), h.mint[:]}, hookProgram)
	return h.chain.SetAccounts(map[address]*localnet.Account{
		listAddress: {Lamports: sol, Owner: hookProgram, Data: append(binary.LittleEndian.AppendUint32(execute, uint32(len(entries))), entries...)},
		h.script:    {Lamports: sol, Owner: hookProgram, Data: must(call.Data())},
	})
}

// send calls the hook even for an amount of zero, which needs no limit on the token.
func (h hooked) send(amount uint64, to address) request {
	return named("Token", "transfer", arguments{"amount": amount}, accounts{"mint": h.mint, "destination": to})
}

// move has the hook credit an address from its own lamports, which takes no call.
func (b *box) move(to address, lamports uint64) forwarder.Run {
	require.NoError(b.t, b.chain.SetAccount(b.vault, &localnet.Account{Lamports: sol, Owner: forwarder.ID}))
	return forwarder.Run{Move: &forwarder.Move{From: b.vault, To: to, Lamports: lamports}}
}

const tightlyLimited = baselineOnly + `, "limits": {"perActionLamports": "10000"}`

// A hook runs in the middle of the transaction, and need not do at the landing what it did in the trial.
func TestGuard_Hook_CannotStageTheTrialOfAnotherCall(t *testing.T) {
	t.Parallel()
	refused := func(b *box, action string) {
		record := b.outcome(b.submit(action))
		require.Equal(b.t, 10*sol, b.chain.Balance(b.Wallet))
		b.recordsRefusal(record.ID, instructionFound)
	}
	scenarios(t, tightlyLimited, map[string]func(*box){
		"it opens an account for the wallet, and then for a stranger": func(b *box) {
			account := forwarder.NewSigner()
			b.fund(account.Address, b.chain.Rent(tokenAccountSize))
			openFor := func(holder address) forwarder.Run {
				return forwarder.Run{Signer: account, Calls: calls{
					system("allocate", list{account.Address}, tokenAccountSize), system("assign", list{account.Address}, baseline.Token),
					forwarder.Baseline(baseline.Token, "initializeAccount3", list{account.Address, baseline.WrappedSOL}, holder),
				}}
			}
			h := b.newHooked(openFor(b.Wallet))
			b.afterTrial(func() error { return h.become(openFor(b.stranger)) })
			refused(b, invoke(h.send(0, b.friend), pay(account.Address, 9*sol), named("Token", "syncNative", nil, accounts{"account": account.Address})))
		},
		"it pays an account's rent, and then does not": func(b *box) {
			mint := b.newMint(baseline.Token)
			account := associated(b.Wallet, mint, baseline.Token)
			h := b.newHooked(b.move(account, b.chain.Rent(tokenAccountSize)))
			b.afterTrial(func() error { return h.become(b.move(account, 0)) })
			refused(b, invoke(h.send(0, b.friend), named("ATA", "createIdempotent", nil, accounts{"mint": mint})))
		},
		"it assigns the destination to the program that has it, which takes no signature": func(b *box) {
			h, key := b.newHooked(forwarder.Run{}), solana.NewWallet().PrivateKey
			keyed, size := key.PublicKey(), len(b.chain.Account(associated(b.Wallet, h.mint, baseline.Token2022)).Data)
			payer := b.payee(tightlyLimited)
			must(b.chain.Send(calls{
				system("createAccount", list{b.friend, keyed}, b.chain.Rent(size), size, baseline.Token2022),
				forwarder.Baseline(baseline.Token2022, "initializeAccount3", list{keyed, h.mint}, b.Wallet),
			}, payer, key))
			assign := solana.NewInstruction(baseline.System, solana.AccountMetaSlice{solana.Meta(keyed)}, must(system("assign", list{keyed}, baseline.Token2022).Data()))
			require.NoError(b.t, h.become(forwarder.Run{Calls: calls{assign}}))
			b.refuses(invoke(h.send(1, keyed)), authorityChange)
		},
		"it is idle in the trial": func(b *box) {
			b.setRules(baselineOnly)
			h := b.newHooked(b.move(b.wrapped(), 0))
			refused(b, invoke(append(b.wrap(1), h.send(0, b.friend))...))
			b.lands(invoke(h.send(0, b.friend)))
		},
	})
}

func TestGuard_Hook_GetsNothingOfTheSandbox(t *testing.T) {
	t.Parallel()
	scenarios(t, baselineOnly, map[string]func(*box){
		"an honest one serves several transfers, beside other calls": func(b *box) {
			h := b.newHooked(b.move(b.Owner.Address, 1))
			b.lands(invoke(h.send(60, b.friend), h.send(40, b.Owner.Address), pay(b.Owner.Address, 1), named("Token", "closeAccount", nil, accounts{"mint": h.mint})))
			require.EqualValues(b.t, 40, b.chain.TokenBalance(b.Owner.Address, h.mint))
			require.Equal(b.t, sol-2, b.chain.Balance(b.vault), "the hook ran twice")
		},
		"it lacks the wallet's signature": func(b *box) {
			trigger := newAddress()
			h := b.newHooked(forwarder.Run{OnlyIf: trigger, Calls: calls{b.transfer(b.stranger, sol)}})
			b.afterTrial(func() error {
				_, err := b.chain.Airdrop(trigger, sol)
				return err
			})
			record := b.outcome(b.submit(invoke(h.send(1, b.friend))))
			require.Equal(b.t, sandbox.StatusFailed, record.Status)
			require.Contains(b.t, must(b.chain.Local().Transaction(solana.MustSignatureFromBase58(record.Signature))).Err, "PrivilegeEscalation")
			require.Equal(b.t, 10*sol-5000, b.chain.Balance(b.Wallet))
		},
	})
}
