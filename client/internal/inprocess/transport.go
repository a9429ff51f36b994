// Package inprocess carries HTTP requests to a handler in the same process.
package inprocess

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// Transport is an http.RoundTripper whose responses stream from Handler as it writes them.
type Transport struct {
	Handler http.Handler
}

// RoundTrip returns once the handler has written its header. Closing the body cancels the handler's context.
func (t Transport) RoundTrip(outgoing *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(outgoing.Context())
	incoming := outgoing.Clone(ctx)
	incoming.RequestURI = outgoing.URL.RequestURI()
	if incoming.Body == nil {
		incoming.Body = http.NoBody
	}
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	w := &responseWriter{header: http.Header{}, body: writer, started: make(chan *http.Response, 1)}
	go t.serve(w, incoming)

	select {
	case response := <-w.started:
		response.Request = outgoing
		response.Body = body{reader, cancel}
		return response, nil
	case <-ctx.Done():
		cancel()
		return nil, ctx.Err()
	}
}

func (t Transport) serve(w *responseWriter, incoming *http.Request) {
	defer func() {
		// As under net/http, a handler that panics breaks one response, not the process.
		if cause := recover(); cause != nil {
			w.WriteHeader(http.StatusInternalServerError)
			w.body.CloseWithError(fmt.Errorf("the handler panicked: %v", cause))
		}
	}()
	t.Handler.ServeHTTP(w, incoming)
	w.WriteHeader(http.StatusOK)
	w.body.CloseWithError(nil)
}

type body struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (b body) Close() error {
	b.cancel()
	return b.PipeReader.Close()
}

type responseWriter struct {
	header  http.Header
	body    *io.PipeWriter
	started chan *http.Response
	wrote   bool
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) WriteHeader(status int) {
	if w.wrote {
		return
	}
	w.wrote = true
	w.started <- &http.Response{
		Status: strconv.Itoa(status) + " " + http.StatusText(status), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: w.header.Clone(), ContentLength: -1,
	}
}

func (w *responseWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(data)
}

func (w *responseWriter) Flush() { w.WriteHeader(http.StatusOK) }
