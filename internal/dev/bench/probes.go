package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const probeGap = 500 * time.Millisecond

// Latency sums up the times that one kind of urgent request took.
type Latency struct {
	Count    int     `json:"count"`
	MedianMs float64 `json:"medianMs"`
	MaxMs    float64 `json:"maxMs"`
}

// probe is an urgent request on a sandbox that does nothing else.
type probe struct {
	name   string
	once   func(context.Context) (time.Duration, error)
	result *Latency
}

func (p probe) repeat(ctx context.Context, from, until time.Time) error {
	var times []time.Duration
	for time.Sleep(time.Until(from)); len(times) == 0 || time.Now().Before(until); time.Sleep(probeGap) {
		took, err := p.once(ctx)
		if err != nil {
			return fmt.Errorf("%s under overload: %w", p.name, err)
		}
		times = append(times, took)
	}
	slices.Sort(times)
	*p.result = Latency{len(times), 1000 * times[len(times)/2].Seconds(), 1000 * times[len(times)-1].Seconds()}
	return nil
}

func (r *run) setUpProbes(ctx context.Context, result *Overload) ([]probe, error) {
	paused, err := r.provision(ctx, "paused", r.work.rules)
	if err != nil {
		return nil, err
	}
	drawn, err := r.provision(ctx, "withdrawn", r.work.rules)
	if err != nil {
		return nil, err
	}
	result.Pause, result.Withdrawal = &Latency{}, &Latency{}
	probes := []probe{
		{"a pause", r.pausing(paused), result.Pause},
		{"a withdrawal", r.sending(drawn, r.stack.Owner.Sandbox(drawn.id).Sandbox, []byte(`{"action":"withdraw","args":{"lamports":"1000"}}`)), result.Withdrawal},
	}
	if err := r.work.fund(drawn.wallet); err != nil || !r.work.chain.HasPump() {
		return probes, err
	}
	seller, sale, err := r.setUpSeller(ctx)
	if err != nil {
		return nil, err
	}
	result.Sell = &Latency{}
	return append(probes, probe{"a sell", r.sending(seller, seller.sandbox, sale), result.Sell}), nil
}

// setUpSeller gives a sandbox that has bought a coin, and the action that sells a little of it.
func (r *run) setUpSeller(ctx context.Context) (seller *agent, sale []byte, err error) {
	mint, err := r.work.chain.CreateCoin(localnet.CoinOptions{})
	if err != nil {
		return nil, nil, err
	}
	if seller, err = r.provision(ctx, "seller", `{"version":3,"programs":[{"name":"Pump.fun"}],"transferAllowlist":[]}`); err != nil {
		return nil, nil, err
	}
	if err := r.work.fund(seller.wallet); err != nil {
		return nil, nil, err
	}
	const trade = `{"action":"call","args":{"program":"Pump.fun","function":%q,"input":{"mint":"%s",%q:"%d"}}}`
	_, err = seller.sandbox.ActJSON(ctx, fmt.Appendf(nil, trade, "buy", mint, "lamports", 1_000_000_000), client.ActOptions{})
	return seller, fmt.Appendf(nil, trade, "sell", mint, "amount", 1_000_000_000), err
}

func (r *run) pausing(a *agent) func(context.Context) (time.Duration, error) {
	selection := sandbox.Selection{Sandboxes: []string{a.id}}
	return func(ctx context.Context) (time.Duration, error) {
		started := time.Now()
		_, err := r.stack.Owner.Pause(ctx, selection)
		took := time.Since(started)
		if err == nil {
			_, err = r.stack.Owner.Resume(ctx, selection)
		}
		return took, err
	}
}

// sending times an action from its request until the chain is sent a transaction of the wallet. It must then land.
func (r *run) sending(a *agent, through *client.Sandbox, action []byte) func(context.Context) (time.Duration, error) {
	return func(ctx context.Context) (time.Duration, error) {
		sent := make(chan time.Time, 1)
		defer r.work.chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
			if call.Names(a.wallet) {
				select {
				case sent <- time.Now():
				default:
				}
			}
			return nil
		})()
		started := time.Now()
		record, err := through.ActJSON(ctx, action, client.ActOptions{})
		if err == nil {
			err = requireLanded(record)
		}
		if err != nil {
			return 0, err
		}
		return (<-sent).Sub(started), nil
	}
}
