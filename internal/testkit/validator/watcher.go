package validator

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/testkit/testenv"
)

// A watcher stands between the services and the validator. It sees what they send, and can lose it as a network would.
type watcher struct {
	server *httptest.Server
	onSend atomic.Pointer[func(wire []byte)]
	// losing has a key for each wallet whose transactions are lost.
	losing sync.Map
}

func startWatcher() *watcher {
	w := &watcher{}
	target, _ := url.Parse(URL) // a constant
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	w.server = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a request that was cut short is the validator's to refuse
		if w.loses(body) {
			http.Error(reply, "lost on the way", http.StatusBadGateway)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(reply, request)
	}))
	testenv.AtExit(w.server.Close)
	return w
}

// WatchedURL is the validator's RPC, by way of the watcher.
func (w *watcher) WatchedURL() string { return w.server.URL }

// OnSend has each transaction that is sent to WatchedURL shown to see first.
func (w *watcher) OnSend(see func(wire []byte)) { w.onSend.Store(&see) }

// LoseSends keeps from the validator each request that sends a transaction of this wallet.
func (w *watcher) LoseSends(wallet solana.PublicKey) (stop func()) {
	w.losing.Store(wallet, nil)
	return func() { w.losing.Delete(wallet) }
}

func (w *watcher) loses(body []byte) (lost bool) {
	for _, wire := range transactionsIn(body) {
		if see := w.onSend.Load(); see != nil {
			(*see)(wire)
		}
		for wallet := range w.losing.Range {
			address, _ := wallet.(solana.PublicKey)
			lost = lost || bytes.Contains(wire, address[:])
		}
	}
	return lost
}

// transactionsIn gives the transactions that a request, or a batch of them, sends.
func transactionsIn(body []byte) (transactions [][]byte) {
	if !bytes.HasPrefix(body, []byte("[")) {
		body = []byte("[" + string(body) + "]")
	}
	var calls []struct {
		Method string
		Params []any
	}
	_ = json.Unmarshal(body, &calls) // what is not JSON sends nothing
	for _, call := range calls {
		if call.Method == "sendTransaction" {
			text, _ := call.Params[0].(string)
			wire, _ := base64.StdEncoding.DecodeString(text)
			transactions = append(transactions, wire)
		}
	}
	return transactions
}
