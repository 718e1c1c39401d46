package camunda7

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// definitionHandler is a handler for the definition that the path names.
type definitionHandler func(*call, engine.Definition) (any, error)

var definitionPaths = map[engine.Kind]string{
	engine.ProcessKind: "/process-definition", engine.DecisionKind: "/decision-definition",
	engine.RequirementsKind: "/decision-requirements-definition",
}

var byKeyPaths = []string{"/key/{key}", "/key/{key}/tenant-id/{tenant}"}

// onDefinition adds a route for a definition named by id, by key, and by key and tenant.
// The styles apply once a key has been found.
func (d *door) onDefinition(kind engine.Kind, route string, h definitionHandler, errs styles) {
	method, suffix, _ := strings.Cut(route, " ")
	for _, name := range append([]string{"/{id}"}, byKeyPaths...) {
		d.handle(method+" "+definitionPaths[kind]+name+suffix, withDefinition(kind, h), errs)
	}
}

func withDefinition(kind engine.Kind, h definitionHandler) handler {
	return func(c *call) (any, error) {
		def, err := c.findDefinition(kind, c.pathRef())
		if err != nil {
			return nil, c.unknownDefinition(kind, err)
		}
		return h(c, def)
	}
}

// pathRef returns the definition that the path names.
func (c *call) pathRef() engine.Ref {
	if c.id() != "" {
		return engine.Ref{Key: parseDefinition(c.id())}
	}
	return engine.Ref{ID: c.r.PathValue("key"), Tenant: c.r.PathValue("tenant")}
}

// unknownDefinition words a failure to find the path's definition.
func (c *call) unknownDefinition(kind engine.Kind, err error) error {
	switch ref := c.pathRef(); {
	case !errors.Is(err, fault.ErrNotFound):
		return err
	case ref.Key != 0:
		return missing(string(kind)+" definition", c.id())
	case ref.Tenant != "":
		return restNotFound.say("No matching %s definition with key: %s and tenant-id: %s", kind, ref.ID, ref.Tenant)
	default:
		return restNotFound.say("No matching %s definition with key: %s and no tenant-id", kind, ref.ID)
	}
}

// definition returns the definition that has an id.
func (c *call) definition(kind engine.Kind, id string) (engine.Definition, error) {
	def, err := c.findDefinition(kind, engine.Ref{Key: parseDefinition(id)})
	if errors.Is(err, fault.ErrNotFound) {
		err = missing(string(kind)+" definition", id)
	}
	return def, err
}

func definitionFilters(idName, include string) filters {
	return tenants(include).and(filters{
		idName: definitionIs("key"), idName + "In": definitionIn("key"), "name": is("name"),
		"nameLike":     likeAnyCase("name"),
		"deploymentId": keyIs("deployment"), "deployedAfter": timed("deployed", query.OpGt),
		"deployedAt": timed("deployed", query.OpEq),
		"key":        is("id"), "keyLike": like("id"), "category": is("namespace"), "categoryLike": like("namespace"),
		"version": numeric("version", query.OpEq), "latestVersion": only(query.Eq("latest", true)),
		"resourceName": is("file"), "resourceNameLike": like("file"), "versionTag": is("versionTag"),
		"versionTagLike": like("versionTag"),
	})
}

var definitionSorts = map[string]string{
	"category": "namespace", "key": "id", "id": "key", "name": "name", "version": "version",
	"deploymentId": "deployment",
	"deployTime":   "deployed", "tenantId": "tenant", "versionTag": "versionTag",
}

