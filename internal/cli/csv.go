package cli

import (
	"cmp"
	"encoding/csv"
	"strconv"
	"strings"
	"time"

	"paddock/internal/wording"
	"paddock/sandbox"
)

var historyColumns = []string{
	"time", "sandboxId", "sandboxName", "id", "agent", "action", "status", "instructions", "solChange", "networkFeeSol", "outflowSol",
	"mint", "tokenChange", "signature", "slot", "finalized", "code", "error", "idempotencyKey",
}

type historyCSV struct{ app *app }

func (h *historyCSV) page(records []sandbox.Record, first bool) error {
	var rows [][]string
	if first {
		rows = append(rows, historyColumns)
	}
	for i := range records {
		rows = append(rows, csvRows(&records[i])...)
	}
	return h.app.writeCSV(rows)
}

func (h *historyCSV) end(cursor, more string) {
	if cursor != "" {
		h.app.notef("This is not the whole history; --all reads every page. More: %s", more)
	}
}

func (a *app) writeCSV(rows [][]string) error {
	var text strings.Builder
	err := csv.NewWriter(&text).WriteAll(rows)
	a.write(text.String())
	return cmp.Or(err, a.writeErr)
}

// csvRows gives a line for each token moved. The SOL figures are on the first alone, so that a column's sum is right.
func csvRows(record *sandbox.Record) [][]string {
	var solChange, slot string
	if record.SolDelta != nil {
		solChange = csvNumber(*record.SolDelta, wording.SOLDecimals)
	}
	if record.Slot > 0 {
		slot = strconv.FormatUint(record.Slot, 10)
	}
	fee, outflow := csvSOL(wording.FeePaid(&record.Effects)), csvSOL(record.OutflowLamports)
	var rows [][]string
	for i := range max(1, len(record.TokenDeltas)) {
		var mint, tokenChange string
		if i < len(record.TokenDeltas) {
			token := record.TokenDeltas[i]
			mint, tokenChange = token.Mint, csvNumber(token.Delta, token.Decimals)
		}
		rows = append(rows, []string{
			record.CreatedAt.UTC().Format(time.RFC3339), cell(record.SandboxID), cell(record.SandboxName), cell(record.ID), cell(record.Agent),
			cell(record.Action), cell(string(record.Status)), cell(wording.InstructionNames(record.Instructions)), solChange, fee, outflow,
			cell(mint), tokenChange, cell(record.Signature), slot, strconv.FormatBool(record.Finalized),
			cell(string(record.Code)), cell(record.Error), cell(record.IdempotencyKey),
		})
		solChange, fee, outflow = "", "", ""
	}
	return rows
}

func csvNumber(delta sandbox.Delta, decimals uint8) string {
	return strings.TrimPrefix(wording.Signed(delta, decimals), "+")
}

func csvSOL(lamports *sandbox.Amount) string {
	if lamports == nil {
		return ""
	}
	return wording.Decimal(*lamports, wording.SOLDecimals)
}

// cell keeps text from being read as a formula: at its start, and after a semicolon, where a spreadsheet set up for
// semicolons would begin a new cell.
func cell(text string) string {
	pieces := strings.Split(safe(text), ";")
	for i, piece := range pieces {
		if lead := []rune(strings.TrimLeft(piece, " \"\u00a0\u3000")); len(lead) > 0 && strings.ContainsRune("=+-@＝＋－＠", lead[0]) {
			pieces[i] = "'" + piece
		}
	}
	return strings.Join(pieces, ";")
}
