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

// ErrStreamGap means that a stream has resumed, but could not replay what happened while it was broken.
// Read history for the gap. The stream stays open and goes on from the present.
var ErrStreamGap = fmt.Errorf("%w for a while, and the stream has missed events", ErrUnavailable)

// Stream is an open stream of server-sent events. It misses nothing without an error from Next. A stream of updates
// that breaks resumes by itself where it stopped. One goroutine reads it; any may close it.
type Stream[T any] struct {
	// ctx ends when the stream is closed.
	ctx     context.Context //nolint:containedctx // Next takes none, and has to connect again.
	cancel  context.CancelFunc
	t       *transport
	request request
	// decode returns nil for an event that it does not know.
	decode func(event string, data []byte) (*T, error)

	// lines is nil while there is no connection.
	lines   *bufio.Scanner
	hangUp  context.CancelFunc
	silence *time.Timer
	// breaks counts the connections in a row that have ended soon, and with nothing new.
	breaks int
}

// openStream returns once the server has subscribed, so that whatever happens afterwards is seen.
func openStream[T any](ctx context.Context, t *transport, r request, decodeEvent func(string, []byte) (*T, error)) (*Stream[T], error) {
	r.stream = true
	stream := &Stream[T]{t: t, request: r, decode: decodeEvent}
	stream.ctx, stream.cancel = context.WithCancel(ctx)
	if err := stream.connect(); err != nil {
		stream.cancel()
		return nil, err
	}
	return stream, nil
}

func (s *Stream[T]) connect() error {
	return s.t.retry(s.ctx, s.request, func() error {
		open, hangUp := context.WithCancel(s.ctx)
		silence := time.AfterFunc(silenceLimit, hangUp)
		response, err := s.t.open(open, s.request)
		silence.Stop()
		if err != nil {
			hangUp()
			return err
		}
		context.AfterFunc(open, func() { _ = response.Body.Close() })
		s.lines, s.hangUp, s.silence = bufio.NewScanner(response.Body), hangUp, silence
		s.lines.Buffer(nil, maxAnswerSize)
		return nil
	})
}

// Next waits for the next event. The error is a refusal if the server ended the stream for a reason, such as a revoked
// grant. If the API stayed away through every retry, calling Next again tries once more to resume.
func (s *Stream[T]) Next() (*T, error) {
	for {
		event, data, err := s.nextEvent()
		if err != nil {
			return nil, err
		}
		if event == "reset" {
			return nil, ErrStreamGap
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

// nextEvent reads across connections. Only a stream that has had an id can be resumed.
func (s *Stream[T]) nextEvent() (event string, data []byte, err error) {
	for {
		if s.lines == nil {
			if err := s.connect(); err != nil {
				return "", nil, err
			}
		}
		if event, data, err = s.readEvent(); event == "error" {
			err = readRefusal(data)
		}
		if err == nil || s.request.lastEventID == "" || s.ctx.Err() != nil {
			return event, data, err
		}
		s.hangUp()
		s.lines = nil
		pause, again := pauseBeforeRetry(err, s.request, s.breaks)
		if s.breaks++; !again || s.breaks > s.t.retries || sleep(s.ctx, pause) != nil {
			return "", nil, err
		}
	}
}

func readRefusal(data []byte) error {
	var refusal sandbox.Refusal
	if err := decode(data, &refusal); err != nil {
		return fmt.Errorf("read the stream's last event: %w", err)
	}
	return &refusal
}

func (s *Stream[T]) readEvent() (event string, data []byte, err error) {
	defer s.silence.Stop()
	id, opened := s.request.lastEventID, time.Now()
	for s.silence.Reset(silenceLimit); s.lines.Scan(); s.silence.Reset(silenceLimit) {
		line := s.lines.Bytes()
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		// An id counts only once its event has arrived whole.
		if len(line) == 0 && (id != s.request.lastEventID || time.Since(opened) > longestPause) {
			s.request.lastEventID, s.breaks = id, 0
		}
		switch {
		case len(line) == 0 && data != nil:
			return event, data, nil
		case len(line) == 0:
			event = ""
		case string(field) == "id":
			id = string(value)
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
	return nil
}

func (t *transport) decodeUpdate(event string, data []byte) (*sandbox.Update, error) {
	var update sandbox.Update
	switch {
	case event == "action", event == "finalized" && t.finalized:
		return &update, decode(data, &update.Action)
	case event == "sandbox":
		return &update, decode(data, &update.Sandbox)
	default:
		return nil, nil // Later servers may send more kinds.
	}
}