func (d *door) addDefinitions() {
	own := definitionFilters("processDefinitionId", "includeProcessDefinitionsWithoutTenantId").and(suspension).
		and(filters{
			"keysIn": in("id"), "withoutVersionTag": only(query.Missing("versionTag")),
			"startableInTasklist":    only(query.Eq("startable", true)),
			"notStartableInTasklist": only(query.Eq("startable", false)),
			"messageEventSubscriptionName": func(a arg) query.Filter {
				return query.Has("triggers", query.Eq("kind", "message"), is("name")(a))
			},
		})
	for name, f := range incidentFilters {
		own[name] = func(a arg) query.Filter { return query.Has("incidents", query.Open(), f(a)) }
	}
	d.search("/process-definition", &listing{
		sources: []source{stored(d.Query.Definitions, query.Eq("kind", engine.ProcessKind), own,
			func(p *params, def engine.Definition) (object, error) { return p.showProcess(def) })},
		unsupported: "startableBy startablePermissionCheck", sorts: definitionSorts, implied: unlessStandalone("id"),
	})
	gone := ifMissing(notFound.withCode())
	on := func(route string, h definitionHandler, errs styles) {
		d.onDefinition(engine.ProcessKind, route, h, errs)
	}
	on("GET", func(c *call, def engine.Definition) (any, error) { return c.showProcess(def) }, gone)
	on("GET /xml", sendXML("bpmn20Xml"), gone)
	on("GET /diagram", sendDiagram, ifMissing(badReference))
	on("PUT /history-time-to-live", setTimeToLive, ifMissing(nullPointer))
	on("POST /submit-form", ofStart(submitStartForm), wrapped)
	on("GET /startForm", ofStart(formKey), ifMissing(badRequest.withCode()))
	on("GET /deployed-start-form", ofStart(deployedForm), styles{})
	on("GET /rendered-form", ofStart(renderedForm), ifMissing(badReference))
	on("GET /form-variables", ofStart(formVariables), ifMissing(badReference))
	d.handle("GET /process-definition/{id}/static-called-process-definitions",
		withDefinition(engine.ProcessKind, calledProcesses))
	d.handle("GET /process-definition/statistics", definitionStatistics)
	d.handle("PUT /process-definition/suspended", withBody(suspendDefinitions))
	d.handle("DELETE /process-definition/{id}",
		withDefinition(engine.ProcessKind, func(c *call, def engine.Definition) (any, error) {
			return emptyOK{}, c.Engine.DeleteDefinition(c.ctx, c.actor, def.Key, c.option("cascade", false))
		}), gone)
	for _, name := range append([]string{"/{id}"}, byKeyPaths...) {
		d.handle("POST /process-definition"+name+"/start", withBody(start),
			styles{missing: restFailure, refused: restFailure, invalid: restFailure})
		d.handle("GET /process-definition"+name+"/statistics",
			orElse([]object{}, withDefinition(engine.ProcessKind, activityStatistics)))
		d.handle("PUT /process-definition"+name+"/suspended",
			orElse(nil, withDefinition(engine.ProcessKind, suspendDefinition)))
	}
	for _, name := range byKeyPaths {
		d.handle("DELETE /process-definition"+name, withDefinition(engine.ProcessKind, deleteVersions))
	}
}

// orElse is for the routes on which an unknown id is no error.
func orElse(reply any, h handler) handler {
	return func(c *call) (any, error) {
		got, err := h(c)
		if errors.Is(err, fault.ErrNotFound) {
			return reply, nil
		}
		return got, err
	}
}

func showDefinition(def engine.Definition) object {
	return object{
		{"id", def.Ref()}, {"key", def.ID}, {"category", optional(def.Namespace)}, {"name", optional(def.Name)},
		{"version", def.Version},
		{"resource", def.File}, {"deploymentId", id(def.Deployment)}, {"tenantId", optional(def.Tenant)},
	}
}

func showVersioned(def engine.Definition) object {
	days, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(def.HistoryTTL, "P"), "D"))
	return append(showDefinition(def),
		object{{"versionTag", optional(def.VersionTag)}, {"historyTimeToLive", when(err == nil, days)}}...)
}

