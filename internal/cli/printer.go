package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"paddock/internal/wording"
)

// printer is the only way to the terminal, so that no text from an agent, the chain or a server can steer it.
type printer struct {
	out, notes io.Writer
	json       bool
	colour     bool
	// printed is set once standard output holds something.
	printed  bool
	writeErr error
}

func newPrinter(env Env) printer {
	colour := isTerminal(env.Stdout) && env.Getenv("NO_COLOR") == "" && env.Getenv("TERM") != "dumb"
	return printer{out: env.Stdout, notes: env.Stderr, colour: colour}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// print writes value under --json, and otherwise calls text.
func (p *printer) print(value any, text func()) error {
	if p.json {
		p.writeJSON(value)
	} else {
		text()
	}
	return p.writeErr
}

func (p *printer) write(text string) {
	p.printed = true
	if _, err := io.WriteString(p.out, text); err != nil && p.writeErr == nil {
		p.writeErr = fmt.Errorf("write the output: %w", err)
	}
}

func (p *printer) writeJSON(value any) { p.write(p.encode(value, "", "  ") + "\n") }

// encode also escapes what JSON lets through and terminals obey, such as C1 controls and changes of direction.
func (p *printer) encode(value any, prefix, indent string) string {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	if err := encoder.Encode(value); err != nil && p.writeErr == nil {
		p.writeErr = fmt.Errorf("write JSON: %w", err)
	}
	var text strings.Builder
	for _, r := range strings.TrimSuffix(buffer.String(), "\n") {
		if r < utf8.RuneSelf-1 || !wording.Steers(r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}

// linef writes one line to standard output, with its arguments made safe.
func (p *printer) linef(format string, args ...any) { p.write(p.line(p.colour, format, args)) }

// notef writes one line to standard error, with its arguments made safe.
func (p *printer) notef(format string, args ...any) {
	_, _ = io.WriteString(p.notes, p.line(false, format, args))
}

func (p *printer) line(colour bool, format string, args []any) string {
	shown := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, int64, uint8, uint64:
			shown[i] = arg
		case tinted:
			shown[i] = arg.render(colour)
		default:
			shown[i] = wording.Safe(fmt.Sprint(arg))
		}
	}
	return strings.TrimRight(fmt.Sprintf(format, shown...), " ") + "\n"
}

// table writes rows in columns, after an indent. A cell is a string or tinted.
func (p *printer) table(indent string, rows [][]any) {
	widths := map[int]int{}
	plain := func(cell any) string { return strings.TrimSuffix(p.line(false, "%v", []any{cell}), "\n") }
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(plain(cell)))
		}
	}
	for _, row := range rows {
		format := indent
		for i, cell := range row {
			format += "%v" + strings.Repeat(" ", 2+widths[i]-utf8.RuneCountInString(plain(cell)))
		}
		p.linef(format, row...)
	}
}

const red, green, yellow = "31", "32", "33"

// tinted is text with the colour that it has on a terminal.
type tinted struct {
	text string
	sgr  string
}

func (t tinted) render(colour bool) string {
	if !colour || t.sgr == "" {
		return wording.Safe(t.text)
	}
	return "\x1b[" + t.sgr + "m" + wording.Safe(t.text) + "\x1b[0m"
}

// tint colours a status or a state by how good it is.
func tint[S ~string](status S) tinted {
	colours := map[S]string{
		"landed": green, "active": green, "failed": red, "rejected": red, "paused": red,
		"queued": yellow, "held": yellow, "sent": yellow, "expired": yellow, "provisioning": yellow,
	}
	return tinted{string(status), colours[status]}
}
