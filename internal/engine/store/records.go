package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

const placeColumns = "key, root, instance, token, definition, process, version, tenant, business_key, element, " +
	"created, suspended"

// The columns that the Scan functions read, in order.
const (
	InstanceColumns = "key, root, parent, caller, caller_element, definition, process, version, tenant, " +
		"business_key, correlation_key, " +
		"tags, state, suspended, incidents, started, ended, started_by, start_element, end_element, reason, tokens"
	JobColumns          = placeColumns + ", worker, lease, deadline, record"
	TaskColumns         = placeColumns + ", ended, record"
	TimerColumns        = placeColumns + ", record"
	SubscriptionColumns = placeColumns + ", kind, name, correlation_key, buffered"
	IncidentColumns     = placeColumns + ", ended, dropped, record"
	EvaluationColumns   = "key, root, instance, token, definition, element, tenant, decision, decision_id, time, " +
		"actor, failure, outcome"
	DeliveryColumns = "message, process, subscription, root, instance, token, definition, tenant, element, name, " +
		"correlation_key, time"
	DeploymentColumns = "key, tenant, name, source, deployed, deployed_by, application, events, retry_cycle"
	ResourceColumns   = "key, deployment, tenant, name, dialect, digest"
	DefinitionColumns = "key, kind, tenant, id, version, version_tag, name, description, namespace, " +
		"history_ttl, dialect, " +
		"deployment, deployed, resource, file, parent, startable, start_form, suspended"
	TriggerColumns = "key, definition, tenant, process, element, kind, name, timer_kind, created, due, fired, " +
		"failures, error"
)

// VariableColumns are the columns that ScanVariable reads.
var VariableColumns = "key, root, instance, name, type, info, digest, " + VariableJSON("")

// Qualify puts a table's alias before each of its columns.
func Qualify(alias, columns string) string {
	return alias + "." + strings.ReplaceAll(columns, ", ", ", "+alias+".")
}

// ScanInstance reads InstanceColumns.
func ScanInstance(row db.Row) (core.Instance, error) {
	var i core.Instance
	var tags, tokens string
	err := row.Scan(&i.Key, &i.Root, &i.Parent, &i.Caller, &i.CallerElement, &i.Definition, &i.Process, &i.Version,
		&i.Tenant, &i.BusinessKey, &i.CorrelationKey, &tags, &i.State, &i.Suspended, &i.Incidents, &i.Started, &i.Ended,
		&i.StartedBy, &i.StartElement, &i.EndElement, &i.Reason, &tokens)
	if err == nil {
		err = errors.Join(fromJSON(tags, &i.Tags), fromJSON(tokens, &i.Tokens))
	}
	return i, err
}

// ScanVariable reads VariableColumns.
func ScanVariable(row db.Row) (core.Variable, error) {
	var v core.Variable
	var info string
	err := row.Scan(&v.Key, &v.Root, &v.Instance, &v.Name, &v.Value.Type, &info, &v.Digest, &v.Value.JSON)
	if err == nil {
		err = fromJSON(info, &v.Value.Info)
	}
	v.Scope = v.Instance
	return v, err
}

func scanPlace(row db.Row, p *core.Place, rest ...any) error {
	return row.Scan(append([]any{&p.Key, &p.Root, &p.Instance, &p.Token, &p.Definition, &p.Process, &p.Version,
		&p.Tenant, &p.BusinessKey, &p.Element, &p.Created, &p.Suspended}, rest...)...)
}

// scanRecord reads a place, the columns of rest, and the record itself.
func scanRecord(row db.Row, record any, p *core.Place, rest ...any) error {
	var data []byte
	if err := scanPlace(row, p, append(rest, &data)...); err != nil {
		return err
	}
	return Decode(data, record)
}

// Job is an open job and its holder. It has no Tags: they are its instance's.
type Job struct {
	core.Job
	Worker   string
	Lease    int64
	Deadline core.Time // it may have passed
}

// ScanJob reads JobColumns.
func ScanJob(row db.Row) (Job, error) {
	var j Job
	err := scanRecord(row, &j.Job, &j.Place, &j.Worker, &j.Lease, &j.Deadline)
	return j, err
}

// ScanTask reads TaskColumns.
func ScanTask(row db.Row) (core.Task, error) {
	var t core.Task
	err := scanRecord(row, &t, &t.Place, &t.Ended)
	return t, err
}

// ScanTimer reads TimerColumns.
func ScanTimer(row db.Row) (core.Timer, error) {
	var t core.Timer
	err := scanRecord(row, &t, &t.Place)
	return t, err
}

// ScanSubscription reads SubscriptionColumns.
func ScanSubscription(row db.Row) (core.Subscription, error) {
	var s core.Subscription
	err := scanPlace(row, &s.Place, &s.Kind, &s.Name, &s.CorrelationKey, &s.Buffered)
	return s, err
}

// ScanIncident reads IncidentColumns.
func ScanIncident(row db.Row) (core.Incident, error) {
	var i core.Incident
	err := scanRecord(row, &i, &i.Place, &i.Ended, &i.Dropped)
	return i, err
}

