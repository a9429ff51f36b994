package sdk

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// startFlakyProxy loses the first answer under each idempotency key, and ends each stream after one event.
func startFlakyProxy(t *testing.T, apiURL string) string {
	target, err := url.Parse(apiURL)
	require.NoError(t, err)
	var answered sync.Map
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(response *http.Response) error {
		if key := response.Request.Header.Get("Idempotency-Key"); key != "" {
			if _, again := answered.LoadOrStore(response.Request.Header.Get("Authorization")+key, true); !again {
				return io.ErrUnexpectedEOF
			}
		}
		if strings.HasSuffix(response.Request.URL.Path, "/stream") {
			stream := response.Body
			defer stream.Close()
			response.Body = io.NopCloser(strings.NewReader(throughFirstEvent(stream)))
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

func throughFirstEvent(stream io.Reader) string {
	var read strings.Builder
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		read.WriteString(lines.Text() + "\n")
		if strings.HasPrefix(lines.Text(), "data:") {
			break
		}
	}
	return read.String() + "\n"
}

func closedURL() string {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return server.URL
}

// realDelivery gives, as JSON, a webhook's secret with the body and headers of one delivery to it.
func realDelivery(t *testing.T) string {
	deliveries := make(chan map[string]any, 8)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		headers := map[string]string{}
		for name := range r.Header {
			headers[name] = r.Header.Get(name)
		}
		deliveries <- map[string]any{"body": string(body), "headers": headers}
	}))
	t.Cleanup(receiver.Close)
	box, ctx := shared(t).NewSandbox(t, teststack.BaselineRules, teststack.SOL), teststack.Context(t)
	webhook, err := box.Owner.CreateWebhook(ctx, sandbox.WebhookSpec{URL: receiver.URL, Events: []string{"action.completed"}})
	require.NoError(t, err)
	box.Land(t, teststack.Withdraw(1))
	select {
	case delivery := <-deliveries:
		delivery["secret"] = webhook.Secret
		text, err := json.Marshal(delivery)
		require.NoError(t, err)
		return string(text)
	case <-ctx.Done():
		t.Fatal("no webhook was delivered")
		return ""
	}
}
