package rpc_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"paddock/chain/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestClient_Slots_ReplacesASubscriptionThatStaysSilent(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	socket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, err = conn.Read(r.Context())
		if err == nil && connections.Add(1) > 1 {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(`{"params":{"result":{"slot":42}}}`))
		}
		_, _, _ = conn.Read(r.Context())
	}))
	t.Cleanup(socket.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	client := clientOf(t, rpc.Config{WSURL: "ws" + socket.URL[len("http"):], StallTimeout: 300 * time.Millisecond}, newFake(t, status(502, "")))
	assert.EqualValues(t, 42, <-client.Slots(ctx))
}
