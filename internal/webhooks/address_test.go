package webhooks

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The check is called with text alone: none of these addresses is dialled.
func TestRefusePrivate_PassesOnlyThePublicInternet(t *testing.T) {
	t.Parallel()
	for _, host := range []string{
		"127.0.0.1", "127.255.0.1", "0.0.0.0", "0.1.2.3", "10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1", "169.254.0.1", "100.64.0.1",
		"192.0.0.8", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255",
		"[::]", "[::1]", "[::10.0.0.1]", "[::ffff:10.0.0.1]", "[::ffff:169.254.0.1]", "[fe80::1%eth0]", "[fc00::1]", "[fd00::1]", "[fec0::1]", "[ff02::1]",
		"[64:ff9b::a00:1]", "[64:ff9b:1::1]", "[2002:a00:1::1]", "[2001::1]",
	} {
		require.ErrorIs(t, refusePrivate("tcp", host+":443", nil), ErrPrivateAddress, host)
		url := "https://" + strings.Replace(host, "%", "%25", 1) + "/hook"
		require.ErrorIs(t, CheckURL(url, false), ErrPrivateAddress, host)
		require.NoError(t, CheckURL(url, true), host)
	}
	for _, host := range []string{"1.2.3.4", "172.32.0.1", "100.128.0.1", "[2600::1]", "[::ffff:1.2.3.4]", "[64:ff9b::102:304]"} {
		assert.NoError(t, refusePrivate("tcp", host+":443", nil), host)
	}
}

func TestCheckURL_RefusesWhatCanNeverBeDelivered(t *testing.T) {
	t.Parallel()
	for _, url := range []string{
		"", "example.com", "file:///etc/hosts", "https://", "https://user:secret@example.com", "https://LocalHost./", "http://app.localhost",
		"https://example.com/\x00", "https://example.com/" + strings.Repeat("a", 2048),
	} {
		assert.Error(t, CheckURL(url, false), "%.40q", url)
	}
	assert.NoError(t, CheckURL("HTTPS://example.com:8443/hook?token=a", false))
}

// The only address named is that of the test's own server, and the check stops the connection before it is made.
func TestHTTPClient_ChecksTheAddressThatANameResolvesTo(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }))
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)+"/secret", nil)
	require.NoError(t, err)
	_, err = newHTTPClient(false).Do(request)
	require.ErrorIs(t, err, ErrPrivateAddress)
	assert.Equal(t, ErrPrivateAddress.Error(), describeFailure(err))
}
