package native

import (
	"cmp"
	"context"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

// Definition is one version of a process, a decision, a DMN file or a form.
type Definition struct {
	Key         int64     `json:"key"`
	Kind        string    `json:"kind" enum:"process,decision,requirements,form" doc:"A DMN file, with all its decisions, is of the kind requirements."`
	Tenant      string    `json:"tenant"`
	ID          string    `json:"id"`
	Version     int       `json:"version"`
	VersionTag  string    `json:"versionTag,omitempty"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Dialect     string    `json:"dialect,omitempty" enum:"bpmn,camunda7,camunda8"`
	HistoryTTL  string    `json:"historyTimeToLive,omitempty"`
	Deployment  int64     `json:"deployment"`
	Deployed    time.Time `json:"deployed"`
	Resource    int64     `json:"resource"`
	File        string    `json:"file"`
	Startable   bool      `json:"startable" doc:"Whether a task list should offer to start it."`
	HasForm     bool      `json:"hasForm" doc:"Whether its start event has a form."`
	Suspended   bool      `json:"suspended"`
}

func definitionOf(d engine.Definition) Definition {
	return Definition{d.Key, string(d.Kind), d.Tenant, d.ID, d.Version, d.VersionTag, d.Name, d.Description,
		string(d.Dialect), d.HistoryTTL,
		d.Deployment, d.Deployed.Time(), d.Resource, d.File, d.Startable, d.StartForm, d.Suspended}
}

// Deployment is a set of files that were deployed together.
type Deployment struct {
	Key        int64     `json:"key"`
	Tenant     string    `json:"tenant"`
	Name       string    `json:"name,omitempty"`
	Deployed   time.Time `json:"deployed"`
	DeployedBy string    `json:"deployedBy,omitempty"`
}

func deploymentOf(d engine.Deployment) Deployment {
	return Deployment{d.Key, d.Tenant, d.Name, d.Deployed.Time(), d.DeployedBy}
}

// Resource is a deployed file.
type Resource struct {
	Key    int64  `json:"key"`
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

func resourceOf(r engine.Resource) Resource { return Resource{r.Key, r.Name, r.Digest} }

// DeploymentDetail is a deployment with its files and what they define.
type DeploymentDetail struct {
	Deployment
	Resources   []Resource   `json:"resources"`
	Definitions []Definition `json:"definitions"`
}

type definitionQuery struct {
	Listing
	TenantFilter
	Kind       []string       `query:"kind,explode" enum:"process,decision,requirements,form"`
	ID         string         `query:"id"`
	Version    int            `query:"version"`
	Latest     optional[bool] `query:"latest"`
	Deployment int64          `query:"deployment"`
	Search     string         `query:"search" maxLength:"255" doc:"A part of the id or the name."`
}

func (a *API) deploymentReads() {
	reply(a, op{id: "listDeployments", route: "GET /deployments", summary: "List deployments, newest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Listing
			TenantFilter
			Name string `query:"name"`
		}) (Page[Deployment], error) {
			return search(ctx, actor, a.Query.Deployments, in.Listing, in.conditions().eq("name", in.Name), "-key",
				deploymentOf)
		})
	reply(a, op{
		id: "getDeployment", route: "GET /deployments/{key}",
		summary: "Get a deployment with its files and definitions",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) (DeploymentDetail, error) {
			d, err := a.Query.Deployments.Get(ctx, actor, in.Key)
			resources, err2 := a.Query.Resources.List(ctx, actor, query.Eq("deployment", in.Key))
			definitions, err3 := a.Query.Definitions.List(ctx, actor, query.Eq("deployment", in.Key))
			return DeploymentDetail{deploymentOf(d), each(resources, resourceOf),
				each(definitions, definitionOf)}, cmp.Or(err, err2, err3)
		})
	raw(a, op{id: "getResourceContent", route: "GET /resources/{key}/content", summary: "Download a deployed file"},
		func(ctx context.Context, actor access.Actor, in *ByKey) (*download, error) {
			return a.content(ctx, actor, in.Key)
		})
}

func (a *API) definitionReads() {
	reply(a, op{
		id: "listDefinitions", route: "GET /definitions", summary: "List versions of processes, decisions and forms",
	},
		func(ctx context.Context, actor access.Actor, in *definitionQuery) (Page[Definition], error) {
			c := in.conditions().oneOf("kind", in.Kind).eq("id", in.ID).eq("version", in.Version).
				eq("deployment", in.Deployment).
				either(in.Latest, query.Eq("latest", true)).contains(in.Search, "id", "name")
			return search(ctx, actor, a.Query.Definitions, in.Listing, c, "id,-version", definitionOf)
		})
	getRoute(a, op{id: "getDefinition", route: "GET /definitions/{key}", summary: "Get a definition"},
		func() *query.Collection[engine.Definition] { return a.Query.Definitions }, definitionOf)
	raw(a, op{
		id: "getDefinitionContent", route: "GET /definitions/{key}/content",
		summary: "Download the XML of a definition, or the JSON of a form",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) (*download, error) {
			d, err := a.Query.Definitions.Get(ctx, actor, in.Key)
			if err != nil {
				return nil, err
			}
			return a.content(ctx, actor, d.Resource)
		})
}

func (a *API) content(ctx context.Context, actor access.Actor, resource int64) (*download, error) {
	r, err := a.Query.Resource(ctx, actor, resource)
	return newDownload(r.Name, "application/octet-stream", r.Data), err
}
