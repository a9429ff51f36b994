package cli

import (
	"cmp"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/baseline"
	"paddock/internal/wording"
	"paddock/sandbox"
)

var historyColumns = []string{
	"time", "sandboxId", "sandboxName", "id", "agent", "action", "status", "instructions", "solChange", "networkFeeSol", "outflowSol",
	"mint", "tokenChange", "signature", "slot", "finalized", "code", "error", "idempotencyKey",
	"counterparty", "venueFeeSol", "rentSol", "tipSol", "source",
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
	var solChange, rent, slot string
	if record.SolDelta != nil {
		solChange = csvNumber(*record.SolDelta, wording.SOLDecimals)
	}
	if record.RentLamports != nil {
		rent = csvNumber(*record.RentLamports, wording.SOLDecimals)
	}
	if record.Slot > 0 {
		slot = strconv.FormatUint(record.Slot, 10)
	}
	fee, outflow := csvSOL(wording.FeePaid(&record.Effects)), csvSOL(record.OutflowLamports)
	venueFee, tip := csvSOL(record.VenueFeeLamports), csvSOL(record.TipLamports)
	var rows [][]string
	for i := range max(1, len(record.TokenDeltas)) {
		var mint, tokenChange string
		if i < len(record.TokenDeltas) {
			token := record.TokenDeltas[i]
			mint, tokenChange = token.Mint, csvNumber(token.Delta, token.Decimals)
		}
		rows = append(rows, []string{
			record.CreatedAt.UTC().Format(time.RFC3339), wording.Cell(record.SandboxID), wording.Cell(record.SandboxName), wording.Cell(record.ID), wording.Cell(record.Agent),
			wording.Cell(record.Action), wording.Cell(string(record.Status)), wording.Cell(wording.InstructionNames(record.Instructions)), solChange, fee, outflow,
			wording.Cell(mint), tokenChange, wording.Cell(record.Signature), slot, strconv.FormatBool(record.Finalized),
			wording.Cell(string(record.Code)), wording.Cell(record.Error), wording.Cell(record.IdempotencyKey),
			wording.Cell(counterparty(record)), venueFee, rent, tip, wording.Cell(record.Source),
		})
		solChange, fee, outflow, venueFee, rent, tip = "", "", "", "", "", ""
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

// counterparty names who paid the sandbox, whom it paid, or else the programs that it dealt with.
func counterparty(record *sandbox.Record) string {
	parties := slices.Concat(record.Senders, record.Recipients)
	if len(parties) > 0 || record.Status != sandbox.StatusLanded {
		return strings.Join(parties, " ")
	}
	for _, call := range record.Instructions {
		name := cmp.Or(call.ProgramName, call.Program)
		if id, err := solana.PublicKeyFromBase58(call.Program); err == nil && baseline.ByID(id) == nil && !slices.Contains(parties, name) {
			parties = append(parties, name)
		}
	}
	return strings.Join(parties, ", ")
}
