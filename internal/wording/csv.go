package wording

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"paddock/sandbox"
)

// Safe writes characters that would steer a terminal, or break a line, as visible escapes.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, Steers) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if Steers(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Steers reports whether a character would steer a terminal, or break a line.
func Steers(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }

// Cell keeps text from being read as a formula: at its start, and after a semicolon, where a spreadsheet set up for
// semicolons would begin a new cell.
func Cell(text string) string {
	pieces := strings.Split(Safe(text), ";")
	for i, piece := range pieces {
		if lead := []rune(strings.TrimLeft(piece, " \"\u00a0\u3000")); len(lead) > 0 && strings.ContainsRune("=+-@＝＋－＠", lead[0]) {
			pieces[i] = "'" + piece
		}
	}
	return strings.Join(pieces, ";")
}

// ReportCSV gives a line for each row, under the names that JSON has. It has no line of totals, so that a column's sum is right.
func ReportCSV(report *sandbox.Report) [][]string {
	header := []string{"key", "name"}
	for field := range reflect.TypeFor[sandbox.Statement]().Fields() {
		header = append(header, field.Tag.Get("json"))
	}
	lines := [][]string{append(header, "lent")}
	for _, row := range report.Rows {
		line := []string{Cell(row.Key), Cell(row.Name)}
		for _, value := range reflect.ValueOf(row.Statement).Fields() {
			line = append(line, fmt.Sprint(value.Interface()))
		}
		lines = append(lines, append(line, strconv.FormatBool(row.Lent)))
	}
	return lines
}
