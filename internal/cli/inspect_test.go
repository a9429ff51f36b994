package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"paddock/internal/cli"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

const (
	inspectPayer     = "4Nd1mBQtrMJVYVfKf2PJy9NZUZdTAsp7D4xWLs4gDB4T"
	inspectRecipient = "9xQeWvG816bUx9EPjHmaT23yvVM2ZWbrrpZb9PusVFin"
	inspectOwner     = "5YxQFdt3Tr9zJLvkFccqXVUwhdTWJQc1fFg2YPbxvxeD"
)

// inspectTransfer pays 7,000 lamports, with a memo that a terminal would obey.
var inspectTransfer = fmt.Sprintf(`{"slot": 9, "blockTime": 1790000000, "version": "legacy",
	"meta": {"err": null, "fee": 5000, "preBalances": [2000000, 900000, 1, 1], "postBalances": [1988000, 907000, 1, 1],
		"preTokenBalances": [], "postTokenBalances": [], "innerInstructions": [], "logMessages": []},
	"transaction": {"signatures": [%[3]q], "message": {
		"accountKeys": [{"pubkey": %[1]q, "signer": true, "writable": true}, {"pubkey": %[2]q, "signer": false, "writable": true},
			{"pubkey": %[4]q, "signer": false, "writable": false}, {"pubkey": %[5]q, "signer": false, "writable": false}],
		"instructions": [
			{"programId": %[4]q, "parsed": {"type": "transfer", "info": {"source": %[1]q, "destination": %[2]q, "lamports": 7000}}},
			{"programId": %[5]q, "parsed": "\u001b[2J\u0000"}]}}}`,
	inspectPayer, inspectRecipient, strings.Repeat("1", 64), strings.Repeat("1", 32), "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr")

type inspected struct {
	sandbox.Record
	Wallet  string
	Verdict *struct {
		Pass       bool
		Code, Rule string
	}
}

func runInspect(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	var out, notes strings.Builder
	code = cli.Main(t.Context(), append([]string{"inspect"}, args...), cli.Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &notes})
	return code, out.String(), notes.String()
}

func inspectJSON(t *testing.T, stdin string, args ...string) (got inspected) {
	t.Helper()
	code, stdout, stderr := runInspect(t, stdin, append(args, "--json")...)
	require.Zero(t, code, stdout+stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	return got
}

func inspectRules(t *testing.T, members string) []string {
	path := filepath.Join(t.TempDir(), "rules.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"version": 3, `+members+`}`), 0o600))
	return []string{"--rules", path, "--owner", inspectOwner}
}

func TestInspect_Record_ForEitherWallet(t *testing.T) {
	t.Parallel()
	paid := inspectJSON(t, inspectTransfer, "-")
	require.Equal(t, []any{"external", sandbox.StatusLanded, "-12000", "12000", int64(1790000000)},
		[]any{paid.Action, paid.Status, paid.SolDelta.String(), paid.OutflowLamports.String(), paid.CreatedAt.Unix()})
	require.Equal(t, map[string]any{"lamports": "7000"}, paid.Instructions[0].Args)
	require.Nil(t, paid.Verdict)
	require.Nil(t, paid.Raw)

	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"jsonrpc": "2.0", "id": 1, "result": ` + inspectTransfer + "}\r\n")
	require.NoError(t, err)
	received := inspectJSON(t, saved, "-", "--wallet", " "+inspectRecipient, "--raw")
	require.Equal(t, []string{"7000", "0"}, []string{received.SolDelta.String(), received.OutflowLamports.String()})
	require.Contains(t, string(received.Raw), "preBalances")

	code, text, _ := runInspect(t, inspectTransfer, "-")
	require.Zero(t, code)
	require.Contains(t, text, "System.transfer")
	require.NotContains(t, text, "\x1b")
}

func TestInspect_Verdict_ExitsZeroEitherWay(t *testing.T) {
	t.Parallel()
	allowed := `"programs": [], "transferAllowlist": ["` + inspectRecipient + `"]`
	for members, want := range map[string]string{
		allowed: "true  ",
		`"programs": [], "transferAllowlist": []`:            "false sandbox-guard-destination-not-allowed transfer-allowlist",
		allowed + `, "limits": {"perActionLamports": 11999}`: "false sandbox-limit-per-action outflow-cap",
	} {
		verdict := inspectJSON(t, inspectTransfer, append(inspectRules(t, members), "-")...).Verdict
		require.Equal(t, want, fmt.Sprintf("%t %s %s", verdict.Pass, verdict.Code, verdict.Rule))
	}
}

func TestInspect_Verdict_AnIDLEnablesNothing(t *testing.T) {
	t.Parallel()
	swap := filepath.Join(testenv.Corpus(t), "transactions", "jupiter_route_v2_orca.json")
	idl := []string{swap, "--idl", jupiterID + "=" + filepath.Join(testenv.Corpus(t), "idls", "jupiter_v6.json")}
	verdict := inspectJSON(t, "", append(inspectRules(t, `"programs": [], "transferAllowlist": []`), idl...)...).Verdict
	require.Equal(t, "sandbox-guard-program-not-allowlisted", verdict.Code)

	enabling := inspectRules(t, `"programs": [{"programId": "`+jupiterID+`", "enabled": true}], "transferAllowlist": []`)
	_, stdout, _ := runInspect(t, "", append(append(enabling, idl...), "--json")...)
	require.NotContains(t, stdout, `"pass": true`)
}

func TestInspect_BadInput_NamesTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		stdin, args string
		code        int
		want        string
	}{
		{`{"jsonrpc": "2.0", "result": null}`, "-", 1, "it holds no transaction"},
		{`{"error": {"message": "Transaction version (1) is not supported"}}`, "-", 1, "version (1) is not supported"},
		{"<html>", "-", 1, "not a getTransaction result"},
		{strings.Replace(inspectTransfer, `"fee": 5000,`, "", 1), "-", 1, "it has no fee"},
		{"", "missing.json", 1, "missing.json"},
		{inspectTransfer, "- --wallet nope", 2, "not a Solana address"},
		{inspectTransfer, "- --idl idl.json", 2, "ID=FILE"},
		{inspectTransfer, "- --rules rules.json", 2, "go together"},
		{"{}", "x --idl " + jupiterID + "=-", 1, "not an Anchor IDL"},
	} {
		code, _, stderr := runInspect(t, c.stdin, strings.Fields(c.args)...)
		require.Equal(t, c.code, code, stderr)
		require.Contains(t, stderr, c.want)
	}
}
