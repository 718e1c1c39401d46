package camunda8

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// A deployment's warnings go into a header, as the reply has no field for them.
// Clients refuse more than 8 KiB of headers.
const (
	warningHeader  = "Potok-Warning"
	maxWarningText = 4000
)

// DeployResource deploys all the files, or none.
func (g *Gateway) DeployResource(ctx context.Context, r *wire.Deploy) (*wire.Deployed, error) {
	deployed, warnings, err := g.deployFiles(ctx, r)
	if err != nil {
		return nil, err
	}
	return deployed, grpc.SetTrailer(ctx, metadata.MD{strings.ToLower(warningHeader): warnings})
}

// DeployProcess is the older form of DeployResource.
func (g *Gateway) DeployProcess(ctx context.Context, r *wire.Deploy) (*wire.DeployedProcesses, error) {
	deployed, err := g.DeployResource(ctx, r)
	reply := &wire.DeployedProcesses{Key: deployed.GetKey()}
	for _, item := range deployed.GetItems() {
		if process := item.GetProcess(); process != nil {
			reply.Processes = append(reply.Processes, process)
		}
	}
	return reply, err
}

func (g *Gateway) deployFiles(ctx context.Context, r *wire.Deploy) (_ *wire.Deployed, warnings []string, _ error) {
	tenant, err := readTenant(r.Tenant)
	if err != nil {
		return nil, nil, err
	}
	deployed, err := g.engine.Deploy(ctx, api.Actor(ctx), catalog.Deployment{Tenant: tenant, Dialect: graph.Camunda8,
		Files: each(r.Files, func(f *wire.Deploy_File) catalog.File {
			return catalog.File{Name: f.Name, Data: f.Content}
		})})
	if err != nil {
		return nil, nil, err
	}
	ids := map[int64]string{}
	for _, d := range deployed.Definitions {
		ids[d.Key] = d.ID
	}
	if len(deployed.Warnings) > 0 && !deployed.Unchanged {
		g.log.Warn("a deployment has warnings", "deployment", deployed.Key, "warnings", deployed.Warnings.Error())
	}
	return &wire.Deployed{Key: deployed.Key, Tenant: tenantID(tenant),
		Items: each(deployed.Definitions, func(d engine.Definition) *wire.Deployed_Item {
			return deployedItem(d, ids[d.Parent])
		}),
	}, headerLines(deployed.Warnings), nil
}

func headerLines(warnings bpmn.Problems) (lines []string) {
	size := 0
	for i, warning := range warnings {
		line := strconv.QuoteToASCII(warning.String())
		if size += len(line) + len(warningHeader) + 32; size > maxWarningText {
			return append(lines, fmt.Sprintf(`"and %d more, which potok check lists"`, len(warnings)-i))
		}
		lines = append(lines, line)
	}
	return lines
}

func deployedItem(d engine.Definition, parentID string) *wire.Deployed_Item {
	version, tenant := int32(d.Version), tenantID(d.Tenant)
	resource := &wire.Deployed_Resource{Key: d.Key, Id: d.ID, Version: version, File: d.File, Tenant: tenant}
	item := &wire.Deployed_Item{}
	switch d.Kind {
	case engine.ProcessKind:
		item.Kind = &wire.Deployed_Item_Process{Process: resource}
	case engine.FormKind:
		item.Kind = &wire.Deployed_Item_Form{Form: resource}
	case engine.DecisionKind:
		item.Kind = &wire.Deployed_Item_Decision{Decision: &wire.Deployed_Decision{
			Key: d.Key, Id: d.ID, Name: d.Name, Version: version, RequirementsKey: d.Parent, RequirementsId: parentID,
			Tenant: tenant,
		}}
	case engine.RequirementsKind:
		item.Kind = &wire.Deployed_Item_Requirements{Requirements: &wire.Deployed_Requirements{
			Key: d.Key, Id: d.ID, Name: d.Name, Version: version, File: d.File, Tenant: tenant,
		}}
	}
	return item
}

// DeleteResource deletes a process that has no running instance, a form, or a DMN file.
func (g *Gateway) DeleteResource(ctx context.Context, r *wire.Delete) (*wire.Deleted, error) {
	if r.Key < 1 {
		return nil, fault.New(fault.ErrNotFound, "no resource has the key %d", r.Key)
	}
	actor := api.Actor(ctx)
	if r.History { // the engine would cancel what is running
		running, err := g.query.Instances.CountUpTo(ctx, actor, query.And(query.Eq("definition", r.Key), query.Open()),
			1)
		if err != nil {
			return nil, err
		}
		if running > 0 {
			return nil, refuse(codes.FailedPrecondition,
				"definition %d has running instances; cancel or migrate them first", r.Key)
		}
	}
	return &wire.Deleted{Key: strconv.FormatInt(r.Key, 10)}, g.engine.DeleteDefinition(ctx, actor, r.Key, r.History)
}

// reference names a definition by its key if there is one, and else by its id
// and version. A key must be in the tenant, if that is not the default one.
func (g *Gateway) reference(
	ctx context.Context, kind engine.Kind, key int64, id string, version int32, tenantID string,
) (engine.Ref, error) {
	tenant, err := readTenant(tenantID)
	switch {
	case err != nil:
		return engine.Ref{}, err
	case key < 1 && strings.TrimSpace(id) == "":
		return engine.Ref{}, invalid("name the %s by its id or by its definition's key", kind)
	case key < 1:
		return engine.Ref{Tenant: tenant, ID: id, Version: max(int(version), 0)}, nil
	case tenant == "":
		return engine.Ref{Key: key}, nil
	}
	d, err := g.engine.Definition(ctx, api.Actor(ctx), kind, engine.Ref{Key: key})
	if err == nil && d.Tenant != tenant {
		err = fault.New(fault.ErrNotFound, "tenant %q has no %s with the key %d", tenant, kind, key)
	}
	return engine.Ref{Key: key}, err
}
