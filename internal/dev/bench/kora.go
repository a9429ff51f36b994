package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/process"
	"paddock/jobs"
)

// Kora may pay transfers from its one signer, for free and at any rate, as a sandbox without limits may.
const (
	koraConfig = `[kora]
rate_limit = 1000000

[validation]
max_allowed_lamports = 1000000
max_signatures = 1
allowed_programs = ["%s", "%s", "%s"]
allowed_tokens = ["%s"]
allowed_spl_paid_tokens = []
disallowed_accounts = []
price_source = "Mock"
price = { type = "free" }

[validation.fee_payer_policy.system]
allow_transfer = true
allow_assign = false
allow_create_account = false
allow_allocate = false
`
	koraSigners = `[signer_pool]
strategy = "round_robin"

[[signers]]
name = "bench"
type = "memory"
private_key_env = "KORA_BENCH_SIGNER"
`
)

// kora is a running Kora server, and the wallet that it signs for.
type kora struct {
	url, apiKey string
	signer      solana.PrivateKey
	http        *http.Client
}

// measureKora has the Kora on the PATH sign, send and confirm the same transfers, with as many in flight.
func (r *run) measureKora(ctx context.Context, report *Report) (err error) {
	defer r.freezeServices()()
	k, server, err := r.newKora()
	if err != nil {
		return err
	}
	if err := server.Start(ctx); err != nil {
		return err
	}
	defer server.Kill()

	wallet, before := k.signer.PublicKey(), r.work.chain.Balance(r.work.owner)
	transfer := []solana.Instruction{system.NewTransferInstruction(transferLamports, wallet, r.work.owner).Build()}
	started := time.Now()
	err = inParallel(ctx, r.Actions, r.InFlight, func(ctx context.Context, _ int) error {
		blockhash, _ := r.work.chain.LatestBlockhash()
		unsigned, err := chain.Compile(transfer, chain.Envelope{Payer: wallet, Blockhash: blockhash, Memo: jobs.Memo(uuid.New()), UnitLimit: directUnitLimit})
		if err != nil {
			return err
		}
		return k.call(ctx, "signAndSendTransaction", map[string]string{"transaction": base64.StdEncoding.EncodeToString(unsigned.Wire(solana.Signature{}))})
	})
	report.KoraPerSecond = float64(r.Actions) / time.Since(started).Seconds()
	if paid := r.work.chain.Balance(r.work.owner) - before; err == nil && paid != uint64(r.Actions)*transferLamports {
		return fmt.Errorf("it confirmed %d transfers, and %d lamports arrived", r.Actions, paid)
	}
	return err
}

func (r *run) newKora() (*kora, *process.Process, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, nil, err
	}
	// Kora takes only 100 connections, so over HTTP/1.1 it would have few transfers in flight.
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	k := &kora{
		url: "http://" + process.Loopback(port), apiKey: rand.Text(), signer: solana.NewWallet().PrivateKey,
		http: &http.Client{Transport: &http.Transport{Protocols: &protocols, MaxConnsPerHost: 64, DisableCompression: true}},
	}
	config, signers := filepath.Join(r.dir, "kora.toml"), filepath.Join(r.dir, "kora-signers.toml")
	if err := errors.Join(
		os.WriteFile(config, fmt.Appendf(nil, koraConfig, solana.SystemProgramID, baseline.ComputeBudget, baseline.Memo, solana.WrappedSol), 0o600),
		os.WriteFile(signers, []byte(koraSigners), 0o600),
		r.work.fund(k.signer.PublicKey()),
	); err != nil {
		return nil, nil, err
	}
	return k, process.New(process.Spec{
		Name: "kora", LogFile: filepath.Join(r.dir, "kora.log"),
		Command: func() *exec.Cmd {
			command := exec.Command("kora", "--config", config, "--rpc-url", r.stack.RPCURL, "rpc", "start", "--signers-config", signers, "--port", strconv.Itoa(port))
			// Kora listens on every interface and has no setting against that, so it is given a key that only this run knows.
			command.Env = append(os.Environ(), "KORA_BENCH_SIGNER="+k.signer.String(), "KORA_API_KEY="+k.apiKey, "RUST_LOG=error")
			return command
		},
		Ready: func(ctx context.Context, _ int) error { return k.call(ctx, "getPayerSigner", []string{}) },
	}), nil
}

func (k *kora) call(ctx context.Context, method string, params any) error {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, k.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Api-Key", k.apiKey)
	response, err := k.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Result, Error json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return fmt.Errorf("%s: HTTP %d: %w", method, response.StatusCode, err)
	}
	if answer.Result == nil {
		return fmt.Errorf("%s: %.500s", method, answer.Error)
	}
	return nil
}
