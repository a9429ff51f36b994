package keys

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"
)

const (
	wrappedPrefix = "vault:"
	vaultTimeout  = 15 * time.Second
)

// Vault names a key of Vault's transit engine.
type Vault struct {
	// Address is the server's URL.
	Address string
	// Key is the transit key's name, after its mount if that is not "transit": "paddock" or "kms/paddock".
	Key string
	// Token, or the one in TokenFile, is allowed to decrypt with the key. An agent's proxy needs neither.
	Token, TokenFile string
	Namespace        string
	// CAFile holds the certificates that sign the server's, if the system does not trust it.
	CAFile string
}

// VaultError is a failure to use Vault.
type VaultError struct{ cause error }

func (e *VaultError) Error() string { return e.cause.Error() }
func (e *VaultError) Unwrap() error { return e.cause }

type transitReply struct {
	Data struct {
		Plaintext  []byte `json:"plaintext"`
		Ciphertext string `json:"ciphertext"`
	} `json:"data"`
	Errors []string `json:"errors"`
}

func (v Vault) unwrap(ctx context.Context, wrapped string) ([]byte, error) {
	reply, err := v.transit(ctx, "decrypt", map[string]any{"ciphertext": wrapped})
	if err != nil {
		return nil, &VaultError{err}
	}
	return reply.Data.Plaintext, nil
}

func (v Vault) generate(ctx context.Context) (string, error) {
	reply, err := v.transit(ctx, "datakey/wrapped", map[string]any{"bits": 8 * masterKeySize})
	if err == nil && !strings.HasPrefix(reply.Data.Ciphertext, wrappedPrefix) {
		err = errors.New("the answer from Vault holds no wrapped key")
	}
	if err != nil {
		return "", &VaultError{err}
	}
	return reply.Data.Ciphertext, nil
}

func (v Vault) transit(ctx context.Context, operation string, arguments map[string]any) (transitReply, error) {
	var reply transitReply
	request, err := v.newRequest(ctx, operation, arguments)
	if err != nil {
		return reply, err
	}
	client, err := v.newClient()
	if err != nil {
		return reply, err
	}
	response, err := client.Do(request)
	if err != nil {
		return reply, fmt.Errorf("reach Vault: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	err = json.NewDecoder(io.LimitReader(response.Body, maxFileSize)).Decode(&reply)
	if response.StatusCode != http.StatusOK {
		reasons := strings.Join(strings.Fields(strings.Join(reply.Errors, "; ")), " ")
		return reply, fmt.Errorf("%s got HTTP %d from Vault: %.200q", request.URL.Path, response.StatusCode, reasons)
	}
	if err != nil {
		return reply, errors.New("the answer is not Vault's JSON")
	}
	return reply, nil
}

func (v Vault) newRequest(ctx context.Context, operation string, arguments map[string]any) (*http.Request, error) {
	if v.Address == "" || v.Key == "" {
		return nil, errors.New("a wrapped key needs Vault's address and the name of a transit key")
	}
	server, err := url.Parse(v.Address)
	if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
		return nil, errors.New("the address of Vault is not of the form https://host:port")
	}
	token := v.Token
	if v.TokenFile != "" {
		content, err := readSmall(v.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("read the Vault token: %w", err)
		}
		token = compact(content)
	}
	mount, name := path.Split(v.Key)
	if mount == "" {
		mount = "transit"
	}
	body, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.JoinPath("v1", mount, operation, name).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for header, value := range map[string]string{"X-Vault-Token": token, "X-Vault-Namespace": v.Namespace, "X-Vault-Request": "true"} {
		if value != "" {
			request.Header.Set(header, value)
		}
	}
	return request, nil
}

func (v Vault) newClient() (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if v.CAFile != "" {
		certificates, err := os.ReadFile(v.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read Vault's CA file: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no PEM certificate", v.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	// A redirect would carry the token to another server.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: vaultTimeout, CheckRedirect: stay}, nil
}
