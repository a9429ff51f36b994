package dashboard_test

import (
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var stack = teststack.Shared(teststack.Options{Pump: true})

// visitor is a browser without scripts.
type visitor struct {
	t       *testing.T
	handler http.Handler
	host    string
	peer    string
	header  http.Header
	csrf    string
}

type answer struct {
	*http.Response
	t    *testing.T
	html string
}

func newVisitor(t *testing.T, handler http.Handler) *visitor {
	return &visitor{t: t, handler: handler, host: "localhost:8080", peer: "127.0.0.1:50000", header: http.Header{}}
}

func visitAs(t *testing.T, owner *teststack.Owner) *visitor {
	t.Helper()
	_, err := owner.Session(t.Context())
	require.NoError(t, err)
	v := newVisitor(t, stack(t).Handler)
	v.header.Set("Cookie", "paddock_session="+owner.Token())
	v.csrf = v.get("/log").input("csrf")
	return v
}

func (v *visitor) send(method, path string, form url.Values) answer {
	request := httptest.NewRequestWithContext(v.t.Context(), method, path, strings.NewReader(form.Encode()))
	request.Host, request.RemoteAddr = v.host, v.peer
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	maps.Copy(request.Header, v.header)
	recorder := httptest.NewRecorder()
	v.handler.ServeHTTP(recorder, request)
	return answer{Response: recorder.Result(), t: v.t, html: recorder.Body.String()}
}

func (v *visitor) get(path string) answer { return v.send(http.MethodGet, path, nil) }

// post sends names and values, with the session's token.
func (v *visitor) post(path string, pairs ...string) answer {
	form := url.Values{"csrf": {v.csrf}}
	for i := 0; i < len(pairs); i += 2 {
		form.Add(pairs[i], pairs[i+1])
	}
	return v.send(http.MethodPost, path, form)
}

// is requires the status, and that the page says each text.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	require.Equal(a.t, status, a.StatusCode, a.html)
	for _, text := range texts {
		require.Contains(a.t, html.UnescapeString(a.html), text)
	}
	return a
}

// all gives what the pattern's group matches, each time it does.
func (a answer) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(a.html, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

func (a answer) input(name string) string {
	a.t.Helper()
	values := a.all(`name="` + regexp.QuoteMeta(name) + `" value="([^"]*)"`)
	require.NotEmpty(a.t, values, "no input %s in %s", name, a.html)
	return values[0]
}

// inputs gives the names and values of inputs, for post.
func (a answer) inputs(names ...string) (pairs []string) {
	for _, name := range names {
		pairs = append(pairs, name, a.input(name))
	}
	return pairs
}