func (c *call) showProcess(def engine.Definition) (object, error) {
	diagram, err := c.diagramOf(def)
	return append(showVersioned(def), object{
		{"description", optional(def.Description)}, {"diagram", optional(diagram.Name)},
		{"suspended", def.Suspended}, {"startableInTasklist", def.Startable},
	}...), err
}

func (c *call) resourcesOf(deployment int64) ([]engine.Resource, error) {
	return remember(c, lookup{"resources", deployment}, func() ([]engine.Resource, error) {
		return c.Query.Resources.List(c.ctx, c.actor, query.Eq("deployment", deployment))
	})
}

// diagramOf returns the picture that was deployed under the name of a definition's file, if any.
func (c *call) diagramOf(def engine.Definition) (engine.Resource, error) {
	pictures, err := remember(c, lookup{"pictures", def.Deployment}, func() (map[string]engine.Resource, error) {
		files, err := c.resourcesOf(def.Deployment)
		pictures := map[string]engine.Resource{}
		for _, f := range files {
			if ext := path.Ext(f.Name); slices.Contains([]string{".png", ".jpg", ".gif", ".svg"}, ext) {
				pictures[strings.TrimSuffix(f.Name, ext)] = f
			}
		}
		return pictures, err
	})
	base := strings.TrimSuffix(def.File, ".xml")
	base = strings.TrimSuffix(base, path.Ext(base))
	if picture, ok := pictures[base+"."+def.ID]; ok {
		return picture, err
	}
	return pictures[base], err
}

func sendDiagram(c *call, def engine.Definition) (any, error) {
	picture, err := c.diagramOf(def)
	if err != nil || picture.Key == 0 {
		return nil, err
	}
	return c.resourceData(picture.Key)
}

func sendXML(name string) definitionHandler {
	return func(c *call, def engine.Definition) (any, error) {
		file, err := c.Query.Resource(c.ctx, c.actor, def.Resource)
		return object{{"id", def.Ref()}, {name, string(file.Data)}}, err
	}
}

func setTimeToLive(c *call, def engine.Definition) (any, error) {
	var body struct{ HistoryTimeToLive *number }
	err, ttl := c.read(&body), ""
	if days := body.HistoryTimeToLive; err != nil {
		return nil, err
	} else if days != nil && *days < 0 {
		return nil, badUserRequest.say("historyTimeToLive is not greater than or equal to 0")
	} else if days != nil {
		ttl = strconv.FormatInt(int64(*days), 10)
	}
	return nil, c.Engine.SetHistoryTTL(c.ctx, c.actor, def.Key, ttl)
}

// versions returns the definitions of a process. With no tenant given, it takes all tenants.
func (c *call) versions(process string, tenant *string) ([]engine.Definition, error) {
	f := query.And(query.Eq("kind", engine.ProcessKind), query.Eq("id", process))
	if tenant != nil {
		f = query.And(f, query.Eq("tenant", *tenant))
	}
	return c.Query.Definitions.List(c.ctx, c.actor, f)
}

func deleteVersions(c *call, latest engine.Definition) (any, error) {
	all, err := c.versions(latest.ID, &latest.Tenant)
	cascade := c.option("cascade", false)
	if err == nil && !cascade {
		// Nothing may go unless all can.
		var n int64
		running := query.And(query.Open(), query.Eq("process", latest.ID), query.Eq("tenant", latest.Tenant))
		if n, err = c.Query.Instances.CountUpTo(c.ctx, c.actor, running, 1); n > 0 {
			err = fault.New(fault.ErrState, "process %s has running instances; delete it with cascade=true", latest.ID)
		}
	}
	for i := 0; err == nil && i < len(all); i++ {
		err = c.Engine.DeleteDefinition(c.ctx, c.actor, all[i].Key, cascade)
	}
	return emptyOK{}, err
}

// suspensionRequest is the body of the routes that suspend definitions or instances.
type suspensionRequest struct {
	Suspended, IncludeProcessInstances                                   flag
	ProcessDefinitionID, ProcessDefinitionKey, ProcessDefinitionTenantID text
	ProcessDefinitionWithoutTenantID                                     flag
	ExecutionDate                                                        text
	selection
}

