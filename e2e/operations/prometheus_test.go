package operations

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

type rule struct {
	Alert, Record, Expr string
	Annotations         map[string]string
}

func rulesIn(t *testing.T, name string) (rules []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, inRepository(t, "deploy/prometheus/"+name))), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	require.NotEmpty(t, rules)
	return rules
}

func TestAlerts_EachHasACaseAndARunbookEntry(t *testing.T) {
	t.Parallel()
	promtool, dir := testenv.Need(t, "promtool"), inRepository(t, "deploy/prometheus")
	succeed(t, dir, nil, promtool, "check", "config", "prometheus.yml")
	succeed(t, dir, nil, promtool, "test", "rules", "alerts_test.yml")
	cases, runbook := readFile(t, filepath.Join(dir, "alerts_test.yml")), readFile(t, inRepository(t, "docs/monitoring.md"))
	alerts := rulesIn(t, "alerts.yml")
	for _, alert := range alerts {
		assert.Regexp(t, "alertname: "+alert.Alert+`\s+exp_alerts:`, cases, "a case in which it fires")
		assert.Contains(t, cases, "alertname: "+alert.Alert+" }", "a case in which it does not")
		assert.Contains(t, runbook, "\n### "+alert.Alert+"\n")
		assert.Equal(t, "docs/monitoring.md#"+strings.ToLower(alert.Alert), alert.Annotations["runbook"])
	}
	assert.Equal(t, len(alerts), strings.Count(runbook, "\n### Paddock"), "no entry is for an alert that is gone")
}

type prometheus struct {
	t   *testing.T
	url string
}

// startPrometheus runs deploy/prometheus with the stack's addresses, and with its clocks sped up.
func startPrometheus(t *testing.T, stack *dev.Stack) prometheus {
	dir, source := t.TempDir(), inRepository(t, "deploy/prometheus")
	var targets []string
	for _, service := range stack.Services() {
		targets = append(targets, fmt.Sprintf("%q", strings.TrimPrefix(service.MetricsURL, "http://")))
	}
	config, _, found := strings.Cut(readFile(t, filepath.Join(source, "prometheus.yml")), "dns_sd_configs:")
	require.True(t, found)
	config = strings.ReplaceAll(config, "_interval: 10s", "_interval: 1s") + "static_configs: [{targets: [" + strings.Join(targets, ", ") + "]}]\n"
	writeFile(t, filepath.Join(dir, "recording.yml"), readFile(t, filepath.Join(source, "recording.yml")))
	writeFile(t, filepath.Join(dir, "alerts.yml"), regexp.MustCompile(`for: (\d+)m`).ReplaceAllString(readFile(t, filepath.Join(source, "alerts.yml")), "for: ${1}s"))

	address := freeAddress(t)
	startServer(t, answersOK("http://"+address+"/-/ready"), nil, testenv.Need(t, "prometheus"),
		"--config.file="+writeFile(t, filepath.Join(dir, "prometheus.yml"), config), "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address)
	return prometheus{t, "http://" + address}
}

// query requires that the expression parses, and gives the number of its series.
func (p prometheus) query(expression string) int {
	status, body := get(p.url + "/api/v1/query?query=" + url.QueryEscape(expression))
	require.Equal(p.t, http.StatusOK, status, "%s: %s", expression, body)
	var answer struct{ Data struct{ Result []any } }
	require.NoError(p.t, json.Unmarshal([]byte(body), &answer))
	return len(answer.Data.Result)
}

func (p prometheus) await(expression string) {
	p.t.Helper()
	testenv.Eventually(p.t, "series of "+expression, func() bool { return p.query(expression) > 0 })
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, inRepository(t, "deploy/grafana/dashboards/paddock.json"))), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h").Replace(target.Expr))
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

// startLoad keeps actions landing and being refused until stop is called.
func startLoad(t *testing.T, box *teststack.Sandbox) (stop func()) {
	done := make(chan struct{})
	var agents sync.WaitGroup
	for range 3 {
		agents.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
					_, _ = box.ActJSON(t.Context(), []byte(toStranger), client.ActOptions{})
					_, _ = box.ActJSON(t.Context(), []byte(withdrawal), client.ActOptions{})
				}
			}
		})
	}
	stop = sync.OnceFunc(func() { close(done); agents.Wait() })
	t.Cleanup(stop)
	return stop
}

