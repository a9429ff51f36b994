package bench

import (
	"context"

	"paddock/client"
	"paddock/sandbox"
)

// setUpBatches makes one more agent, which is granted every sandbox, and gives the function that sends the run's
// actions through it, r.Batch to a request. As many actions are in flight as without batches.
func (r *run) setUpBatches(ctx context.Context, agents []*agent) (load func(context.Context) error, err error) {
	const name = "batcher"
	key := sandbox.NewAgentKey()
	if _, err := r.stack.Owner.CreateAgent(ctx, sandbox.AgentSpec{Name: name, Key: key}); err != nil {
		return nil, err
	}
	err = inParallel(ctx, len(agents), setUpConcurrency, func(ctx context.Context, i int) error {
		_, err := r.stack.Owner.Sandbox(agents[i].id).Grant(ctx, name, sandbox.GrantTerms{Actions: []string{sandbox.ActionInvoke}})
		return err
	})
	if err != nil {
		return nil, err
	}
	action, err := sandbox.ParseAction(r.work.action)
	if err != nil {
		return nil, err
	}
	batcher, err := client.New(r.stack.APIURL, key, r.connections, client.WithRetries(patientRetries))
	send := func(ctx context.Context, number int) error {
		first := number * r.Batch
		batch := make([]client.BatchAction, min(r.Batch, r.Actions-first))
		for i := range batch {
			batch[i] = client.BatchAction{Sandbox: agents[(first+i)%len(agents)].id, Request: *action}
		}
		for i, outcome := range batcher.ActMany(ctx, batch, 0) {
			if outcome.Err != nil {
				return outcome.Err
			}
			if err := agents[(first+i)%len(agents)].count(outcome.Record); err != nil {
				return err
			}
		}
		return nil
	}
	return func(ctx context.Context) error {
		return inParallel(ctx, (r.Actions+r.Batch-1)/r.Batch, max(1, r.InFlight/r.Batch), send)
	}, err
}
