package dashboard

import (
	"io"
	"net/http"
	"time"

	"paddock/client"
	"paddock/sandbox"
)

const (
	// changePace is the least time between two signals to one page, however busy its sandboxes are.
	changePace = 250 * time.Millisecond
	keepAlive  = 20 * time.Second
)

// streamChanges tells a page, as server-sent events, that it should read itself again. The events carry no data,
// so that all a page shows comes from its template.
func (v *visit) streamChanges() error {
	stream, err := v.openUpdates()
	if err != nil {
		return err
	}
	defer stream.Close()
	changed := make(chan struct{}, 1)
	go signalUpdates(stream, changed)

	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	// The first signal covers whatever happened between the page and its stream.
	for event := "retry: 2000\ndata: changed\n\n"; v.sendEvent(event); {
		time.Sleep(changePace)
		select {
		case _, open := <-changed:
			if !open {
				return nil
			}
			event = "data: changed\n\n"
		case <-time.After(keepAlive):
			event = ": still here\n\n"
		}
	}
	return nil
}

func (v *visit) openUpdates() (*client.Stream[sandbox.Update], error) {
	if id := v.field("sandbox"); id != "" {
		return v.owner.Sandbox(id).Stream(v.ctx())
	}
	return v.owner.Stream(v.ctx())
}

// signalUpdates closes changed when the stream ends, as it does with the request, the session or the server.
func signalUpdates(stream *client.Stream[sandbox.Update], changed chan<- struct{}) {
	defer close(changed)
	for {
		if _, err := stream.Next(); err != nil {
			return
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

func (v *visit) sendEvent(event string) bool {
	connection := http.NewResponseController(v.w)
	_ = connection.SetWriteDeadline(time.Now().Add(2 * keepAlive))
	_, err := io.WriteString(v.w, event)
	return err == nil && connection.Flush() == nil
}
