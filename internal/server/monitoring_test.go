package server_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/server"
)

func TestTheDashboardAndTheAlertsNameOnlyWhatIsServed(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{NoAuth: true})
	// Some metrics have a series only while something is amiss.
	n.deploy("process one\n start s\n job work\n s -> work")
	n.start("one", nil)
	n.post(201, "/workspaces", fields{"key": "it", "processKey": "missing"})
	n.post(201, "/workspaces/it/tickets", fields{"title": "Stuck"})
	var served string
	eventually(t, "a job is unserved", func() bool {
		served = n.want(200, "GET /metrics", nil).body
		return strings.Contains(served, "\npotok_jobs_unserved{")
	})

	selector := regexp.MustCompile(`\b((?:potok|go|process)_\w+)(\{[^}]*\})?`)
	grouping := regexp.MustCompile(`by \(([^)]*)\) \((?:rate\()?(\w+)`)
	matcher := regexp.MustCompile(`(\w+)(=~|!~|=)"([^"]*)"`)
	need := func(file, metric, label, value string) {
		series := "(?m)^" + metric + "[ {]"
		if !slices.Contains([]string{"", "job", "instance"}, label) { // Prometheus adds those
			series = "(?m)^" + metric + `\{(.*,)?` + label + `="` + value + `"`
		}
		if !regexp.MustCompile(series).MatchString(served) {
			t.Errorf("%s needs %s, which is not served", file, series)
		}
	}
	for _, file := range []string{"deploy/grafana/potok.json", "deploy/prometheus/alerts.yaml",
		"docs/observability.md"} {
		data, err := os.ReadFile("../../" + file)
		text := strings.ReplaceAll(string(data), `\"`, `"`)
		selectors := selector.FindAllStringSubmatch(text, -1)
		if len(selectors) < 8 {
			t.Fatalf("%s names %d metrics: %v", file, len(selectors), err)
		}
		for _, s := range selectors {
			need(file, s[1], "", "")
			for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
				values := strings.Split(m[3], "|")
				if s[1] == "potok_http_requests_total" || m[2] == "!~" { // this server has failed no request
					values = []string{".*"}
				}
				for _, value := range values {
					need(file, s[1], m[1], value)
				}
			}
		}
		for _, g := range grouping.FindAllStringSubmatch(text, -1) {
			for label := range strings.SplitSeq(g[1], ", ") {
				need(file, g[2], label, ".*")
			}
		}
	}
}
