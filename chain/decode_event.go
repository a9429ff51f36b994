package chain

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/sandbox"
)

// eventReader goes through the logs and the call tree together, so that events come in the order they were emitted.
type eventReader struct {
	registry *Registry
	// pending holds the calls that the logs have not reached.
	pending []placedCall
	stack   []logFrame
	events  []sandbox.Event
}

// logFrame is a call that is running at some point of the logs.
type logFrame struct {
	program string
	// twins holds the events that the call also emits by calling itself, and has not logged yet.
	twins [][]byte
}

func (r *Registry) describeEvents(t *Trace) []sandbox.Event {
	reader := eventReader{registry: r, pending: slices.Collect(t.callsInOrder()), events: []sandbox.Event{}}
	lines, _ := t.wholeLogs()
	for _, line := range lines {
		if text, isData := strings.CutPrefix(line, "Program data: "); isData {
			reader.logged(text)
			continue
		}
		switch read := readRuntimeLine(line); {
		case read.height > 0:
			reader.enter(read)
		case read.ended && len(reader.stack) > 0:
			reader.stack = reader.stack[:len(reader.stack)-1]
		}
	}
	reader.pass(len(reader.pending))
	return reader.events
}

func (e *eventReader) enter(line runtimeLine) {
	frame := logFrame{program: line.program}
	program, _ := solana.PublicKeyFromBase58(line.program) // what is no address matches no call
	// Precompiles log nothing, so the call is not always the next.
	at := slices.IndexFunc(e.pending, func(call placedCall) bool { return call.height == line.height && call.Program == program })
	if at >= 0 {
		for _, inner := range e.pending[at].Inner {
			if isEventCall(inner, e.pending[at].Call) {
				frame.twins = append(frame.twins, inner.Data[len(idl.EventTag):])
			}
		}
		e.pass(at + 1)
	}
	e.stack = append(e.stack[:min(line.height-1, len(e.stack))], frame)
}

// pass moves past the next calls, taking the events among them.
func (e *eventReader) pass(count int) {
	for _, call := range e.pending[:count] {
		if isEventCall(call.Call, call.parent) {
			e.events = append(e.events, e.registry.describeEvent(call.Program, call.Data[len(idl.EventTag):]))
		}
	}
	e.pending = e.pending[count:]
}

// logged takes the base64 pieces of one "Program data:" line.
func (e *eventReader) logged(text string) {
	if len(e.stack) == 0 {
		return
	}
	frame := &e.stack[len(e.stack)-1]
	program, err := solana.PublicKeyFromBase58(frame.program)
	if err != nil {
		return
	}
	var data []byte
	for piece := range strings.FieldsSeq(text) {
		if data, err = base64.StdEncoding.AppendDecode(data, []byte(piece)); err != nil {
			e.events = append(e.events, sandbox.Event{
				Program: frame.program, Data: base64.StdEncoding.EncodeToString([]byte(text)), Error: "the log line is not base64",
			})
			return
		}
	}
	if twin := slices.IndexFunc(frame.twins, func(twin []byte) bool { return bytes.Equal(twin, data) }); twin >= 0 {
		frame.twins = slices.Delete(frame.twins, twin, twin+1)
		return
	}
	e.events = append(e.events, e.registry.describeEvent(program, data))
}

// describeEvent uses the emitting program's IDL alone, since discriminators collide across programs.
func (r *Registry) describeEvent(program solana.PublicKey, data []byte) sandbox.Event {
	event := sandbox.Event{Program: program.String()}
	unread := len(data)
	if known := r.decoderOf(program).idl; known == nil {
		event.Error = "there is no IDL for this program"
	} else if layout, ok := known.MatchEvent(data); !ok {
		event.Error = "the IDL has no event with this discriminator"
	} else {
		decoded := layout.Decode(data)
		event.Name, event.Fields, unread = layout.Name, decoded.Fields, decoded.Extra
		// Programs add fields at the end of their events, so an IDL is often older or newer than the event.
		if !decoded.OtherVersion() {
			event.Error = decoded.Problem()
		}
	}
	if event.Error != "" || unread > 0 {
		event.Data = base64.StdEncoding.EncodeToString(data)
	}
	return event
}