// Evaluation records that a decision was evaluated.
type Evaluation struct {
	Key int64
	// These say where a process asked for it, and are zero if none did.
	Root, Instance, Token, Definition int64
	Element                           string

	Tenant     string
	Decision   int64
	DecisionID string
	Time       core.Time
	User       string
	Failure    string // why it failed
	Outcome    expr.Outcome
}

// ScanEvaluation reads EvaluationColumns.
func ScanEvaluation(row db.Row) (Evaluation, error) {
	var e Evaluation
	var outcome []byte
	err := row.Scan(&e.Key, &e.Root, &e.Instance, &e.Token, &e.Definition, &e.Element, &e.Tenant, &e.Decision,
		&e.DecisionID, &e.Time, &e.User, &e.Failure, &outcome)
	if err == nil {
		err = Decode(outcome, &e.Outcome)
	}
	return e, err
}

// Delivery records where a message or a signal went. Only those of messages are stored.
type Delivery struct {
	Message int64
	Process string
	// Subscription is, for a start event, the key of its Trigger.
	Subscription   int64
	Root, Instance int64
	Token          int64 // 0 for a start event
	Definition     int64
	Tenant         string
	Element        string
	Name           string
	CorrelationKey string
	Time           core.Time
}

// ScanDelivery reads DeliveryColumns.
func ScanDelivery(row db.Row) (Delivery, error) {
	var d Delivery
	err := row.Scan(&d.Message, &d.Process, &d.Subscription, &d.Root, &d.Instance, &d.Token, &d.Definition,
		&d.Tenant, &d.Element, &d.Name, &d.CorrelationKey, &d.Time)
	return d, err
}

// Deployment is a set of resources that were deployed together.
type Deployment struct {
	Key                  int64
	Tenant, Name, Source string
	Deployed             core.Time
	DeployedBy           string
	graph.Hosting
}

// ScanDeployment reads DeploymentColumns.
func ScanDeployment(row db.Row) (Deployment, error) {
	var d Deployment
	err := row.Scan(&d.Key, &d.Tenant, &d.Name, &d.Source, &d.Deployed, &d.DeployedBy, &d.Application, &d.Events,
		&d.RetryCycle)
	return d, err
}

// Resource is a deployed file.
type Resource struct {
	Key, Deployment int64
	Tenant, Name    string
	Dialect         graph.Dialect // the one it was compiled in
	Digest          string
	Data            []byte
}

// ScanResource reads ResourceColumns, which leave out Data.
func ScanResource(row db.Row) (Resource, error) {
	var r Resource
	err := row.Scan(&r.Key, &r.Deployment, &r.Tenant, &r.Name, &r.Dialect, &r.Digest)
	return r, err
}

// Kind says what a Definition defines.
type Kind string

// The kinds of definition.
const (
	Process      Kind = "process"
	Decision     Kind = "decision"
	Requirements Kind = "requirements" // a DMN file, with all its decisions
	Form         Kind = "form"
)

// Definition is one version of something in a resource.
type Definition struct {
	Key        int64
	Kind       Kind
	Tenant, ID string
	Version    int
	VersionTag string

	Name, Description, Namespace string
	HistoryTTL                   string // as the model writes it
	Dialect                      graph.Dialect

	Deployment int64
	Deployed   core.Time
	Resource   int64
	File       string // the resource's name
	Parent     int64  // a decision's Requirements

	Startable bool // shown in task lists
	StartForm bool
	Suspended bool
}

// Ref returns "id:version:key".
func (d Definition) Ref() string { return fmt.Sprintf("%s:%d:%d", d.ID, d.Version, d.Key) }

// ScanDefinition reads DefinitionColumns.
func ScanDefinition(row db.Row) (Definition, error) {
	var d Definition
	err := row.Scan(&d.Key, &d.Kind, &d.Tenant, &d.ID, &d.Version, &d.VersionTag, &d.Name, &d.Description, &d.Namespace,
		&d.HistoryTTL, &d.Dialect, &d.Deployment, &d.Deployed, &d.Resource, &d.File, &d.Parent, &d.Startable,
		&d.StartForm, &d.Suspended)
	return d, err
}

// Trigger is a message, signal, timer or conditional start event of a
// process's latest version.
type Trigger struct {
	Key, Definition          int64
	Tenant, Process, Element string
	Kind                     graph.EventKind
	Name                     string // of the message or signal; a timer's text
	TimerKind                graph.TimerKind
	Created                  core.Time
	Due                      core.Time // 0 unless it is a timer with a firing left
	Fired                    int
	Failures                 int // since the last firing
	Error                    string
}

// ScanTrigger reads TriggerColumns.
func ScanTrigger(row db.Row) (Trigger, error) {
	var t Trigger
	err := row.Scan(&t.Key, &t.Definition, &t.Tenant, &t.Process, &t.Element, &t.Kind, &t.Name, &t.TimerKind,
		&t.Created, &t.Due, &t.Fired, &t.Failures, &t.Error)
	return t, err
}
