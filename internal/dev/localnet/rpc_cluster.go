package localnet

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/bits"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/render"
	"paddock/internal/dev/localnet/internal/wire"
)

const (
	// validatorVersion is the release whose RPC shapes the chain follows.
	validatorVersion = "4.5.0"
	// healthyLag is how far behind a validator may be and still call itself healthy.
	healthyLag = 128
)

func (r *request) getLatestBlockhash() error {
	r.blockhash(r.value()).S("}")
	return nil
}

func (r *request) blockhash(out *render.JSON) *render.JSON {
	return out.S(`{"blockhash":`).Key(r.at.Hash).S(`,"lastValidBlockHeight":`).U(r.at.Height + maxBlockhashAge).S("}")
}

func (r *request) knowsBlockhash(hash solana.Hash, maxAge uint64) bool {
	origin, ok := r.chain.ledger.ByHash(hash)
	return ok && origin.Slot <= r.at.Slot && r.at.Height-origin.Height <= maxAge
}

func (r *request) isBlockhashValid() error {
	var hash solana.Hash
	if err := r.param(0, &hash); err != nil {
		return err
	}
	r.value().Bool(r.knowsBlockhash(hash, maxBlockhashAge)).S("}")
	return nil
}

func (r *request) getEpochInfo() error {
	r.out.S(`{"absoluteSlot":`).U(r.at.Slot).S(`,"blockHeight":`).U(r.at.Height).S(`,"epoch":`).U(r.at.Slot / slotsPerEpoch)
	r.out.S(`,"slotIndex":`).U(r.at.Slot % slotsPerEpoch).S(`,"slotsInEpoch":`).U(slotsPerEpoch)
	r.out.S(`,"transactionCount":`).I(r.at.TransactionCount()).S("}")
	return nil
}

func (r *request) getSlot() error {
	r.out.U(r.at.Slot)
	return nil
}

func (r *request) getBlockHeight() error {
	r.out.U(r.at.Height)
	return nil
}

func (r *request) firstSlot() uint64 { return max(r.faults.PrunedBefore, genesisSlot) }

func (r *request) getFirstAvailableBlock() error {
	r.out.U(r.firstSlot())
	return nil
}

func (r *request) getBlockTime() error {
	var slot uint64
	if err := r.param(0, &slot); err != nil {
		return err
	}
	if slot < r.firstSlot() {
		return failure(codeCleanedUp, "Block %d cleaned up, does not exist on node. First available block: %d", slot, r.firstSlot())
	}
	if slot > r.newest.Slot {
		return failure(codeBlockNotAvailable, "Block not available for slot %d", slot)
	}
	block := r.chain.ledger.Blocks()[r.chain.ledger.CountUpTo(slot)-1]
	if block.Slot != slot {
		return failure(codeSlotSkipped, "Slot %d was skipped, or missing due to ledger jump to recent snapshot", slot)
	}
	r.out.U(uint64(block.Time))
	return nil
}

func (r *request) getGenesisHash() error {
	r.out.Key(r.chain.ledger.Blocks()[0].Hash)
	return nil
}

func (r *request) getMinimumBalanceForRentExemption() error {
	const maxAccountSize = 10 << 20
	var size uint64
	if err := r.param(0, &size); err != nil {
		return err
	}
	if size > maxAccountSize {
		return failure(codeInvalidRequest, "Invalid request")
	}
	r.out.U(rentFor(r.account(solana.SysVarRentPubkey), size))
	return nil
}

func (r *request) getRecentPrioritizationFees() error {
	const maxAddresses, maxBlocks = 128, 150
	if len(r.params) > 0 && string(r.params[0]) != "null" {
		if _, err := listParam[solana.PublicKey](r, maxAddresses); err != nil {
			return err
		}
	}
	end, fees := r.chain.ledger.CountUpTo(r.newest.Slot), r.faults.PriorityFees
	if len(fees) == 0 {
		fees = []uint64{0}
	}
	render.List(r.out, r.chain.ledger.Blocks()[max(end-maxBlocks, 0):end], func(i int, block ledger.Block) {
		r.out.S(`{"slot":`).U(block.Slot).S(`,"prioritizationFee":`).U(fees[i%len(fees)]).S("}")
	})
	return nil
}

func listParam[T any](r *request, limit int) ([]T, error) {
	var items []T
	if err := r.param(0, &items); err != nil {
		return nil, err
	}
	if len(items) > limit {
		return nil, invalid("Too many inputs provided; max %d", limit)
	}
	return items, nil
}

func (r *request) getFeeForMessage() error {
	var encoded string
	if err := r.param(0, &encoded); err != nil {
		return err
	}
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return invalid("invalid base64 encoding: %v", err)
	}
	tx, err := wire.ParseMessage(message)
	if err != nil {
		return invalid("%v", err)
	}
	if r.knowsBlockhash(tx.Blockhash, maxBlockhashAge) {
		const lamportsPerSignature = 5000
		base := lamportsPerSignature * uint64(tx.Signers)
		r.value().U(base + min(r.priorityFee(tx), math.MaxUint64-base)).S("}")
	} else {
		r.value().S("null}")
	}
	return nil
}

func (r *request) priorityFee(tx *wire.Transaction) uint64 {
	const (
		setUnitLimit, setUnitPrice           = 2, 3
		builtinUnits, programUnits, maxUnits = 3000, 200_000, 1_400_000
		micro                                = 1_000_000
	)
	if tx.Config.PriorityFee != nil {
		return *tx.Config.PriorityFee
	}
	var price, units uint64
	var requested *uint64
	for _, in := range tx.Instructions {
		if program := r.account(tx.Keys[in.Program]); program != nil && program.Owner == nativeLoader {
			units += builtinUnits
		} else {
			units += programUnits
		}
		if data := wire.NewReader(in.Data); tx.Version < 1 && tx.Keys[in.Program] == solana.ComputeBudget {
			switch data.U8() {
			case setUnitLimit:
				requested = new(uint64(data.U32()))
			case setUnitPrice:
				price = data.U64()
			}
		}
	}
	if requested != nil {
		units = *requested
	}
	high, low := bits.Mul64(price, min(units, maxUnits))
	if high >= micro-1 {
		return math.MaxUint64
	}
	fee, rest := bits.Div64(high, low, micro)
	return fee + min(rest, 1)
}

func (r *request) checkHealth() error {
	if lag := r.faults.Lag; lag > healthyLag {
		return &rpcError{codeUnhealthy, fmt.Sprintf("Node is behind by %d slots", lag), fmt.Sprintf(`{"numSlotsBehind":%d}`, lag)}
	}
	return nil
}

func (r *request) getHealth() error {
	r.chain.turn.RLock()
	defer r.chain.turn.RUnlock()
	if err := r.chain.broken; err != nil {
		return failure(codeUnhealthy, "Node is unhealthy: %v", err)
	}
	r.out.S(`"ok"`)
	return r.checkHealth()
}

func (r *request) getVersion() error {
	r.out.S(`{"solana-core":"` + validatorVersion + `","feature-set":0}`)
	return nil
}

// getSlotLeader names the faucet: like a real leader, it is a funded wallet.
func (r *request) getSlotLeader() error {
	r.out.Key(r.chain.Faucet())
	return nil
}
