package guard_test

import (
	"testing"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func TestGuard_Judge_Instructions(t *testing.T) {
	t.Parallel()
	const refused = sandbox.CodeGuardInstructionNotAllowlisted
	pump, event := programID("Pump.fun"), []byte{0xe4, 0x45, 0xa5, 0x2e, 0x51, 0xcb, 0x9a, 0x1d, 1}
	beneath := func(inner func(s *scene) *chain.Call) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(wallet, coin, 0), 10, 10, inner(s))) }
	}
	top := func(call func(s *scene) *chain.Call) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(call(s)) }
	}
	emit := func(s *scene) *chain.Call { return s.raw(pump, nil, event) }
	price := func(s *scene) *chain.Call { return s.base(baseline.ComputeBudget, "setComputeUnitPrice", nil, 1) }
	create := func(s *scene) *chain.Call { return s.create(named("userVolumeAccumulator"), rent) }
	judge(t, []row{
		{"an event", pumpOnly, beneath(emit), passes},
		{"an event's tag at the top", pumpOnly, top(emit), refused},
		{"an event that makes calls", pumpOnly, beneath(func(s *scene) *chain.Call { return s.raw(pump, nil, event, s.pay(curve, 1)) }), refused},
		{"one that is not listed", `"programs": [{"name": "Pump.fun", "instructions": ["buyV2"]}]`, beneath(emit), refused},
		{"one with no policy", pumpOnly, top(func(s *scene) *chain.Call { return s.anchor(pump, "create") }), refused},
		{"one outside the safe set", pumpOnly, top(func(s *scene) *chain.Call { return s.call("Pump.fun", "extendAccount", nil, nil) }), refused},
		{"a helper's other instruction", pumpOnly, beneath(func(s *scene) *chain.Call { return s.anchor(programID("Pump Fees"), "sweep_buyback") }), refused},
		{"a compute price at the top", pumpOnly, top(price), passes},
		{"a compute price beneath a program", pumpOnly, beneath(price), refused},
		{"account creation beneath a program", pumpOnly, beneath(create), passes},
		{"account creation at the top", pumpOnly, top(create), refused},
		{"an unknown token tag", pumpOnly, beneath(func(s *scene) *chain.Call { return s.raw(baseline.Token, nil, []byte{200}) }), refused},
		{"a confidential transfer", pumpOnly, beneath(func(s *scene) *chain.Call { return s.raw(baseline.Token2022, nil, []byte{27, 7}) }), refused},
		{"a transfer cut short", pumpOnly, top(func(s *scene) *chain.Call { return s.raw(baseline.System, list{wallet, friend}, []byte{2, 0, 0, 0, 1}) }), refused},
		{"a transfer with one account", pumpOnly, top(func(s *scene) *chain.Call { return s.base(baseline.System, "transfer", list{wallet}, 1) }), refused},
		{"a batch cut short", pumpOnly, beneath(func(s *scene) *chain.Call { return s.raw(baseline.Token, nil, []byte{255, 0, 9, 3}) }), refused},
		{"a freeze in a batch", pumpOnly, beneath(func(s *scene) *chain.Call {
			return s.raw(baseline.Token, list{stranger, coin, curve}, []byte{255, 3, 1, 10})
		}), refused},
		{"a call that the node could not give raw", pumpOnly, beneath(func(*scene) *chain.Call {
			return &chain.Call{Program: baseline.Memo, Unreadable: "novel"}
		}), refused},
	})
}
