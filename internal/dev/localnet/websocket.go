package localnet

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/coder/websocket"
	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/fastjson"
	"paddock/internal/dev/localnet/internal/render"
)

// subscription follows one thing on a WebSocket.
type subscription struct {
	kind string
	request
	// poll notifies of what has changed since it last ran, and reports whether the subscription goes on. notify opens
	// a notification, calls write for its result, and queues it.
	poll func(notify func(write func())) bool
}

// socket is one WebSocket client. A single goroutine uses it.
type socket struct {
	endpoint      *Endpoint
	subscriptions map[int]*subscription
	lastID        int
	outbox        []render.JSON
}

// CutWebSockets drops the endpoint's open WebSockets. Clients may connect again.
func (e *Endpoint) CutWebSockets() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cutSockets()
	e.sockets, e.cutSockets = context.WithCancel(e.chain.life)
}

func (e *Endpoint) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	ctx, cancel := context.WithCancel(e.sockets)
	e.mu.Unlock()
	defer cancel()
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	inbox := make(chan []byte)
	go receive(ctx, cancel, conn, inbox)
	for s := (socket{endpoint: e, subscriptions: map[int]*subscription{}}); ; s.outbox = nil {
		nextBlock := s.poll()
		for _, message := range s.outbox {
			if conn.Write(ctx, websocket.MessageText, message) != nil {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-nextBlock:
		case message := <-inbox:
			if conn.Write(ctx, websocket.MessageText, s.answer(message)) != nil {
				return
			}
		}
	}
}

func receive(ctx context.Context, cancel func(), conn *websocket.Conn, inbox chan<- []byte) {
	defer cancel()
	for {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		select {
		case inbox <- message:
		case <-ctx.Done():
		}
	}
}

// poll fills the outbox and returns a channel that closes with the next block.
func (s *socket) poll() <-chan struct{} {
	chain, faults := s.endpoint.chain, s.endpoint.faults.Load()
	chain.mu.RLock()
	defer chain.mu.RUnlock()
	for _, id := range slices.Sorted(maps.Keys(s.subscriptions)) {
		sub := s.subscriptions[id]
		sub.faults = faults
		goesOn := sub.locate(sub.Commitment) == nil && sub.poll(func(write func()) {
			if faults.SilentSlots {
				return
			}
			sub.out = new(render.JSON).S(`{"jsonrpc":"2.0","method":"`).S(sub.kind).S(`Notification","params":{"result":`)
			write()
			s.outbox = append(s.outbox, *sub.out.S(`,"subscription":`).I(id).S("}}"))
		})
		if !goesOn {
			delete(s.subscriptions, id)
		}
	}
	return chain.nextBlock
}

func (s *socket) answer(message []byte) (out render.JSON) {
	var in envelope
	if err := fastjson.Unmarshal(message, &in); err != nil {
		writeError(&out, nil, unreadable(message))
		return out
	}
	s.endpoint.count(in.Method)
	sub := &subscription{request: request{chain: s.endpoint.chain, faults: s.endpoint.faults.Load(), params: in.Params}}
	var err error
	if out.S(`{"jsonrpc":"2.0","result":`); strings.HasSuffix(in.Method, "Unsubscribe") {
		err = s.unsubscribe(sub)
		out.Bool(true)
	} else if err = sub.start(in.Method); err == nil {
		s.lastID++
		s.subscriptions[s.lastID] = sub
		out.I(s.lastID)
	}
	if err != nil {
		out = nil
		writeError(&out, in.ID, err)
		return out
	}
	writeID(&out, in.ID)
	return out
}

func (s *socket) unsubscribe(call *subscription) error {
	var id int
	if call.param(0, &id) != nil || s.subscriptions[id] == nil {
		return invalid("Invalid subscription id.")
	}
	delete(s.subscriptions, id)
	return nil
}

func (sub *subscription) start(method string) error {
	if err := sub.readOptions(1); err != nil {
		return err
	}
	sub.chain.mu.RLock()
	defer sub.chain.mu.RUnlock()
	if err := sub.locate(sub.Commitment); err != nil {
		return err
	}
	sub.kind = strings.TrimSuffix(method, "Subscribe")
	switch method {
	case "slotSubscribe":
		sub.followSlots()
		return nil
	case "signatureSubscribe":
		return sub.followSignature()
	case "accountSubscribe":
		return sub.followAccount()
	}
	return failure(codeNoMethod, "Method not found")
}

func (sub *subscription) followSlots() {
	l := sub.chain.ledger
	told := l.CountUpTo(sub.newest.Slot)
	sub.poll = func(notify func(func())) bool {
		for reached := l.CountUpTo(sub.newest.Slot); told < reached; told++ {
			slot, parent := l.Blocks()[told].Slot, l.Blocks()[told-1].Slot
			notify(func() {
				sub.out.S(`{"slot":`).U(slot).S(`,"parent":`).U(parent).S(`,"root":`).U(min(sub.final.Slot, parent)).S("}")
			})
		}
		return true
	}
}

func (sub *subscription) followSignature() error {
	var signature solana.Signature
	sub.poll = func(notify func(func())) bool {
		entry, _, landed := sub.find(signature)
		if landed {
			notify(func() { sub.value().S(`{"err":`).S(entry.Err.JSON()).S("}}") })
		}
		return !landed
	}
	return sub.param(0, &signature)
}

func (sub *subscription) followAccount() error {
	address, err := sub.addressParam()
	if err != nil {
		return err
	}
	format, err := sub.accountFormat("binary")
	told := sub.account(address)
	sub.poll = func(notify func(func())) bool {
		if account := sub.account(address); !account.Equal(told) {
			if told = account; account == nil {
				account = &Account{}
			}
			notify(func() {
				if start := len(*sub.value()); sub.out.Account(account, format) != nil {
					*sub.out = (*sub.out)[:start]
					_ = sub.out.Account(account, render.AccountFormat{Encoding: "base64"}) // base64 takes any size
				}
				sub.out.S("}")
			})
		}
		return true
	}
	return err
}
