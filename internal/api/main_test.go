package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/api"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedStack = teststack.Shared(teststack.Options{Pump: true, APIs: 2})

const (
	sol      = teststack.SOL
	baseline = teststack.BaselineRules
	// cappedRules differ from the baseline, and have a limit to show.
	cappedRules = `{"version": 3, "programs": [], "transferAllowlist": [], "limits": {"window": {"lamports": "5000000000", "windowSeconds": 3600}}}`
)

type answer struct {
	status int
	header http.Header
	body   []byte
}

// send makes one request as curl would. Headers are names and values in turn.
func send(t *testing.T, method, url, token, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(teststack.Context(t), method, url, strings.NewReader(body))
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{status: response.StatusCode, header: response.Header, body: data}
}

func decoded[T any](t *testing.T, a answer, status int) T {
	t.Helper()
	require.Equal(t, status, a.status, "%s", a.body)
	var value T
	require.NoError(t, json.Unmarshal(a.body, &value), "%s", a.body)
	return value
}

func (a answer) refusal(t *testing.T, status int, code sandbox.Code) sandbox.Refusal {
	t.Helper()
	refusal := decoded[sandbox.Refusal](t, a, status)
	require.Equal(t, code, refusal.Code, refusal.Message)
	assert.Equal(t, "application/json", a.header.Get("Content-Type"))
	assert.NotEmpty(t, refusal.Message)
	assert.NotEmpty(t, refusal.Hint)
	return refusal
}

// refused takes a call's results as they come.
func refused[T any](_ T, err error) *sandbox.Refusal {
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		return refusal
	}
	if err != nil {
		return &sandbox.Refusal{Code: "no refusal, but: " + sandbox.Code(err.Error())}
	}
	return &sandbox.Refusal{Code: "no refusal"}
}

// must takes a call's results as they come, and fails the test that the returned function is given.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func tokenOf(t *testing.T, owner *teststack.Owner) string {
	t.Helper()
	must(owner.Session(t.Context()))(t)
	return owner.Token()
}

func agentAt(t *testing.T, url string, box *teststack.Sandbox) *client.Sandbox {
	t.Helper()
	return must(client.New(url, box.AgentKey, client.WithRetries(0)))(t).Sandbox(box.ID)
}

// startAPI adds an instance with settings of its own. Calling stop does what SIGTERM does first.
func startAPI(t *testing.T, stack *teststack.Stack, config api.Config) (url string, stop func()) {
	t.Helper()
	server := must(api.New(stack.Deps, config))(t)
	listener := httptest.NewServer(server.Handler())
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-stopped)
		listener.Close()
	})
	return listener.URL, stop
}

func database(t *testing.T, stack *teststack.Stack) *pgx.Conn {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), stack.DatabaseURL))(t)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
