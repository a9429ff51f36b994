package congestion_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
	"paddock/sandbox"
)

const (
	secret            = "key-4f9a27c1"
	lowTip, highTip   = 1000, 5000
	sendTransaction   = "sendTransaction"
	allowsLow, anyTip = `, "maxTipLamports": 1000`, `, "maxTipLamports": 5000`
)

// relays is a stack with a stand-in for each kind of outlet.
type relays struct {
	*teststack.Stack
	sender, jito, sendOnly *localnet.Relay
}

func startRelays(t *testing.T, jitoRate float64, workers int) *relays {
	r := &relays{}
	r.Stack = teststack.Start(t, teststack.Options{Workers: workers, Delivery: func(chain *localnet.Chain) *jobs.Delivery {
		r.sender = must(chain.NewRelay(localnet.RelayRules{Name: "sender", LeastTip: highTip, NeedsPriorityFee: true}))
		r.jito = must(chain.NewRelay(localnet.RelayRules{Name: "jito", LeastTip: lowTip, PerSecond: jitoRate}))
		r.sendOnly = must(chain.NewRelay(localnet.RelayRules{Name: "send-only"}))
		return &jobs.Delivery{SendURLs: []string{r.sendOnly.URL() + "/" + secret}, Relays: []jobs.Relay{
			{Name: "sender", URL: r.sender.URL() + "/fast?api-key=" + secret, TipLamports: highTip, TipAccounts: r.sender.TipAccounts, NeedsPriorityFee: true},
			{Name: "jito", URL: r.jito.URL() + "/" + secret, TipLamports: lowTip, TipAccounts: r.jito.TipAccounts, SendsPerSecond: jitoRate},
		}}
	}})
	return r
}

func TestWorker_Relays_EachActionGoesWhereItsRulesAllow(t *testing.T) {
	t.Parallel()
	r := startRelays(t, 0, 1)
	r.Chain.SetFaults(localnet.Faults{Sends: localnet.Drop})
	require.Nil(t, r.NewSandbox(t, rules(""), sol).Land(t, teststack.Withdraw(1)).TipLamports)
	require.Empty(t, r.sender.Calls())
	require.Empty(t, r.jito.Calls())

	r.sendOnly.SetFaults(localnet.Faults{Sends: localnet.Drop})
	require.EqualValues(t, lowTip, *r.NewSandbox(t, rules(allowsLow), sol).Land(t, teststack.Withdraw(1)).TipLamports)
	require.Empty(t, r.sender.Calls())
	require.EqualValues(t, highTip, *r.NewSandbox(t, rules(anyTip), sol).Land(t, teststack.Withdraw(1)).TipLamports)
	require.Zero(t, r.sender.Refused()+r.jito.Refused()+r.sendOnly.Refused())
}

func TestWorker_Relays_NoActionTipsPastTheRate(t *testing.T) {
	t.Parallel()
	r := startRelays(t, 0.001, 1)
	box := r.NewSandbox(t, rules(allowsLow), sol)
	require.NotNil(t, box.Land(t, teststack.Withdraw(1)).TipLamports)
	for range 3 {
		require.Nil(t, box.Land(t, teststack.Withdraw(1)).TipLamports)
	}
	require.Equal(t, 1, r.jito.Calls()[sendTransaction])
}

func TestWorker_Relays_AnotherWorkerFindsTheRelayInTheBytes(t *testing.T) {
	t.Parallel()
	r := startRelays(t, 0, teststack.None)
	stop := r.StartWorker()
	box := r.NewSandbox(t, rules(allowsLow), sol)
	r.Chain.PauseSlots()
	for _, endpoint := range []*localnet.Endpoint{r.Chain.Endpoint, r.sendOnly.Endpoint, r.jito.Endpoint} {
		endpoint.SetFaults(localnet.Faults{Sends: localnet.Drop})
	}
	id := must(box.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(1)), client.ActOptions{Wait: client.NoWait})).ID
	testenv.Eventually(t, "the first send", func() bool { return r.jito.Calls()[sendTransaction] > 0 })
	stop()

	r.jito.SetFaults(localnet.Faults{})
	r.StartWorker()
	r.Chain.ResumeSlots()
	record := must(box.Action(teststack.Context(t), id, testenv.Patience/2, false))
	require.Equal(t, sandbox.StatusLanded, record.Status)
	require.Empty(t, r.sender.Calls())
}

func TestWorker_Relays_AFailureGoesAnotherWayAndShowsNoKey(t *testing.T) {
	t.Parallel()
	r := startRelays(t, 0, 1)
	r.sender.Before("", localnet.Always(localnet.HTTPStatus(http.StatusForbidden, "bad key "+secret)))
	r.sendOnly.SetFaults(localnet.Faults{Down: true})
	r.NewSandbox(t, rules(anyTip), sol).Land(t, teststack.Withdraw(1))

	log := r.Log()
	require.Contains(t, log, "send to sender: it answered HTTP 403")
	require.Contains(t, log, "send to send-only endpoint 0: it could not be reached")
	for _, hidden := range []string{secret, r.sender.URL()[len("http://"):], r.sendOnly.URL()[len("http://"):]} {
		require.NotContains(t, log, hidden)
	}
}
