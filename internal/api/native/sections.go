package native

// addRoutes adds every route of the API.
func (a *API) addRoutes() {
	a.section("Deployments", a.deploymentReads, a.deploymentCommands)
	a.section("Definitions", a.definitionReads, a.definitionCommands)
	a.section("Instances", a.instanceReads, a.instanceCommands, a.startCommands)
	a.section("History", a.historyReads)
	a.section("Jobs", a.jobCommands, a.jobReads)
	a.section("User tasks", a.taskCommands, a.taskReads)
	a.section("Incidents", a.incidentCommands, a.incidentReads)
	a.section("Messages, signals and timers", a.timerCommands, a.messageCommands, a.eventReads)
	a.section("Decisions", a.evaluationReads, a.decisionCommands)
	a.section("Bulk operations", a.bulkRoutes)
	a.section("Statistics", a.statisticsRoutes)
	a.section("Built-in steps", a.stepRoutes, a.templateRoutes)
	a.section("Webhooks", a.webhookRoutes, a.inboundRoutes)

	a.section("Workspaces", a.workspaceRoutes)
	a.section("Drafts", a.draftRoutes)
	a.section("Ticket types and rules", a.ticketTypeRoutes, a.ruleRoutes)
	a.section("Tickets", a.ticketListRoutes, a.ticketRoutes, a.timelineRoutes)
	a.section("Calendars and service levels", a.calendarRoutes, a.holidayRoutes, a.slaRoutes)
	a.section("Reports", a.reportRoutes, a.subscriberRoutes)
	a.section("Inbox", a.inboxRoutes)
	a.section("Notices", a.noticeRoutes, a.workspaceNoticeRoutes)
	a.section("Mail in", a.mailRoutes, a.mailboxRoutes)
	a.section("Tickets", a.everydayRoutes)
	a.section("Inbox", a.answerRoutes)
	a.section("Import", a.importRoutes)
	a.section("Erasure", a.erasureRoutes)
	a.section("Outbox", a.outboxRoutes)

	a.section("Login", a.loginRoutes)
	a.section("Users", a.userRoutes, a.peopleRoutes, a.ldapRoutes)
	a.section("Groups", a.groupRoutes)
	a.section("API keys", a.keyRoutes)
	a.section("Tenants", a.tenantRoutes)
	a.section("Events", a.eventRoutes)
}

// section adds routes under a tag of the OpenAPI document.
func (a *API) section(tag string, routes ...func()) {
	a.tag = tag
	for _, add := range routes {
		add()
	}
}
