package routeapi_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/priority"
	"paddock/internal/base/routeapi"
	"paddock/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func serve(t *testing.T, handler http.HandlerFunc) (address string, requests *atomic.Int64) {
	t.Helper()
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestClient_Build_SendsTheKeyAndKeepsTheURLsOwnQuery(t *testing.T) {
	t.Parallel()
	address, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/swap/v2/build?token=t&amount=5", r.RequestURI)
		assert.Equal(t, "secret", r.Header.Get("x-api-key"))
		_, _ = w.Write([]byte("route"))
	})
	body, err := routeapi.New(address+"/swap/v2/?token=t", "secret", 0, nil).Build(t.Context(), url.Values{"amount": {"5"}})
	require.NoError(t, err)
	require.Equal(t, "route", string(body))
}

func TestClient_Build_FailuresNameTheCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{400, `{"error": "No routes found"}`, `no route: "No routes found"`},
		{400, `{"error": "the key secret is odd"}`, "bad request"},
		{401, "secret", "refuses the operator's key"},
		{429, "", "rate is used up"},
		{503, "secret", "status 503"},
		{307, "", "status 307"},
		{200, strings.Repeat("x", 1<<20+1), "too long"},
	} {
		address, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		})
		client := routeapi.New(address, "secret", 0, nil)
		for range 2 {
			_, err := client.Build(t.Context(), nil)
			require.ErrorContains(t, err, c.want)
			require.NotContains(t, err.Error(), "secret")
			require.NotContains(t, err.Error(), "127.0.0.1")
		}
		// A pair with no route says nothing of the next request. After any other failure the API gets a rest.
		require.EqualValues(t, map[bool]int{true: 2, false: 1}[c.status == 400], requests.Load(), c.want)
	}
}

func TestClient_Build_OtherWorkLeavesTurnsForExits(t *testing.T) {
	t.Parallel()
	address, _ := serve(t, func(http.ResponseWriter, *http.Request) {})
	// At this rate the next turn comes within a request's patience, but not the next of a share of it.
	client := routeapi.New(address, "", 0.45, nil)
	ask := func(tier priority.Tier) error {
		_, err := client.Build(priority.WithTier(t.Context(), tier), nil)
		return err
	}
	require.NoError(t, ask(priority.Background))
	require.ErrorContains(t, ask(priority.Background), "used up")
	require.NoError(t, ask(priority.Exit))
}

func TestClient_Build_ProcessesShareOneRate(t *testing.T) {
	t.Parallel()
	server := testenv.RedisServer(t)
	options, err := redis.ParseURL(server.URL())
	require.NoError(t, err)
	shared := redis.NewClient(options)
	t.Cleanup(func() { _ = shared.Close() })
	require.NoError(t, shared.Ping(t.Context()).Err())
	address, requests := serve(t, func(http.ResponseWriter, *http.Request) {})
	const oneInAnHour = 1.0 / 3600
	first, second := routeapi.New(address, "", oneInAnHour, shared), routeapi.New(address, "", oneInAnHour, shared)

	ctx := priority.WithTier(t.Context(), priority.Exit)
	_, err = first.Build(ctx, nil)
	require.NoError(t, err)
	_, err = second.Build(ctx, nil)
	require.ErrorContains(t, err, "used up")
	require.EqualValues(t, 1, requests.Load())

	server.Kill()
	_, err = second.Build(ctx, nil)
	require.NoError(t, err, "without Redis, a process holds the rate alone")
	_, err = second.Build(ctx, nil)
	require.ErrorContains(t, err, "used up")
}
