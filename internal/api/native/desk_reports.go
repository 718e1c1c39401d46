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

// BySubscriber is the input of a route for one reader of the monthly report.
type BySubscriber struct {
	InWorkspace
	User string `path:"user"`
}

func (a *API) subscriberRoutes() {
	const path = " /workspaces/{key}/report/subscribers"
	reply(a, op{id: "listReportSubscribers", route: "GET" + path, summary: "List who gets the report each month"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (Page[report.Subscriber], error) {
			return whole(a.Desk.ReportSubscribers(ctx, actor, in.Workspace))
		})
	act(a, op{id: "subscribeToReport", route: "PUT" + path + "/{user}", summary: "Mail a user the report each month"},
		func(ctx context.Context, actor access.Actor, in *BySubscriber) error {
			return a.Desk.SubscribeToReport(ctx, actor, in.Workspace, in.User, true)
		})
	act(a,
		op{id: "unsubscribeFromReport", route: "DELETE" + path + "/{user}", summary: "Stop mailing a user the report"},
		func(ctx context.Context, actor access.Actor, in *BySubscriber) error {
			return a.Desk.SubscribeToReport(ctx, actor, in.Workspace, in.User, false)
		})
}
