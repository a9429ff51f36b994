package localnet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/wire"
)

// What a validator's cost model counts, in compute units, beside the compute limit.
const (
	costPerSignature = 720
	costPerWriteLock = 300
	dataBytesPerCost = 4
	costPerPage      = 8
	pageBytes        = 32 << 10

	defaultUnitsPerCall = 200_000
	defaultLoadedBytes  = 64 << 20
	// The leader keeps half of the base fee.
	rewardPerSignature = 2500
	microPerLamport    = 1_000_000
)

// Market describes congestion: a saturated leader that drops every packet whose priority is at or below its floor.
type Market struct {
	// Floor is a priority: the leader's fee in micro-lamports, over the cost that a transaction requests.
	// Each slot's floor is drawn from within a quarter of it.
	Floor uint64
	// Seed decides each slot's floor and lowest price.
	Seed uint64
	// Estimator makes the node answer getPriorityFeeEstimate, as some providers do.
	Estimator bool
}

// Congest puts an endpoint's transactions through the market, until calm is called. Airdrops and set-up are spared.
func (e *Endpoint) Congest(m Market) (calm func()) {
	return e.Before("", func(call *Call) *Reply {
		switch call.Method {
		case "sendTransaction":
			if tx := call.transaction(); tx != nil && bidOf(tx).priority() <= float64(m.floorAt(e.chain.Slot())) {
				return Accept(Drop)
			}
		case "getRecentPrioritizationFees":
			return m.recentMinimums(e.chain.Slot())
		case "getPriorityFeeEstimate":
			if m.Estimator {
				// A price is paid on the compute limit alone, so it must be above the floor to beat it.
				return Result(fmt.Sprintf(`{"priorityFeeEstimate":%d.0}`, m.Floor*3/2))
			}
		}
		return nil
	})
}

func (m Market) floorAt(slot uint64) uint64 {
	return m.Floor - m.Floor/4 + rand.New(rand.NewPCG(m.Seed, slot)).Uint64N(m.Floor/2+1)
}

// recentMinimums is zero for nine blocks in ten, since one transaction that came by a private way is enough for that.
func (m Market) recentMinimums(newest uint64) *Reply {
	type minimum struct {
		Slot uint64 `json:"slot"`
		Fee  uint64 `json:"prioritizationFee"`
	}
	minimums := make([]minimum, maxBlockhashAge)
	for i := range minimums {
		slot := newest - uint64(len(minimums)-1-i)
		if minimums[i].Slot = slot; rand.New(rand.NewPCG(slot, m.Seed)).IntN(10) == 0 {
			minimums[i].Fee = m.floorAt(slot)
		}
	}
	text, _ := json.Marshal(minimums) // Numbers always encode.
	return Result(string(text))
}

// bid is what a transaction offers a leader, in lamports, and the cost that it asks room for.
type bid struct{ priorityFee, baseReward, cost float64 }

func (b bid) priority() float64 {
	return (b.priorityFee + b.baseReward) * microPerLamport / (b.cost + 1)
}

func bidOf(tx *wire.Transaction) bid {
	const setLimit, setPrice, setDataLimit = 2, 3, 4
	units, loaded, price := uint32(defaultUnitsPerCall*len(tx.Instructions)), uint32(defaultLoadedBytes), uint64(0)
	for _, in := range tx.Instructions {
		switch {
		case tx.Keys[in.Program] != solana.ComputeBudget || len(in.Data) < 5:
		case in.Data[0] == setLimit:
			units = binary.LittleEndian.Uint32(in.Data[1:])
		case in.Data[0] == setDataLimit:
			loaded = binary.LittleEndian.Uint32(in.Data[1:])
		case in.Data[0] == setPrice && len(in.Data) >= 9:
			price = binary.LittleEndian.Uint64(in.Data[1:])
		}
	}
	fee := float64(price) * float64(units) / microPerLamport
	if tx.Version == 1 {
		fee, units, loaded = float64(orZero(tx.Config.PriorityFee)), orZero(tx.Config.ComputeUnitLimit), orZero(tx.Config.LoadedAccountsDataSizeLimit)
	}
	cost := costOf(tx, int(units), int(loaded))
	return bid{priorityFee: fee, baseReward: float64(rewardPerSignature * tx.Signers), cost: float64(cost)}
}

// costOf is the room that a transaction takes in a block, given the compute units and the data that it asks for or used.
func costOf(tx *wire.Transaction, units, loadedBytes int) int {
	dataBytes := 0
	for _, in := range tx.Instructions {
		dataBytes += len(in.Data)
	}
	pages := (loadedBytes + pageBytes - 1) / pageBytes
	return units + costPerSignature*tx.Signers + costPerWriteLock*len(tx.WritableKeys()) + dataBytes/dataBytesPerCost + costPerPage*pages
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
