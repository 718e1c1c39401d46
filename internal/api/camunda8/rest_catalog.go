package camunda8

import (
	"io"
	"maps"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

func (g *Gateway) catalogRoutes() map[string]route {
	processes := g.definitionsOf(engine.ProcessKind, showProcess, columns{
		"processDefinitionKey": numberColumn("key"), "processDefinitionId": textColumn("id"),
		"name":       textColumn("name"),
		"versionTag": textColumn("versionTag"), "hasStartForm": only(flag(query.Eq("startForm", true))),
		"state": only(choice(map[string]query.Filter{"ACTIVE": query.And(), "DRAINING": nothing, "DELETED": nothing})),
	})
	decisions := g.definitionsOf(engine.DecisionKind, showDecision, columns{
		"decisionDefinitionKey": numberColumn("key"), "decisionDefinitionId": textColumn("id"),
		"name":                    textColumn("name"),
		"decisionRequirementsKey": numberColumn("parent"), "decisionRequirementsId": only(has("parent", text("id"))),
		"decisionRequirementsName":    only(has("parent", text("name"))),
		"decisionRequirementsVersion": only(has("parent", number("version"))),
	})
	requirements := g.definitionsOf(engine.RequirementsKind, showRequirements, columns{
		"decisionRequirementsKey": numberColumn("key"), "decisionRequirementsId": textColumn("id"),
		"decisionRequirementsName": textColumn("name"),
	})
	routes := map[string]route{
		"GET /topology":          (*call).topology,
		"GET /status":            func(*call) (any, error) { return nil, nil },
		"GET /authentication/me": (*call).me,
		"POST /deployments":      (*call).deploy,
		"POST /resources/{key}/deletion": with(func(c *call, body struct{ DeleteHistory bool }) (any, error) {
			_, err := g.DeleteResource(c.ctx, &wire.Delete{Key: c.key, History: body.DeleteHistory})
			return object{"resourceKey": key(c.key), "batchOperation": nil}, err
		}),
		"GET /process-definitions/{key}/form": func(c *call) (any, error) {
			process, err := processes.one(c)
			if err != nil {
				return nil, err
			}
			return showForm(g.engine.StartForm(c.ctx, process.Key))
		},
	}
	for path, s := range map[string]source[engine.Definition]{
		"process-definitions": processes, "decision-definitions": decisions, "decision-requirements": requirements,
	} {
		routes["POST /"+path+"/search"] = s.search
		routes["GET /"+path+"/{key}"] = s.get
		routes["GET /"+path+"/{key}/xml"] = func(c *call) (any, error) {
			d, err := s.one(c)
			if err != nil {
				return nil, err
			}
			file, err := g.query.Resource(c.ctx, c.actor, d.Resource)
			return xmlFile(file.Data), err
		}
	}
	return routes
}

func (g *Gateway) definitionsOf(
	kind engine.Kind, show func(*call, engine.Definition) object, cs columns,
) source[engine.Definition] {
	maps.Copy(cs, columns{
		"resourceName": textColumn("file"), "version": numberColumn("version"), "tenantId": tenantColumn,
		"isLatestVersion": only(func(given any) (query.Filter, error) {
			if given == false { // it lifts the restriction, and does not ask for old versions
				return query.And(), nil
			}
			return whether(given, query.Eq("latest", true))
		}),
	})
	return source[engine.Definition]{
		records: g.query.Definitions, columns: cs, base: query.Eq("kind", kind), show: show,
	}
}

func showProcess(_ *call, d engine.Definition) object {
	return object{
		"processDefinitionKey": key(d.Key), "processDefinitionId": d.ID, "name": optional(d.Name),
		"resourceName": d.File,
		"version":      d.Version, "versionTag": optional(d.VersionTag), "tenantId": tenantID(d.Tenant),
		"hasStartForm": d.StartForm, "state": "ACTIVE",
	}
}

func showDecision(c *call, d engine.Definition) object {
	file := c.definition(d.Parent)
	return object{
		"decisionDefinitionKey": key(d.Key), "decisionDefinitionId": d.ID, "name": d.Name, "version": d.Version,
		"tenantId":                tenantID(d.Tenant),
		"decisionRequirementsKey": key(d.Parent), "decisionRequirementsId": file.ID,
		"decisionRequirementsName": file.Name, "decisionRequirementsVersion": file.Version,
	}
}

func showRequirements(_ *call, d engine.Definition) object {
	return object{
		"decisionRequirementsKey": key(d.Key), "decisionRequirementsId": d.ID, "decisionRequirementsName": d.Name,
		"version": d.Version, "resourceName": d.File, "tenantId": tenantID(d.Tenant),
	}
}

func (c *call) topology() (any, error) {
	cluster := c.cluster(c.request.Host)
	broker := cluster.Brokers[0]
	return object{
		"brokers": []object{{
			"nodeId": broker.Id, "host": broker.Host, "port": broker.Port, "version": broker.Version,
			"partitions": []object{{"partitionId": partition, "role": "leader", "health": "healthy"}},
		}},
		"clusterId": cluster.Id, "clusterSize": cluster.Size, "partitionsCount": cluster.Partitions,
		"replicationFactor": cluster.Replicas, "gatewayVersion": cluster.Version, "lastCompletedChangeId": "-1",
	}, nil
}

func (c *call) me() (any, error) {
	tenants, err := c.directory.Tenants(c.ctx, c.actor, auth.Page[*string]{Limit: api.MaxPageSize})
	roles := map[access.Role]bool{}
	for _, held := range c.actor.Roles {
		for _, role := range held {
			roles[role] = true
		}
	}
	if c.actor.Admin {
		roles[access.Administrator] = true
	}
	return object{
		"username": c.actor.Name, "displayName": nil, "email": nil, "groups": list(c.actor.Groups),
		"roles": list(slices.Sorted(maps.Keys(roles))),
		"tenants": each(tenants, func(t auth.Tenant) object {
			return object{"tenantId": tenantID(t.ID), "name": t.Name, "description": nil}
		}),
		"authorizedComponents": []string{}, "salesPlanType": nil, "c8Links": object{}, "canLogout": false,
	}, err
}

func (c *call) readDeployment() (*wire.Deploy, error) {
	form, err := c.request.MultipartReader()
	if err != nil {
		return nil, invalid("a deployment is multipart/form-data, with a part named resources for each file")
	}
	request := &wire.Deploy{Tenant: c.request.URL.Query().Get("tenantId")}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that is cut short gives a wrapped EOF
			return request, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		switch {
		case err != nil:
			return nil, invalid("the multipart body cannot be read: %v", err)
		case part.FormName() == "tenantId":
			request.Tenant = string(data)
		case part.FormName() == "resources" || part.FileName() != "":
			name, err := api.FileName(part)
			if err != nil {
				return nil, invalid("%v", err)
			}
			request.Files = append(request.Files, &wire.Deploy_File{Name: name, Content: data})
		}
	}
}

