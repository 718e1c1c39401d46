package camunda7

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/schedule"
)

func (d *door) addDeployments() {
	l := d.search("/deployment", &listing{
		noun: "Deployment", idFilter: "id", implied: unlessStandalone("source"),
		sources: []source{stored(d.Query.Deployments, everything, tenants("includeDeploymentsWithoutTenantId").
			and(filters{
				"id": keyIs("key"), "name": is("name"), "nameLike": like("name"), "source": is("source"),
				"withoutSource": only(query.Missing("source")),
				"after":         timed("deployed", query.OpGt), "before": timed("deployed", query.OpLt),
			}), simply(func(d engine.Deployment) object { return showDeployment(d, nil) }))},
		sorts: map[string]string{"id": "key", "name": "name", "deploymentTime": "deployed", "tenantId": "tenant"},
	})
	d.handle("GET /deployment/{id}", l.get)
	d.handle("GET /deployment/registered", func(c *call) (any, error) {
		all, err := l.find(c.by(), whole).all()
		return mapped(all, func(o object) id { return o.get("id").(id) }), err
	})
	d.handle("POST /deployment/create", createDeployment, styles{invalid: engineFailure})
	d.handle("POST /deployment/{id}/redeploy", withBody(redeploy), styles{invalid: engineFailure})
	d.handle("DELETE /deployment/{id}", func(c *call) (any, error) {
		return nil, c.named("Deployment",
			c.Engine.DeleteDeployment(c.ctx, c.actor, c.key(), c.option("cascade", false)))
	})
	d.handle("GET /deployment/{id}/resources", func(c *call) (any, error) {
		files, err := c.resourcesOf(c.key())
		if err == nil && len(files) == 0 {
			err = missing("Deployment", c.id())
		}
		return mapped(files, showResource), err
	})
	d.handle("GET /deployment/{id}/resources/{resource}", func(c *call) (any, error) {
		file, err := c.pathResource()
		return showResource(file), err
	})
	d.handle("GET /deployment/{id}/resources/{resource}/data", func(c *call) (any, error) {
		file, err := c.pathResource()
		if err != nil {
			return nil, err
		}
		return c.resourceData(file.Key)
	}, ifMissing(nullValue))
}

func showDeployment(d engine.Deployment, links []object) object {
	return object{
		{"links", links}, {"id", id(d.Key)}, {"name", optional(d.Name)}, {"source", optional(d.Source)},
		{"deploymentTime", d.Deployed}, {"tenantId", optional(d.Tenant)},
	}
}

func showResource(r engine.Resource) object {
	return object{{"id", id(r.Key)}, {"name", r.Name}, {"deploymentId", id(r.Deployment)}}
}

func (c *call) pathResource() (engine.Resource, error) {
	return c.Query.Resources.First(c.ctx, c.actor,
		query.And(query.Eq("deployment", c.key()), query.Eq("key", parseKey(c.r.PathValue("resource")))))
}

var mediaTypes = map[string]string{
	".bpmn": "application/xml", ".cmmn": "application/xml", ".dmn": "application/xml", ".xml": "application/xml",
	".json": "application/json",
	".gif":  "image/gif", ".jpeg": "image/jpeg", ".jpg": "image/jpeg", ".png": "image/png", ".svg": "image/svg+xml",
	".tiff":   "image/tiff",
	".groovy": "text/plain", ".java": "text/plain", ".js": "text/plain", ".php": "text/plain", ".py": "text/plain",
	".rb":  "text/plain",
	".txt": "text/plain", ".html": "text/html",
}

func (c *call) resourceData(key int64) (any, error) {
	file, err := c.Query.Resource(c.ctx, c.actor, key)
	return content{cmp.Or(mediaTypes[path.Ext(file.Name)], octets), path.Base(file.Name), file.Data}, err
}

func createDeployment(c *call) (any, error) {
	parts, err := c.readForm()
	if err != nil {
		return nil, err
	}
	d := catalog.Deployment{Repeats: catalog.DeployAlways}
	for _, part := range parts {
		switch given := strings.TrimSpace(string(part.data[:min(len(part.data), 10_000)])); part.field {
		case "deployment-name":
			d.Name = given
		case "deployment-source":
			d.Source = given
		case "potok-events":
			d.Events = given == "true"
		case "potok-retry-cycle":
			d.RetryCycle = given
		case "tenant-id":
			d.Tenant = given
		case "enable-duplicate-filtering":
			if strings.EqualFold(given, "true") && d.Repeats != catalog.DeployChanged {
				d.Repeats = catalog.SkipIfSame
			}
		case "deploy-changed-only":
			if strings.EqualFold(given, "true") {
				d.Repeats = catalog.DeployChanged
			}
		case "deployment-activation-time":
			if at, err := parseDate(given); given != "" && (err != nil || at.After(c.now())) {
				return nil, badRequest.say("Potok does not support a 'deployment-activation-time' in the future; " +
					"deploy when the time has come")
			}
		default:
			if part.name == "" {
				return nil, badRequest.say(
					"No file name found in the deployment resource described by form parameter '%s'.", part.field)
			}
			d.Files = append(d.Files, catalog.File{Name: part.name, Data: part.data})
		}
	}
	if len(d.Files) == 0 {
		return nil, badRequest.say("No deployment resources contained in the form upload.")
	}
	return c.deploy(d)
}

