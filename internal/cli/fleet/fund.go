package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"

	"paddock/chain/rpc"
	"paddock/internal/absence"
	"paddock/sandbox"
)

const (
	// transfersPerTransaction is as many as fit beside the memo and the compute budget.
	transfersPerTransaction = 19
	confirmInterval         = 200 * time.Millisecond
	resendEvery             = 10
	// confirmPatience is well past the life of a blockhash. It runs out only if the node stops answering, or hides transactions.
	confirmPatience = 3 * time.Minute
)

// ErrFundingUnknown is a transfer that was sent and whose outcome could not be read.
var ErrFundingUnknown = errors.New("the transfer may have landed, or may yet; look up its signature before sending more")

// Funding is a transfer from the owner to one sandbox.
type Funding struct {
	Sandbox  sandbox.Summary
	Lamports sandbox.Amount
	// Signature is set once the transfer has been handed to a node.
	Signature string
	Err       error
	wallet    solana.PublicKey
}

// Funder sends the owner's SOL through the owner's own node. Paddock's services take no part.
type Funder struct {
	Node *rpc.Client
	Key  solana.PrivateKey
	// MinUnitPrice is the least that a transfer offers, in micro-lamports a compute unit. Nil is the chain's default.
	MinUnitPrice *uint64
}

// Plan works out each sandbox's transfer: the amount, or with toBalance what it lacks of the amount. It returns their sum too.
func (f Funder) Plan(ctx context.Context, boxes []sandbox.Summary, amount sandbox.Amount, toBalance bool) ([]*Funding, sandbox.Amount, error) {
	fundings := make([]*Funding, len(boxes))
	addresses := []solana.PublicKey{f.Key.PublicKey()}
	for i, box := range boxes {
		fundings[i] = &Funding{Sandbox: box}
		var err error
		if fundings[i].wallet, err = solana.PublicKeyFromBase58(box.WalletAddress); err != nil {
			fundings[i].Err = ErrNoWallet
		}
		addresses = append(addresses, fundings[i].wallet)
	}
	accounts, _, err := f.Node.Accounts(ctx, 0, addresses...)
	if err != nil {
		return nil, 0, fmt.Errorf("read the balances: %w", err)
	}
	rent, err := f.Node.RentMinimum(ctx, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("read the least balance that an account may have: %w", err)
	}
	balances := make([]sandbox.Amount, len(accounts))
	for i, account := range accounts {
		if account != nil {
			balances[i] = sandbox.Amount(account.Lamports)
		}
	}
	var total sandbox.Amount
	for i, funding := range fundings {
		balance, lamports := balances[i+1], amount
		if toBalance {
			lamports = amount.Minus(balance)
		}
		if funding.Err == nil && lamports > 0 && balance.Plus(lamports) < sandbox.Amount(rent) {
			funding.Err = fmt.Errorf("a wallet must hold at least %d lamports, for rent", rent)
		}
		if funding.Err == nil {
			funding.Lamports, total = lamports, total.Plus(lamports)
		}
	}
	if total > 0 && total >= balances[0] {
		return nil, 0, fmt.Errorf("nothing was sent: the owner's wallet %s holds %d lamports, and this needs %d and network fees", f.Key.PublicKey(), balances[0], total)
	}
	return fundings, total, nil
}

// Send makes the planned transfers, and sets each one's Signature or Err.
func (f Funder) Send(ctx context.Context, fundings []*Funding, progress Progress) {
	due := slices.DeleteFunc(slices.Clone(fundings), func(funding *Funding) bool { return funding.Lamports == 0 })
	batches := slices.Collect(slices.Chunk(due, transfersPerTransaction))
	price, prover := f.price(ctx), absence.NewProver()
	for i, err := range Each(ctx, "Funding transactions", len(batches), Parallelism, progress, func(ctx context.Context, i int) error {
		return f.send(ctx, prover, batches[i], price)
	}) {
		for _, funding := range batches[i] {
			funding.Err = err
		}
	}
}

func (f Funder) send(ctx context.Context, prover *absence.Prover, batch []*Funding, price uint64) error {
	blockhash, err := f.Node.LatestBlockhash(ctx)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	var instructions []solana.Instruction
	for _, funding := range batch {
		instructions = append(instructions, system.NewTransferInstruction(uint64(funding.Lamports), f.Key.PublicKey(), funding.wallet).Build())
	}
	unsigned, err := f.compile(ctx, instructions, blockhash.Hash, price)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	before, err := absence.FinalizedBalances(ctx, f.Node, 0, f.Key.PublicKey())
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	signature, err := f.Key.Sign(unsigned.Message)
	if err != nil {
		return err
	}
	for _, funding := range batch {
		funding.Signature = signature.String()
	}
	return f.land(ctx, prover, unsigned.Wire(signature), absence.Signed{
		Signature: signature, SigningSlot: min(blockhash.Slot, before[0].Slot), LastValidHeight: blockhash.LastValidBlockHeight, Start: before[0],
	})
}

// land sends the one signed transaction until it lands or is proven unable to.
func (f Funder) land(ctx context.Context, prover *absence.Prover, wire []byte, signed absence.Signed) error {
	ctx, cancel := context.WithTimeout(ctx, confirmPatience)
	defer cancel()
	var expiredAt rpc.Epoch
	for try := 0; ; try++ {
		if try%resendEvery == 0 {
			_ = f.Node.Send(ctx, wire) // Only the status says whether it arrived.
			if epoch, err := f.Node.Epoch(ctx, rpc.Finalized); err == nil && epoch.BlockHeight > signed.LastValidHeight && expiredAt.Slot == 0 {
				expiredAt = epoch
			}
		}
		select {
		case <-time.After(confirmInterval):
		case <-ctx.Done():
			return ErrFundingUnknown
		}
		statuses, slot, err := f.Node.Statuses(ctx, []solana.Signature{signed.Signature}, expiredAt.Slot > 0)
		switch {
		case err != nil:
		case statuses[0] == nil && expiredAt.Slot > 0 && slot >= expiredAt.Slot && try%resendEvery == 0:
			// A node also answers null when its storage fails, so the owner's balance has to agree.
			verdicts, read := prover.Prove(ctx, f.Node, expiredAt, f.Key.PublicKey(), []absence.Signed{signed})
			if verdicts[0] == nil {
				return errors.New("the transfer expired without landing; it is safe to send again")
			}
			signed.Seen = append(signed.Seen, read)
		case statuses[0] == nil || (statuses[0].Commitment != rpc.Confirmed && statuses[0].Commitment != rpc.Finalized):
		case statuses[0].Err != nil:
			return fmt.Errorf("the transfer failed on chain with %s", statuses[0].Err)
		default:
			return nil
		}
	}
}
