package guard

import (
	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

// tally sums amounts by address. Its few entries keep their order, so that refusals do not vary between runs.
type tally []tallyEntry

type tallyEntry struct {
	key    solana.PublicKey
	amount sandbox.Amount
}

func (t *tally) add(key solana.PublicKey, amount sandbox.Amount) {
	if amount == 0 {
		return
	}
	for i := range *t {
		if entry := &(*t)[i]; entry.key == key {
			entry.amount = entry.amount.Plus(amount)
			return
		}
	}
	*t = append(*t, tallyEntry{key, amount})
}

func (t *tally) of(key solana.PublicKey) sandbox.Amount {
	for _, entry := range *t {
		if entry.key == key {
			return entry.amount
		}
	}
	return 0
}

func (t *tally) total() (sum sandbox.Amount) {
	for _, entry := range *t {
		sum = sum.Plus(entry.amount)
	}
	return sum
}

// add adds to a map's entry, making the map if need be. It stores no zero.
func add[M ~map[K]sandbox.Amount, K comparable](sums M, key K, amount sandbox.Amount) M {
	if amount == 0 {
		return sums
	}
	if sums == nil {
		sums = M{}
	}
	sums[key] = sums[key].Plus(amount)
	return sums
}