func (c *call) deploy() (any, error) {
	request, err := c.readDeployment()
	if err != nil {
		return nil, err
	}
	deployed, warnings, err := c.deployFiles(c.ctx, request)
	if err != nil {
		return nil, err
	}
	c.header[warningHeader] = warnings
	return object{"deploymentKey": key(deployed.Key), "tenantId": deployed.Tenant, "deployments": each(deployed.Items,
		showDeployed)}, nil
}

func showDeployed(item *wire.Deployed_Item) object {
	o := object{
		"processDefinition": nil, "decisionDefinition": nil, "decisionRequirements": nil, "form": nil, "resource": nil,
	}
	if p := item.GetProcess(); p != nil {
		o["processDefinition"] = object{
			"processDefinitionKey": key(p.Key), "processDefinitionId": p.Id, "processDefinitionVersion": p.Version,
			"resourceName": p.File, "tenantId": p.Tenant,
		}
	}
	if d := item.GetDecision(); d != nil {
		o["decisionDefinition"] = object{
			"decisionDefinitionKey": key(d.Key), "decisionDefinitionId": d.Id, "name": d.Name, "version": d.Version,
			"decisionRequirementsKey": key(d.RequirementsKey), "decisionRequirementsId": d.RequirementsId,
			"tenantId": d.Tenant,
		}
	}
	if r := item.GetRequirements(); r != nil {
		o["decisionRequirements"] = object{
			"decisionRequirementsKey": key(r.Key), "decisionRequirementsId": r.Id, "decisionRequirementsName": r.Name,
			"version": r.Version, "resourceName": r.File, "tenantId": r.Tenant,
		}
	}
	if f := item.GetForm(); f != nil {
		o["form"] = object{
			"formKey": key(f.Key), "formId": f.Id, "version": f.Version, "resourceName": f.File, "tenantId": f.Tenant,
		}
	}
	return o
}
