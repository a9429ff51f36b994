package hostile_test

import (
	"encoding/json"
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/sandbox"
)

type (
	request   = sandbox.InstructionRequest
	accounts  = map[string]address
	arguments = map[string]any
	list      = []address
	calls     = []solana.Instruction
)

const tokenAccountSize = 165

var tokenPrograms = map[string]address{"Token": baseline.Token, "Token-2022": baseline.Token2022}

var wrappedMints = map[address]address{baseline.Token: baseline.WrappedSOL, baseline.Token2022: baseline.WrappedSOL2022}

func invoke(instructions ...request) string { return invokeWith(sandbox.Args{}, instructions...) }

func invokeWith(args sandbox.Args, instructions ...request) string {
	args.Instructions = instructions
	text, err := json.Marshal(sandbox.Action{Action: sandbox.ActionInvoke, Args: args})
	if err != nil {
		panic(err)
	}
	return string(text)
}

func named(program any, instruction string, args arguments, given accounts) request {
	r := request{Program: fmt.Sprint(program), Instruction: instruction, Args: map[string]json.RawMessage{}, Accounts: map[string]string{}}
	for name, value := range args {
		r.Args[name] = fmt.Appendf(nil, `"%v"`, value)
	}
	for name, account := range given {
		r.Accounts[name] = account.String()
	}
	return r
}

func pay(to address, lamports uint64) request {
	return named("System", "transfer", arguments{"lamports": lamports}, accounts{"to": to})
}

func buy(mint address, tokens, maxCost uint64) request {
	return named("Pump.fun", "buy", arguments{"amount": tokens, "maxSolCost": maxCost}, accounts{"mint": mint})
}

func sell(mint address, tokens uint64) request {
	return named("Pump.fun", "sell", arguments{"amount": tokens, "minSolOutput": 0}, accounts{"mint": mint})
}

// wrap opens the wallet's wrapped SOL account and fills it.
func (b *box) wrap(lamports uint64) []request {
	wrapped := b.wrapped()
	return []request{
		named("ATA", "createIdempotent", nil, accounts{"mint": baseline.WrappedSOL}),
		pay(wrapped, lamports), named("Token", "syncNative", nil, accounts{"account": wrapped}),
	}
}

func (b *box) wrapped() address { return associated(b.Wallet, baseline.WrappedSOL, baseline.Token) }

// forward has the enabled program make calls.
func (b *box) forward(inner ...solana.Instruction) string { return b.run(forwarder.Run{Calls: inner}) }

func (b *box) run(run forwarder.Run) string { return invoke(b.runRequest(run)) }

func (b *box) runRequest(run forwarder.Run) request {
	run.User = b.Wallet
	if run.Vault.IsZero() {
		run.Vault = b.vault
	}
	return run.Request()
}

func system(name string, named list, args ...any) solana.Instruction {
	return forwarder.Baseline(baseline.System, name, named, args...)
}

func (b *box) transfer(to address, lamports uint64) solana.Instruction {
	return system("transfer", list{b.Wallet, to}, lamports)
}

func associated(owner, mint, program address) address {
	account, _, _ := solana.FindProgramAddress([][]byte{owner[:], program[:], mint[:]}, baseline.AssociatedToken)
	return account
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *box) newMint(program address) address {
	return must(b.chain.CreateMint(localnet.MintOptions{Token2022: program == baseline.Token2022}))
}

func (b *box) newCoin() address { return must(b.chain.CreateCoin(localnet.CoinOptions{})) }

func (b *box) fund(account address, lamports uint64) { must(b.chain.Airdrop(account, lamports)) }

// newWrapped puts a wrapped SOL account on the chain, at an address that is not the associated one.
func (b *box) newWrapped(program, owner address, lamports uint64) address {
	key := solana.NewWallet().PrivateKey
	account := key.PublicKey()
	must(b.chain.Send(calls{
		system("createAccount", list{b.chain.Faucet(), account}, b.chain.Rent(tokenAccountSize)+lamports, tokenAccountSize, program),
		forwarder.Baseline(program, "initializeAccount3", list{account, wrappedMints[program]}, owner),
	}, b.chain.FaucetKey(), key))
	return account
}

// emptyAccount has someone else pay for a holder's associated token account.
func (b *box) emptyAccount(mint, holder address) address {
	program := b.chain.Account(mint).Owner
	account := associated(holder, mint, program)
	must(b.chain.Send(calls{
		forwarder.Baseline(baseline.AssociatedToken, "createIdempotent", list{b.chain.Faucet(), account, holder, mint, baseline.System, program}),
	}))
	return account
}
