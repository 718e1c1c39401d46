package main

import "github.com/alecthomas/kong"

// commands returns the top-level commands, in the order of the help text.
func commands() []kong.Option {
	const models, server, remote = "Models", "Server", "Operating a running server"
	return []kong.Option{
		command[checkCmd]("check", models,
			"Say whether files would deploy, whether they can get stuck, and which jobs they need served."),
		command[decideCmd]("decide", models, "Evaluate a DMN decision and print the result as JSON."),
		command[evalCmd]("eval", models,
			"Evaluate a FEEL expression, or JUEL within ${...}, and print the result as JSON."),
		command[runCmd]("run", models, "Walk through a process on a virtual clock, with no set-up."),

		command[backupCmd]("backup", server, "Copy a SQLite store, also while the server runs."),
		command[copyCmd]("copy", server, "Copy a SQLite store to PostgreSQL, and verify the copy."),
		command[exportAppCmd]("export-app", server, "Write the web app's files, for a Go program that serves them."),
		command[healthCmd]("health", server, "Exit with 0 if the server on this machine is ready, for a container."),
		command[migrateStoreCmd]("migrate-store", server, "Show and apply the migrations that the store lacks."),
		command[openAPICmd]("openapi", server, "Print the OpenAPI document of /api/v1."),
		command[resetAdminCmd]("reset-admin", server,
			"Give an administrator a new password, straight in the database."),
		command[serveCmd]("serve", server, "Run the server."),
		command[versionCmd]("version", server, "Print the version."),

		command[cancelCmd]("cancel", remote, "End instances."),
		command[definitionsCmd]("definitions", remote, "List definitions, or show one."),
		command[deployCmd]("deploy", remote, "Deploy models, decisions and forms together."),
		command[historyCmd]("history", remote, "Print what has happened in an instance."),
		command[importCmd]("import", remote, "Import tickets or users from CSV or .xlsx, or instances from Camunda 7."),
		command[incidentsCmd]("incidents", remote, "List open incidents, or show one."),
		command[instancesCmd]("instances", remote,
			"List instances, or show one with its tokens, incidents and variables."),
		command[jobsCmd]("jobs", remote, "List open jobs, or show one."),
		command[keysCmd]("keys", remote, "Manage API keys."),
		command[migrateCmd]("migrate", remote, "Move instances to another version of their process."),
		command[moveCmd]("move", remote, "Move the tokens of instances."),
		command[operationsCmd]("operations", remote, "List bulk operations, or follow or stop one."),
		command[resumeCmd]("resume", remote, "Continue suspended instances."),
		command[retryCmd]("retry", remote, "Resolve incidents and repeat what failed."),
		command[setCmd]("set", remote, "Set variables of instances."),
		command[startCmd]("start", remote, "Start an instance."),
		command[suspendCmd]("suspend", remote, "Pause instances."),
		command[tasksCmd]("tasks", remote, "List open user tasks, or show one."),
		command[usersCmd]("users", remote, "Manage users, their roles and their groups."),
	}
}

// command has the flags and the Run method of the kong struct T. Run may take a
// context.Context and a *console. A flag such as --grpc-listen also reads the
// variable POTOK_GRPC_LISTEN.
func command[T any](name, section, help string) kong.Option {
	return kong.DynamicCommand(name, help, section, new(T))
}