// definitions returns those that the request names, or nil if it names none.
func (s *suspensionRequest) definitions(c *call) ([]engine.Definition, error) {
	switch {
	case (s.ProcessDefinitionID == "") == (s.ProcessDefinitionKey == ""):
		return nil, badRequest.say(
			"Give exactly one of processDefinitionId and processDefinitionKey to update the suspension state.")
	case s.ProcessDefinitionID != "":
		def, err := c.definition(engine.ProcessKind, string(s.ProcessDefinitionID))
		if err != nil {
			return nil, unlessMissing(err)
		}
		return []engine.Definition{def}, nil
	case s.ProcessDefinitionTenantID != "" || bool(s.ProcessDefinitionWithoutTenantID):
		return c.versions(string(s.ProcessDefinitionKey), (*string)(&s.ProcessDefinitionTenantID))
	}
	return c.versions(string(s.ProcessDefinitionKey), nil)
}

func suspendDefinition(c *call, def engine.Definition) (any, error) {
	var s suspensionRequest
	if err := c.read(&s); err != nil {
		return nil, err
	}
	s.ProcessDefinitionID, s.ProcessDefinitionKey = text(def.Ref()), ""
	return suspendDefinitions(c, &s)
}

func suspendDefinitions(c *call, s *suspensionRequest) (any, error) {
	if s.ExecutionDate != "" {
		return nil,
			badRequest.say("Potok does not support 'executionDate'; send the request when it should take effect")
	}
	defs, err := s.definitions(c)
	for i := 0; err == nil && i < len(defs); i++ {
		err = c.Engine.SuspendDefinition(c.ctx, c.actor, defs[i].Key, bool(s.Suspended),
			bool(s.IncludeProcessInstances))
	}
	return nil, err
}

func ofDefinitions(defs []engine.Definition) query.Filter {
	return query.In("definition", mapped(defs, func(def engine.Definition) int64 { return def.Key })...)
}

// literal returns the text of an expression that is a constant.
func literal(p expr.Program) (string, bool) {
	constant, ok := p.(expr.Constant)
	return constant.Source(), ok || p == nil
}

// resolve returns the definition that a reference from owner leads to.
func (c *call) resolve(
	kind engine.Kind, owner *core.Definition, binding graph.Binding, name, version string,
) (engine.Definition, error) {
	ref := engine.Ref{ID: name, Tenant: owner.Tenant}
	switch binding {
	case graph.SameDeployment:
		ref.Deployment = owner.Deployment
	case graph.ByVersion:
		ref.Version = int(parseKey(version))
	case graph.ByVersionTag:
		ref.Tag = version
	}
	return c.findDefinition(kind, ref)
}

func calledProcesses(c *call, def engine.Definition) (any, error) {
	process, err := c.process(def.Key)
	if err != nil {
		return nil, err
	}
	callers := map[engine.Definition][]string{}
	for _, n := range process.Nodes {
		if n.Call == nil || n.Call.Job != nil {
			continue
		}
		name, fixedName := literal(n.Call.Ref.ID)
		version, fixedVersion := literal(n.Call.Ref.Version)
		if !fixedName || !fixedVersion {
			continue
		}
		if called, err := c.resolve(engine.ProcessKind, process, n.Call.Ref.Binding, name, version); err == nil {
			callers[called] = append(callers[called], n.ID)
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	var list []object
	for called, from := range callers {
		o, err := c.showProcess(called)
		if err != nil {
			return nil, err
		}
		slices.Sort(from)
		list = append(list,
			append(o, object{{"calledFromActivityIds", from}, {"callingProcessDefinitionId", def.Ref()}}...))
	}
	slices.SortFunc(list, func(a, b object) int { return cmp.Compare(textOf(a.get("id")), textOf(b.get("id"))) })
	return list, nil
}
