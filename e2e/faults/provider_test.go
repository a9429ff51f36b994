package faults

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func (s *scene) scrape() string {
	scrape := httptest.NewRecorder()
	s.Metrics.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	return scrape.Body.String()
}

func TestProvider_RefusedSimulations_CostNoSecondBuild(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		// The pauses add up to more than a lease, so the sweeper would step in too if the lease were not renewed.
		s.Chain.Before("simulateTransaction", localnet.Times(2, localnet.RateLimited(localnet.BodyJSONRPC, 3*time.Second)))
		requireEnd(t, s.box, s.start(), sandbox.StatusLanded)
		assert.Contains(t, s.scrape(), `paddock_stage_duration_seconds_count{stage="build"} 1`+"\n")
	})
}

func TestProvider_LimitedFeeQueries_HoldUpNoAction(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		for _, method := range []string{"getRecentPrioritizationFees", "getPriorityFeeEstimate"} {
			s.Chain.Before(method, localnet.Always(localnet.RateLimited(localnet.BodyJSONRPC, 5*time.Minute)))
		}
		requireEnd(t, s.box, s.start(), sandbox.StatusLanded)
		assert.Equal(t, 1, s.Chain.Calls()["getRecentPrioritizationFees"])
	})
}

func TestProvider_BlockhashLabelledWithANewerSlot_KeepsNoTrialWaiting(t *testing.T) {
	play(t, teststack.Options{}, func(s *scene) {
		slot := regexp.MustCompile(`"slot":(\d+)`)
		s.Chain.After("getLatestBlockhash", func(call *localnet.Call) *localnet.Reply {
			confirmed, _ := strconv.Atoi(string(slot.FindSubmatch(call.Result)[1]))
			return localnet.Result(slot.ReplaceAllString(string(call.Result), `"slot":`+strconv.Itoa(confirmed+4)))
		})
		requireEnd(t, s.box, s.start(), sandbox.StatusLanded)
		assert.Contains(t, s.scrape(), `paddock_rpc_requests_total{method="simulateTransaction",outcome="behind"} 0`)
	})
}

func TestProvider_ShortLists_WedgeNoIndexer(t *testing.T) {
	play(t, teststack.Options{Indexers: teststack.None}, func(s *scene) {
		for _, method := range []string{"getSignatureStatuses", "getMultipleAccounts"} {
			s.Chain.Before(method, func(call *localnet.Call) *localnet.Reply {
				var list []string
				if json.Unmarshal(call.Params[0], &list) == nil && len(list) <= 5 {
					return nil
				}
				return localnet.HTTPStatus(http.StatusRequestEntityTooLarge, `{"error":{"code":-32615,"message":"`+method+` is limited to a 5 range"}}`)
			})
		}
		var ids []string
		for range 12 {
			ids = append(ids, s.start())
		}
		for _, id := range ids {
			awaitStatus(t, s.box, id, sandbox.StatusSent)
		}
		s.StartIndexer()
		for _, id := range ids {
			requireEnd(t, s.box, id, sandbox.StatusLanded)
		}
	})
}

func TestProvider_NoSearch_SaysWhatToGiveInstead(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{})
	stack.Chain.Before("getProgramAccounts", localnet.Always(localnet.HTTPStatus(http.StatusForbidden, "Not in your plan.")))
	box := stack.NewSandbox(t, `{"version":3,"programs":[{"name":"Kamino Lending"}]}`, teststack.SOL)
	refusal := box.Refused(t, `{"action":"call","args":{"program":"Kamino Lending","function":"deposit","input":{"mint":"`+
		box.Owner.Address.String()+`","amount":"1"}}}`, sandbox.CodeIntentInvalid)
	require.Contains(t, refusal.Message, "Not in your plan.")
	require.Contains(t, refusal.Hint, "input.reserve")
}

func TestProvider_IndexerBehind_WhatHasLandedIsNotSentAgain(t *testing.T) {
	play(t, teststack.Options{Indexers: teststack.None}, func(s *scene) {
		var ids []string
		for range 24 {
			ids = append(ids, s.start())
		}
		// With no indexer, only the rebroadcaster asks for statuses.
		s.awaitCalls("getSignatureStatuses", 2)
		testenv.Eventually(t, "a round that leaves landed transactions out", func() bool {
			before := s.Chain.Calls()["sendTransaction"]
			s.awaitCalls("getSignatureStatuses", 1)
			return s.Chain.Calls()["sendTransaction"]-before < 4
		})
		s.StartIndexer()
		for _, id := range ids {
			requireEnd(t, s.box, id, sandbox.StatusLanded)
		}
	})
}
