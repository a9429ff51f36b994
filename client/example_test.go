package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/gagliardetto/solana-go"

	"paddock/client"
	"paddock/sandbox"
)

// The examples run against `a4 dev`, in a shell that has sourced its env file.

func Example() {
	agent, err := client.New(os.Getenv("A4_API_URL"), os.Getenv("A4_API_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	withdrawal := sandbox.Action{Action: sandbox.ActionWithdraw, Args: sandbox.Args{Lamports: &sandbox.Quantity{Amount: 1_000_000}}}

	// However often this program runs, the action under this key runs once.
	record, err := agent.Sandbox("demo").Act(context.Background(), withdrawal, client.ActOptions{IdempotencyKey: "payout-2026-11"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(record.Action, record.Status)
}

func ExampleSandbox_PreviewJSON() {
	agent, err := client.New(os.Getenv("A4_API_URL"), os.Getenv("A4_API_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	transfer := fmt.Appendf(nil, `{"action": "invoke", "args": {"instructions": [
		{"program": "System", "instruction": "transfer", "args": {"lamports": "5000000"}, "accounts": {"to": %q}}]}}`,
		solana.NewWallet().PublicKey())

	_, err = agent.Sandbox("demo").PreviewJSON(context.Background(), transfer)
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		fmt.Println("refused by", refusal.Rule)
	}
}

func ExampleSandbox_History() {
	agent, err := client.New(os.Getenv("A4_API_URL"), os.Getenv("A4_API_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	query := sandbox.HistoryQuery{Status: sandbox.StatusLanded, Since: "24h"}
	for record, err := range agent.Sandbox("demo").History(context.Background(), query) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.IdempotencyKey, record.Status)
	}
}

func ExampleOwner() {
	ctx := context.Background()
	key, err := solana.PrivateKeyFromSolanaKeygenFile(os.Getenv("A4_OWNER_KEYPAIR"))
	if err != nil {
		log.Fatal(err)
	}
	owner, err := client.NewOwner(os.Getenv("A4_API_URL"), key)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := owner.EnsureSandboxes(ctx, []sandbox.Spec{{Name: "trader"}}); err != nil {
		log.Fatal(err)
	}
	box := owner.Sandbox("trader")
	if _, err := box.WaitProvisioned(ctx); err != nil {
		log.Fatal(err)
	}
	signed, err := box.SetRules(ctx, []byte(`{"version": 3, "programs": [{"name": "Pump.fun"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("revision", signed.Revision)
}
