package native

import (
	"context"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/sla"
	"github.com/potok/potok/internal/desk/sla/holidays"
)

// ByCalendar is the input of a route for one calendar.
type ByCalendar struct {
	InWorkspace
	Name string `path:"name"`
}

// CalendarDue is when some working time has passed.
type CalendarDue struct {
	Due time.Time `json:"due"`
}

func (a *API) calendarRoutes() {
	const one = " /workspaces/{key}/calendars/{name}"
	reply(a, op{id: "listCalendars", route: "GET /workspaces/{key}/calendars", summary: "List calendars"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (Page[sla.NamedCalendar], error) {
			return whole(a.Desk.Calendars(ctx, actor, in.Workspace))
		})
	reply(a, op{id: "getCalendar", route: "GET" + one, summary: "Get a calendar"},
		func(ctx context.Context, actor access.Actor, in *ByCalendar) (sla.NamedCalendar, error) {
			return a.Desk.Calendar(ctx, actor, in.Workspace, in.Name)
		})
	reply(a, op{id: "putCalendar", route: "PUT" + one, summary: "Create or replace a calendar"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByCalendar
			Body sla.NamedCalendar
		}) (sla.NamedCalendar, error) {
			in.Body.Name = in.Name
			return a.Desk.PutCalendar(ctx, actor, in.Workspace, in.Body)
		})
	act(a, op{id: "deleteCalendar", route: "DELETE" + one, summary: "Delete a calendar that no service level uses"},
		func(ctx context.Context, actor access.Actor, in *ByCalendar) error {
			return a.Desk.DeleteCalendar(ctx, actor, in.Workspace, in.Name)
		})
	reply(a, op{id: "getCalendarDue", route: "GET" + one + "/due", summary: "Find when some working time has passed"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByCalendar
			From  string `query:"from" maxLength:"100" doc:"By default, now. With no offset, in the calendar's zone."`
			After string `query:"after" maxLength:"100" required:"true" doc:"Working time, such as PT4H."`
		}) (CalendarDue, error) {
			due, err := a.Desk.CalendarDue(ctx, actor, in.Workspace, in.Name, in.From, in.After)
			return CalendarDue{due}, err
		})
}

func (a *API) holidayRoutes() {
	const path = " /workspaces/{key}/holidays"
	reply(a, op{id: "listHolidayRegions", route: "GET" + path, summary: "List the regions whose holidays are known"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (Page[string], error) {
			return whole(a.Desk.HolidayRegions(ctx, actor, in.Workspace))
		})
	reply(a, op{id: "listHolidays", route: "GET" + path + "/{region}", summary: "List a region's public holidays"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			desk.HolidayYears
			Region string `path:"region" doc:"A code of ISO 3166, such as RU or DE-BY."`
		}) (Page[holidays.Holiday], error) {
			return whole(a.Desk.Holidays(ctx, actor, in.Workspace, in.Region, nil, in.HolidayYears))
		})
	reply(a, op{id: "readHolidays", route: "POST" + path, summary: "List the days of an .ics file, and store nothing"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			desk.HolidayYears
			RawBody []byte `contentType:"text/calendar"`
		}) (Page[holidays.Holiday], error) {
			return whole(a.Desk.Holidays(ctx, actor, in.Workspace, "", in.RawBody, in.HolidayYears))
		})
}

func (a *API) slaRoutes() {
	reply(a, op{id: "getSla", route: "GET /workspaces/{key}/sla", summary: "Get the service levels"},
		func(ctx context.Context, actor access.Actor, in *InWorkspace) (sla.Agreement, error) {
			return a.Desk.Agreement(ctx, actor, in.Workspace)
		})
	reply(a, op{id: "putSla", route: "PUT /workspaces/{key}/sla", summary: "Replace the service levels"},
		func(ctx context.Context, actor access.Actor, in *inWorkspace[sla.Agreement]) (sla.Agreement, error) {
			return a.Desk.PutAgreement(ctx, actor, in.Workspace, in.Body)
		})
	reply(a, op{id: "listTicketClocks", route: "GET /workspaces/{key}/tickets/{id}/clocks",
		summary: "List a ticket's targets, and how each due time came about"},
		func(ctx context.Context, actor access.Actor, in *ByTicket) (Page[sla.ClockAccount], error) {
			return whole(a.Desk.Clocks(ctx, actor, in.Workspace, in.ID))
		})
}