func redeploy(c *call, body *struct {
	ResourceIDs, ResourceNames []text
	Source                     text
}) (any, error) {
	old, err := c.Query.Deployments.Get(c.ctx, c.actor, c.key())
	if err != nil {
		return nil, c.named("Deployment", err)
	}
	files, err := c.resourcesOf(old.Key)
	if err != nil {
		return nil, err
	}
	d := catalog.Deployment{
		Tenant: old.Tenant, Name: old.Name, Source: string(body.Source), Repeats: catalog.DeployAlways,
	}
	d.Events = old.Events && c.direct() != nil
	wanted, found := slices.Concat(body.ResourceIDs, body.ResourceNames), map[text]bool{}
	for _, file := range files {
		key, name := text(id(file.Key).String()), text(file.Name)
		if len(wanted) > 0 && !slices.Contains(body.ResourceIDs, key) && !slices.Contains(body.ResourceNames, name) {
			continue
		}
		if file, err = c.Query.Resource(c.ctx, c.actor, file.Key); err != nil {
			return nil, err
		}
		d.Files, found[key], found[name] = append(d.Files, catalog.File{Name: file.Name, Data: file.Data}), true, true
	}
	if i := slices.IndexFunc(wanted, func(one text) bool { return !found[one] }); i >= 0 {
		return nil, notFound.withCode().say("The resource '%s' is not found in deployment '%s'", wanted[i], c.id())
	}
	return c.deploy(d)
}

// maxWarnings is the number of warnings in the headers of a reply. Some
// clients refuse a body with a field that Camunda does not send.
const maxWarnings = 10

func (c *call) deploy(d catalog.Deployment) (any, error) {
	d.Dialect = graph.Camunda7
	if direct := c.direct(); direct != nil {
		d.Application = direct.Application
	} else {
		d.Hosting = graph.Hosting{}
	}
	if d.RetryCycle != "" {
		if _, err := schedule.ParseRetries(d.RetryCycle); err != nil {
			return nil, badRequest.say("The application's failedJobRetryTimeCycle is not valid: %v", err)
		}
	}
	done, err := c.Engine.Deploy(c.ctx, c.actor, d)
	if problems, ok := errors.AsType[bpmn.Problems](err); ok {
		return nil, parseFault(problems)
	} else if err != nil {
		return nil, err
	}
	for _, warning := range done.Warnings[:min(len(done.Warnings), maxWarnings)] {
		c.w.Header().Add("Potok-Warning", fmt.Sprintf("%+.250q", warning))
	}
	made := map[engine.Kind]object{}
	for _, def := range done.Definitions {
		shown, err := c.showDeployed(def)
		if err != nil {
			return nil, err
		}
		if shown != nil && !done.Unchanged {
			made[def.Kind] = append(made[def.Kind], field{def.Ref(), shown})
		}
	}
	reply := showDeployment(done.Deployment, c.link("/deployment/"+id(done.Key).String())).
		nulls("deployedCaseDefinitions")
	for _, f := range []struct {
		name string
		kind engine.Kind
	}{{"deployedProcessDefinitions", engine.ProcessKind}, {"deployedDecisionDefinitions", engine.DecisionKind},
		{"deployedDecisionRequirementsDefinitions", engine.RequirementsKind}} {
		reply = append(reply, field{f.name, when(made[f.kind] != nil, made[f.kind])})
	}
	return reply, nil
}

// showDeployed returns nil for what Camunda does not list.
func (c *call) showDeployed(def engine.Definition) (object, error) {
	switch def.Kind {
	case engine.ProcessKind:
		return c.showProcess(def)
	case engine.DecisionKind:
		return c.showDecision(def)
	case engine.RequirementsKind:
		if file, err := c.decisionFile(def.Key); err != nil || file.shown() {
			return showDefinition(def), err
		}
	}
	return nil, nil
}

// parseFault reports a refused deployment. Camunda Modeler looks for the start of the message.
func parseFault(problems bpmn.Problems) *rejection {
	message, details := "ENGINE-09005 Could not parse BPMN process. Errors: ", object{}
	lists := map[string]map[bpmn.Severity][]object{}
	for _, p := range problems {
		if p.Severity == bpmn.Error {
			// Camunda fails before it can tell the details of these.
			if name := strings.ToLower(p.File); p.Code == "xml" || !strings.HasSuffix(name, ".bpmn") &&
				!strings.HasSuffix(name, ".bpmn20.xml") {
				return engineFailure.say("ENGINE-09003 Could not parse '%s'. %v", p.File, problems)
			}
			message += fmt.Sprintf("\n* %s | resource %s | line %d", p.Message, p.File, p.Line)
		}
		if lists[p.File] == nil {
			lists[p.File], details = map[bpmn.Severity][]object{}, append(details, field{name: p.File})
		}
		lists[p.File][p.Severity] = append(lists[p.File][p.Severity], object{
			{"message", p.Message}, {"line", p.Line}, {"column", 0}, {"mainElementId", optional(p.Element)},
			{"\u0435lementIds", strings.Fields(p.Element)}, // Camunda spells it with a Cyrillic letter
		})
	}
	for i, file := range details {
		details[i].value = object{{"errors", lists[file.name][bpmn.Error]},
			{"warnings", lists[file.name][bpmn.Warning]}}
	}
	return style{400, "ParseException", true}.say("%s", message).with("details", details)
}
