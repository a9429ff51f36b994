package faults

import (
	"encoding/base64"
	"flag"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
	"paddock/sandbox"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases to run out, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "5")
	testenv.Main(m)
}

var memoForm = regexp.MustCompile(jobs.MemoPrefix + `([0-9a-f-]{36})`)

// auditor sees every transaction that is sent, whether or not it lands.
type auditor struct {
	chain *localnet.Chain

	mu     sync.Mutex
	sentAs map[string]map[solana.Signature]int
}

func newAuditor(chain *localnet.Chain) *auditor {
	a := &auditor{chain: chain, sentAs: map[string]map[solana.Signature]int{}}
	a.watch(chain.Endpoint)
	return a
}

func (a *auditor) watch(endpoint *localnet.Endpoint) {
	endpoint.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		bytes, _ := base64.StdEncoding.DecodeString(strings.Trim(string(call.Params[0]), `"`))
		if memo := memoForm.FindSubmatch(bytes); memo != nil {
			a.mu.Lock()
			defer a.mu.Unlock()
			id := string(memo[1])
			if a.sentAs[id] == nil {
				a.sentAs[id] = map[solana.Signature]int{}
			}
			a.sentAs[id][call.Signature()]++
		}
		return nil
	})
}

func (a *auditor) sends(actionID string) (count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, times := range a.sentAs[actionID] {
		count += times
	}
	return count
}

// settled waits until each of the sandbox's actions has ended, and gives them.
func settled(t *testing.T, box *teststack.Sandbox) (records []sandbox.Record) {
	t.Helper()
	testenv.Eventually(t, "every action to end", func() bool {
		records = nil
		for record, err := range box.Owned.History(t.Context(), sandbox.HistoryQuery{Limit: 100}) {
			if err != nil || !record.Done() || (record.NetworkFeeLamports != nil && !record.Finalized) {
				return false
			}
			if record.Action != sandbox.ActionExternal {
				records = append(records, record)
			}
		}
		return true
	})
	return records
}

// audit checks that no action was signed or paid twice, none was lost, and every record and limit agrees with the chain.
func (a *auditor) audit(t *testing.T, boxes ...*teststack.Sandbox) (statuses map[sandbox.Status]int) {
	t.Helper()
	records := map[*teststack.Sandbox][]sandbox.Record{}
	for _, box := range boxes {
		records[box] = settled(t, box)
	}
	ledger, err := a.chain.Ledger()
	require.NoError(t, err)
	statuses = map[sandbox.Status]int{}
	for _, box := range boxes {
		onChain := map[string]*localnet.Landed{}
		var spent sandbox.Amount
		for i := range ledger {
			if landed := &ledger[i]; landed.Keys[0] == box.Wallet && !landed.Setup {
				id := strings.TrimPrefix(landed.Memos[len(landed.Memos)-1], jobs.MemoPrefix)
				assert.NotContains(t, onChain, id, "paid twice")
				onChain[id] = landed
				spent += sandbox.Amount(-landed.LamportChange(box.Wallet))
			}
		}
		for _, record := range records[box] {
			statuses[record.Status]++
			a.checkRecord(t, box, record, onChain[record.ID])
			delete(onChain, record.ID)
		}
		assert.Empty(t, onChain, "on chain with no record")
		checkLimit(t, box, spent)
	}
	return statuses
}

func (a *auditor) checkRecord(t *testing.T, box *teststack.Sandbox, record sandbox.Record, landed *localnet.Landed) {
	t.Helper()
	a.mu.Lock()
	for signature := range a.sentAs[record.ID] {
		assert.Equal(t, record.Signature, signature.String(), "action %s was sent as other bytes than were stored", record.ID)
	}
	a.mu.Unlock()
	if landed == nil {
		assert.Contains(t, []sandbox.Status{sandbox.StatusRejected, sandbox.StatusExpired}, record.Status, "action %s is not on chain", record.ID)
		return
	}
	want := sandbox.StatusLanded
	if landed.Err != "" {
		want = sandbox.StatusFailed
	}
	if assert.Equal(t, want, record.Status, "action %s", record.ID) {
		before, after := sandbox.Amount(landed.PreBalances[0]), sandbox.Amount(landed.PostBalances[0])
		assert.Equal(t, []any{landed.Signature.String(), landed.Slot, sandbox.Amount(landed.Fee), sandbox.Change(before, after)},
			[]any{record.Signature, record.Slot, *record.NetworkFeeLamports, *record.SolDelta}, "action %s of %s", record.ID, box.Name)
	}
}

func checkLimit(t *testing.T, box *teststack.Sandbox, spent sandbox.Amount) {
	t.Helper()
	status, err := box.Status(t.Context())
	require.NoError(t, err)
	for _, limit := range status.Limits {
		if limit.Meter == sandbox.MeterOutflow {
			assert.LessOrEqual(t, spent, limit.Cap, "the limit was passed")
			assert.Equal(t, []sandbox.Amount{spent, 0}, []sandbox.Amount{limit.Used, limit.Reserved}, "used and reserved")
			return
		}
	}
	t.Error("the sandbox has no window to audit")
}

const (
	payment = 1_000_000
	// rules have a window, so that the audit can compare its use with the chain.
	rules = `{"version":3,"programs":[],"transferAllowlist":[],"limits":{"window":{"lamports":"1000000000","windowSeconds":86400}}}`
)

func pay(box *teststack.Sandbox) string { return teststack.Transfer(box.Owner.Address, payment) }

func validFor(seconds, action string) string {
	return `{"validForSeconds":` + seconds + "," + strings.TrimPrefix(action, "{")
}

// start has an action accepted, and gives its id.
func start(t *testing.T, box *teststack.Sandbox, action string) string {
	t.Helper()
	record, err := box.ActJSON(teststack.Context(t), []byte(action), client.ActOptions{Wait: client.NoWait})
	require.NoError(t, err)
	return record.ID
}

func await(t *testing.T, box *teststack.Sandbox, id, what string, holds func(*sandbox.Record) bool) (record *sandbox.Record) {
	t.Helper()
	testenv.Eventually(t, "the action to be "+what, func() bool {
		var err error
		record, err = box.Action(t.Context(), id, 0, false)
		return err == nil && holds(record)
	})
	return record
}

func awaitStatus(t *testing.T, box *teststack.Sandbox, id string, status sandbox.Status) *sandbox.Record {
	t.Helper()
	return await(t, box, id, string(status), func(r *sandbox.Record) bool { return r.Status == status })
}

// requireEnd waits for an action to be done, and requires that status of it.
func requireEnd(t *testing.T, box *teststack.Sandbox, id string, status sandbox.Status) *sandbox.Record {
	t.Helper()
	record := await(t, box, id, "done", (*sandbox.Record).Done)
	require.Equal(t, status, record.Status, record.Error)
	return record
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-teststack.Context(t).Done():
		t.Fatal("gave up waiting for " + what)
	}
	return value
}
