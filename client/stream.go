package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"paddock/sandbox"
)

// silenceLimit ends a stream whose connection has died unnoticed. A live server sends a comment far more often.
const silenceLimit = 90 * time.Second

// Stream is an open stream of server-sent events. It misses nothing while it is open, and does not reconnect by itself:
// after an error, open another and read history for the gap. One goroutine reads it; any may close it.
type Stream[T any] struct {
	body    io.Closer
	cancel  context.CancelFunc
	silence *time.Timer
	lines   *bufio.Scanner
	// decode returns nil for an event that it does not know.
	decode func(event string, data []byte) (*T, error)
}

// openStream returns once the server has subscribed, so that whatever happens afterwards is seen.
func openStream[T any](ctx context.Context, t *transport, r request, decodeEvent func(string, []byte) (*T, error)) (*Stream[T], error) {
	r.stream = true
	var stream *Stream[T]
	err := t.retry(ctx, r, func() error {
		open, cancel := context.WithCancel(ctx)
		silence := time.AfterFunc(silenceLimit, cancel)
		response, err := t.open(open, r) //nolint:bodyclose // Close does.
		silence.Stop()
		if err != nil {
			cancel()
			return err
		}
		stream = &Stream[T]{body: response.Body, cancel: cancel, silence: silence, lines: bufio.NewScanner(response.Body), decode: decodeEvent}
		stream.lines.Buffer(nil, maxAnswerSize)
		return nil
	})
	return stream, err
}

// Next waits for the next event. The error is a refusal if the server ended the stream for a reason, such as a revoked grant.
func (s *Stream[T]) Next() (*T, error) {
	for {
		event, data, err := s.readEvent()
		if err != nil {
			return nil, err
		}
		if event == "error" {
			var refusal sandbox.Refusal
			if err := decode(data, &refusal); err != nil {
				return nil, fmt.Errorf("read the stream's last event: %w", err)
			}
			return nil, &refusal
		}
		value, err := s.decode(event, data)
		if err != nil {
			return nil, fmt.Errorf("read an event of the stream: %w", err)
		}
		if value != nil {
			return value, nil
		}
	}
}

func (s *Stream[T]) readEvent() (event string, data []byte, err error) {
	defer s.silence.Stop()
	for s.silence.Reset(silenceLimit); s.lines.Scan(); s.silence.Reset(silenceLimit) {
		line := s.lines.Bytes()
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0 && data != nil:
			return event, data, nil
		case len(line) == 0:
			event = ""
		case string(field) == "event":
			event = string(value)
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		}
	}
	return "", nil, fmt.Errorf("%w: the stream ended: %w", ErrUnavailable, cmp.Or(s.lines.Err(), io.EOF))
}

// Close ends the stream.
func (s *Stream[T]) Close() error {
	s.cancel()
	return s.body.Close()
}

func decodeUpdate(event string, data []byte) (*sandbox.Update, error) {
	var update sandbox.Update
	switch event {
	case "action":
		return &update, decode(data, &update.Action)
	case "sandbox":
		return &update, decode(data, &update.Sandbox)
	default:
		return nil, nil // Later servers may send more kinds.
	}
}
