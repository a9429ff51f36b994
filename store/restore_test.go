package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestStore_Recover_CountsEachTransactionOnceAsOfItsBlock(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	id := p.queue()
	found := func(signature string, age time.Duration) Recovered {
		return Recovered{Landing: p.landing(id, 5, 60), Owner: "owner", Signature: signature, Action: "invoke", BlockTime: time.Now().Add(-age)}
	}
	ranThrice := []Recovered{found("first", 48*time.Hour), found("second", time.Hour), found("third", 0)}
	for _, want := range []int{3, 0} {
		recovered, err := p.Recover(t.Context(), ranThrice)
		require.NoError(t, err)
		require.Equal(t, want, recovered)
		p.requireOutflow(120, 0)
	}
}
