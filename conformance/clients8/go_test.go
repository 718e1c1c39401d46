//go:build full

package clients8

import (
	"context"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/camunda/zeebe/clients/go/v8/pkg/entities"
	"github.com/camunda/zeebe/clients/go/v8/pkg/worker"
	"github.com/camunda/zeebe/clients/go/v8/pkg/zbc"
)

// until repeats a search that has to wait for a worker, and returns its first item.
func (p *potok) until(kind string, filter fields) fields {
	p.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if items := p.search(kind, filter); len(items) > 0 {
			return items[0]
		}
	}
	p.t.Fatalf("no %s match %v", kind, filter)
	return nil
}

// The Go client of this version cannot name a tenant.
func TestGo(t *testing.T) {
	t.Parallel()
	p, ctx := start(t, true), context.Background()
	p.tenants = []string{"<default>"}
	p.must("PUT /api/v1/grants", fields{"tenant": "", "user": "client", "roles": []string{"modeller", "operator"}}, nil)
	client := sure(zbc.NewClient(&zbc.ClientConfig{GatewayAddress: p.GRPC, UsePlaintextConnection: true,
		CredentialsProvider: sure(zbc.NewOAuthCredentialsProvider(&zbc.OAuthProviderConfig{
			ClientID: "client", ClientSecret: p.secret, Audience: "zeebe-api",
			AuthorizationServerURL: p.URL + "/oauth/token",
			Cache:                  sure(zbc.NewOAuthYamlCredentialsCache(filepath.Join(t.TempDir(), "credentials"))),
		}))}))
	defer client.Close()

	deploy := client.NewDeployResourceCommand()
	for _, file := range sure(filepath.Glob(filepath.Join(models(t), "*"))) {
		deploy = deploy.AddResourceFile(file)
	}
	if deployed := sure(deploy.Send(ctx)); len(deployed.Deployments) != 7 {
		t.Fatalf("deployed %v", deployed)
	}
	for jobType, handle := range map[string]worker.JobHandler{
		"charge": func(jobs worker.JobClient, job entities.Job) {
			if variables := sure(job.GetVariablesAsMap()); variables["card"] == "expired" {
				sure(jobs.NewFailJobCommand().JobKey(job.Key).Retries(0).ErrorMessage("the card has expired").Send(ctx))
			} else {
				sure(sure(jobs.NewCompleteJobCommand().JobKey(job.Key).VariablesFromMap(fields{"receipt": "paid 7"})).
					Send(ctx))
			}
		},
		"ship": func(jobs worker.JobClient, job entities.Job) {
			sure(jobs.NewThrowErrorCommand().JobKey(job.Key).ErrorCode("no-stock").Send(ctx))
		},
	} {
		defer client.NewJobWorker().JobType(jobType).Handler(handle).RequestTimeout(time.Second).Open().Close()
	}

	sure(sure(client.NewPublishMessageCommand().MessageName("paid").CorrelationKey("7").TimeToLive(time.Hour).
		VariablesFromMap(fields{"amount": 12})).Send(ctx))
	order := sure(sure(client.NewCreateInstanceCommand().BPMNProcessId("order").LatestVersion().
		VariablesFromMap(fields{"orderId": "7", "card": "expired"})).Send(ctx)).ProcessInstanceKey
	incident := p.until("incidents", fields{"processInstanceKey": order})
	key := func(name string) int64 { return sure(strconv.ParseInt(incident[name].(string), 10, 64)) }
	sure(sure(client.NewSetVariablesCommand().ElementInstanceKey(order).VariablesFromMap(fields{"card": "new"})).
		Send(ctx))
	sure(client.NewUpdateJobRetriesCommand().JobKey(key("jobKey")).Retries(1).Send(ctx))
	sure(client.NewResolveIncidentCommand().IncidentKey(key("incidentKey")).Send(ctx))
	p.until("process-instances", fields{"processInstanceKey": order, "state": "COMPLETED"})
	p.checkOrders()

	quote := sure(sure(client.NewCreateInstanceCommand().BPMNProcessId("quote").LatestVersion().
		VariablesFromMap(fields{"total": 500})).
		WithResult().FetchVariables("percent").Send(ctx))
	if quote.Variables != `{"percent":5}` {
		t.Errorf("the quote is %s", quote.Variables)
	}
}
