package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"paddock/internal/wording"
	"paddock/sandbox"
)

func written(write func(*app)) string {
	var out strings.Builder
	write(newApp(Env{Stdout: &out, Stderr: &out}))
	return out.String()
}

func buyRecord() sandbox.Record {
	return sandbox.Record{
		CreatedAt: time.Date(2026, 3, 4, 6, 6, 7, 0, time.FixedZone("", 3600)), Action: sandbox.ActionCall, Status: sandbox.StatusLanded, Signature: "2abc00000000wxyz",
		Effects: sandbox.Effects{
			Instructions: []sandbox.Instruction{
				{Program: solana.ComputeBudget.String(), Name: "setComputeUnitLimit"},
				{Program: solana.SPLAssociatedTokenAccountProgramID.String(), Name: "createIdempotent"},
				{ProgramName: "Pump.fun", Name: "buy"},
				{Program: solana.MemoProgramID.String(), Name: "memo"},
			},
			Events:      []sandbox.Event{{Name: "TradeEvent"}, {}, {Name: "TradeEvent"}},
			SolDelta:    new(sandbox.Change(250_005_000, 0)),
			TokenDeltas: []sandbox.TokenDelta{{Mint: "Mint00000000pump", Delta: sandbox.Change(0, 42_500_000), Decimals: 6}},
		},
	}
}

func TestWriteRow_ShowsFeeAndGuardOnlyWhenKnown(t *testing.T) {
	t.Parallel()
	record := buyRecord()
	row := func() string { return written(func(a *app) { a.writeRow(&record, false) }) }
	const events = "\n      events: TradeEvent ×2, undecoded\n"
	require.Equal(t, "  2026-03-04 05:06:07  landed    Pump.fun.buy  -0.250005 SOL, +42.5 Mint…pump  2abc…wxyz"+events, row())

	record.NetworkFeeLamports, record.GuardPipeline = new(sandbox.Amount(5000)), new("execute-v1")
	require.Equal(t, "  2026-03-04 05:06:07  landed    Pump.fun.buy  -0.250005 SOL, network fee 0.000005 SOL, +42.5 Mint…pump  2abc…wxyz  guard execute-v1"+events, row())

	record = sandbox.Record{CreatedAt: record.CreatedAt, Status: sandbox.StatusRejected, Code: sandbox.CodePaused, Error: "Paused."}
	record.Instructions = []sandbox.Instruction{{ProgramName: "Pump.fun", Name: "sell"}}
	require.Equal(t, "  2026-03-04 05:06:07  rejected  Pump.fun.sell\n      sandbox-paused\n", row())
	require.Contains(t, written(func(a *app) { a.colour = true; a.writeRow(&record, false) }), "\x1b[31mrejected\x1b[0m")
}

func TestHistory_Deposit_IsNotChargedItsSendersFee(t *testing.T) {
	t.Parallel()
	deposit := sandbox.Record{Action: sandbox.ActionExternal, Status: sandbox.StatusLanded, Effects: sandbox.Effects{
		SolDelta: new(sandbox.Change(0, 2_000_000_000)), OutflowLamports: new(sandbox.Amount(0)), NetworkFeeLamports: new(sandbox.Amount(5000)),
	}}
	require.Equal(t, "+2 SOL", newApp(Env{}).changes(&deposit.Effects))
	require.Contains(t, strings.Join(csvRows(&deposit)[0], ","), ",2,,0,")
	require.Contains(t, written(func(a *app) { a.writeRecord(&deposit) }), "0.000005 SOL, paid by another wallet")
}

func TestCSVRows_SOLIsCountedOnce(t *testing.T) {
	t.Parallel()
	record := buyRecord()
	record.TokenDeltas = append(record.TokenDeltas, sandbox.TokenDelta{Mint: "Other", Delta: sandbox.Change(7, 0)})
	rows := csvRows(&record)
	require.Len(t, rows[0], len(historyColumns))
	require.Contains(t, strings.Join(rows[0], ","), ",-0.250005,,,Mint00000000pump,42.5,")
	require.Contains(t, strings.Join(rows[1], ","), "Pump.fun.buy,,,,Other,-7,")
}

func TestDecimal_ReadsBackExactly(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		lamports := sandbox.Amount(rapid.Uint64().Draw(t, "lamports"))
		back, err := wording.ParseSOL(wording.SOL(lamports))
		require.NoError(t, err)
		require.Equal(t, lamports, back)
	})
}

func TestPrinter_NoTextSteersATerminal(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\x1b\x7f\u009b\u202e\r\n%\U000e0041")))).Draw(t, "text")
		line := written(func(a *app) { a.table("", facts{{text, tint(text)}}) })
		encoded := written(func(a *app) { a.writeJSON(text) })
		for _, output := range []string{line, encoded} {
			require.False(t, strings.ContainsFunc(strings.TrimSuffix(output, "\n"), wording.Steers), "%q", output)
		}
		var back string
		require.NoError(t, json.Unmarshal([]byte(encoded), &back))
		require.Equal(t, text, back)
	})
}

func TestParseBalance_ReadsWhatIsClearAndRefusesWhatIsNot(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]sandbox.Amount{
		"0.5": 500_000_000, ".5 sol": 500_000_000, "2SOL": 2_000_000_000, "1,000,000": 1_000_000, "1_000_000": 1_000_000, " 900000 ": 900_000, "5 Lamports": 5,
	} {
		got, err := parseBalance(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", ".", "2", "0,5", "0,500000", "1,500 SOL", "1.000.000", "-1.0", "1e9", "0.0000000001", "18446744074.0"} {
		_, err := parseBalance(text)
		assert.Error(t, err, text)
	}
}

func TestParseKeypair_ErrorNamesTheLineAndNeverTheKey(t *testing.T) {
	t.Parallel()
	key := solana.NewWallet().PrivateKey
	list := strings.ReplaceAll(fmt.Sprintf("%d", []byte(key)), " ", ",\n ")
	for _, text := range []string{list, " " + key.String() + "\n"} {
		got, err := parseKeypair([]byte(text))
		require.NoError(t, err)
		require.Equal(t, key, got)
	}
	swapped := append(append([]byte{}, key[:32]...), solana.NewWallet().PublicKey().Bytes()...)
	for text, want := range map[string]string{
		"[1,\n2,\n 256]":         "line 3: entry 3 is not a number",
		"[1,\n2":                 "line 2: the file does not end with ]",
		"[1,2]":                  "it holds 2 bytes",
		"[]":                     "entry 1",
		key.PublicKey().String(): "not a keypair",
		strings.ReplaceAll(fmt.Sprintf("%d", swapped), " ", ","): "does not match",
	} {
		_, err := parseKeypair([]byte(text))
		assert.ErrorContains(t, err, want)
	}
	for _, misplaced := range []string{key.String(), list} {
		_, err := newApp(Env{}).readKeypair(misplaced)
		require.EqualError(t, err, "the owner's keypair setting holds a key; it takes the path of a keypair file")
	}
}

func TestWarnings_ShowInRowsRecordsAndPreviews(t *testing.T) {
	t.Parallel()
	record := buyRecord()
	record.Warnings = []string{"Too little SOL is left to sell."}
	for _, write := range []func(*app){
		func(a *app) { a.writeRow(&record, false) },
		func(a *app) { a.writeRecord(&record) },
		func(a *app) { a.writePreview(&sandbox.Preview{Warnings: record.Warnings}) },
	} {
		require.Regexp(t, `warning:? +Too little SOL is left to sell\.`, written(write))
	}
}
