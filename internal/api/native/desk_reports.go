package native

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk/report"
)

// InReport is the input of a route for a report.
type InReport struct {
	InWorkspace
	report.Scope
}

func (a *API) reportRoutes() {
	const path = " /workspaces/{key}/report"
	reply(a, op{id: "getReport", route: "GET" + path, summary: "Count a period, by type, team, agent and priority"},
		func(ctx context.Context, actor access.Actor, in *InReport) (*report.Report, error) {
			return a.Desk.Report(ctx, actor, in.Workspace, in.Scope)
		})
	reply(a, op{id: "getStepReport", route: "GET" + path + "/steps", summary: "Find which steps used the working time"},
		func(ctx context.Context, actor access.Actor, in *InReport) (Page[report.ProcessTimes], error) {
			return whole(a.Desk.StepReport(ctx, actor, in.Workspace, in.Scope))
		})
	raw(a, op{id: "exportReport", route: "GET" + path + ".csv", summary: "Export a report as CSV"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InReport
			Part string `query:"part" enum:"groups,days,steps" default:"groups"`
		}) (*download, error) {
			file, err := a.Desk.ExportReport(ctx, actor, in.Workspace, in.Scope, in.Part)
			return newDownload(file.Name, "text/csv; charset=utf-8", file.Data), err
		})
}