// seriesOf lists the names and labels of all Paddock's series.
func seriesOf(t *testing.T, stack *dev.Stack) (series []string) {
	for _, service := range stack.Services() {
		text, err := service.Metrics(t.Context())
		require.NoError(t, err)
		series = append(series, regexp.MustCompile(`(?m)^paddock_\w+(\{.*\})?`).FindAllString(text, -1)...)
	}
	return series
}

var selector = regexp.MustCompile(`[\w:]*(paddock|process)_[\w:]+(\{[^}]*\})?`)

func TestPrometheus_OnAStackUnderLoad(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prometheus")
	stack := teststack.Processes(t, dev.Config{NoDemo: true, Env: func(_ *dev.Stack, service string, _ int) []string {
		return map[string][]string{"indexer": {"A4_METRIC_LABELS=Bots"}}[service]
	}})
	testenv.Eventually(t, "the first survey", func() bool { return slices.Contains(seriesOf(t, stack), `paddock_label_low_wallets{label="bots"}`) })
	atStart := seriesOf(t, stack)
	prom := startPrometheus(t, stack)
	owner := teststack.NewOwnerOn(t, stack)
	var landed *sandbox.Record
	for range 5 {
		box := owner.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
		landed = box.Land(t, withdrawal)
		box.Refused(t, toStranger, sandbox.CodeDestinationNotAllowed)
	}
	busy, low := owner.NewSandbox(t, teststack.BaselineRules, teststack.SOL), owner.NewSandbox(t, "", teststack.SOL/1000)
	_, err := busy.Owned.SetLabels(t.Context(), "bots", "unlisted")
	require.NoError(t, err)
	_, err = low.Owned.SetLabels(t.Context(), "unlisted")
	require.NoError(t, err)
	stopLoad := startLoad(t, busy)

	for _, query := range dashboardQueries(t) {
		prom.await(query)
	}
	// A healthy stack makes an alert's expression empty, so each series that it reads is looked for on its own.
	for _, rule := range slices.Concat(rulesIn(t, "recording.yml"), rulesIn(t, "alerts.yml")) {
		prom.query(rule.Expr)
		for _, series := range selector.FindAllString(rule.Expr, -1) {
			prom.await(series)
		}
	}
	for _, stage := range strings.Fields("enqueue queue build simulate guard sign send land decode snapshot") {
		prom.await(`paddock_stage_duration_seconds_count{stage="` + stage + `"} > 0`)
	}
	for _, counter := range []string{
		`actions_total{status="queued"}`, `actions_total{status="sent"}`, `actions_total{status="landed"}`, `actions_total{status="rejected"}`,
		"refusals_total", "fees_paid_lamports_total", `http_requests_total{class="2xx"}`, "db_commits_total", "rpc_subscription_up",
	} {
		prom.await("paddock_" + counter + " > 0")
	}
	for _, expression := range []string{
		`label:paddock_landed:ratio5m{label="bots"} == 1`, `label:paddock_fee_lamports:mean5m{label="bots"} > 0`,
		`label:paddock_land_duration_seconds:p50_5m{label="bots"} > 0`,
		`paddock_fleet_value_lamports > 5e9 < 6.001e9`, `paddock_label_value_lamports > 0 < 1e9`, `paddock_label_profit_lamports < 0`,
		`paddock_fleet_low_wallets == 1`, `paddock_label_low_wallets == 0`, `paddock_sealed_records_total > 0`,
	} {
		prom.await(expression)
	}
	stopLoad()
	assert.Equal(t, atStart, seriesOf(t, stack), "sandboxes, agents and actions add no series")
	for _, service := range stack.Services() {
		assert.Contains(t, readFile(t, service.LogFile()), `"action":"`+landed.ID+`"`, "at the default level, the log of %s names the action", service.Name())
	}

	testenv.Eventually(t, "no critical alert", func() bool { return prom.query(`ALERTS{severity="critical"}`) == 0 })
	require.NoError(t, stack.Indexers[0].Stop())
	prom.await(`ALERTS{alertname="PaddockIndexerBehind", alertstate="firing"}`)
}
