package importer

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Kind is something that is counted on both sides.
type Kind string

// The kinds, in the order of the report.
const (
	Deployments       Kind = "deployments"
	Definitions       Kind = "definitions"
	StartEvents       Kind = "armed start events"
	Users             Kind = "users"
	Groups            Kind = "groups"
	Memberships       Kind = "memberships"
	RunningInstances  Kind = "running instances"
	FinishedInstances Kind = "finished instances"
	Variables         Kind = "process variables"
	Tasks             Kind = "open tasks"
	ExternalTasks     Kind = "external tasks"
	Jobs              Kind = "timers and async jobs"
	Subscriptions     Kind = "subscriptions"
	Incidents         Kind = "open incidents"
)

var kinds = []Kind{
	Deployments, Definitions, StartEvents, Users, Groups, Memberships, RunningInstances, FinishedInstances, Variables,
	Tasks, ExternalTasks, Jobs, Subscriptions, Incidents,
}

// Report is the outcome of an import.
type Report struct {
	// Camunda and Potok count what each side has. After a dry run, Potok's is what it would have.
	Camunda, Potok map[Kind]int
	// Refused counts the trees and other things that cannot move.
	Refused int
	// Differences counts the records that were stored, and do not agree with Camunda's.
	Differences int
	// Released says that the import runs. Earlier says that it did before this command, so nothing was compared.
	Released, Earlier bool
}

func (r *Report) add(kind Kind, camunda, potok int) {
	r.Camunda[kind] += camunda
	r.Potok[kind] += potok
}

// countTree counts Camunda's rows, and if asked takes Potok to have as many.
func (r *Report) countTree(root *instance, both bool) {
	add := func(kind Kind, n int) { r.add(kind, n, n*count(both)) }
	for _, in := range root.all() {
		if in.own() == nil {
			add(FinishedInstances, 1)
			continue
		}
		add(RunningInstances, 1)
		add(Variables, len(in.processVariables()))
		add(Tasks, len(in.tasks))
		add(ExternalTasks, len(in.externalTasks))
		add(Jobs, len(in.jobs))
		add(Incidents, len(in.incidents))
		for _, s := range in.subscriptions {
			add(Subscriptions, count(eventKinds[s.Type] != 0))
		}
	}
}

// Print writes the counts as a table.
func (r *Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tCAMUNDA\tPOTOK")
	for _, kind := range kinds {
		if r.Camunda[kind]+r.Potok[kind] > 0 || kind == RunningInstances && !r.Earlier {
			fmt.Fprintf(table, "%s\t%d\t%d\n", kind, r.Camunda[kind], r.Potok[kind])
		}
	}
	return table.Flush()
}
