package importer

import "github.com/potok/potok/internal/core"

// The rows of what is deployed, and of the installation itself.

type property struct {
	Name  string `in:"NAME_"`
	Value string `in:"VALUE_"`
}

type schemaVersion struct {
	Version string `in:"VERSION_"`
}

type meterReading struct {
	Time   core.Time `in:"TIMESTAMP_"`
	Millis int64     `in:"MILLISECONDS_"`
}

type deployment struct {
	ID       string    `in:"ID_"`
	Name     string    `in:"NAME_"`
	Source   string    `in:"SOURCE_"`
	Tenant   string    `in:"TENANT_ID_"`
	Deployed core.Time `in:"DEPLOY_TIME_"`
}

type resource struct {
	Content blob   `in:"ID_"`
	Name    string `in:"NAME_"`
}

type definition struct {
	ID         string `in:"ID_"`
	Key        string `in:"KEY_"`
	Version    int    `in:"VERSION_"`
	Deployment string `in:"DEPLOYMENT_ID_"`
	File       string `in:"RESOURCE_NAME_"`
	Tenant     string `in:"TENANT_ID_"`
}

type processDefinition struct {
	definition
	Suspension int    `in:"SUSPENSION_STATE_"`
	HistoryTTL string `in:"HISTORY_TTL_"`
}

type decisionDefinition struct {
	definition
	HistoryTTL string `in:"HISTORY_TTL_"`
}

type requirementsDefinition struct {
	definition
}

type formDefinition struct {
	definition
}

type jobDefinition struct {
	ID         string `in:"ID_"`
	Definition string `in:"PROC_DEF_ID_"`
	Activity   string `in:"ACT_ID_"`
	Suspension int    `in:"SUSPENSION_STATE_"`
	Priority   *int64 `in:"JOB_PRIORITY_"`
}

type batchOperation struct {
	ID     string `in:"ID_"`
	Type   string `in:"TYPE_"`
	Tenant string `in:"TENANT_ID_"`
}

type caseExecution struct {
	ID     string `in:"ID_"`
	Tenant string `in:"TENANT_ID_"`
}

type user struct {
	ID    string `in:"ID_"`
	First string `in:"FIRST_"`
	Last  string `in:"LAST_"`
	Email string `in:"EMAIL_"`
}

type group struct {
	ID   string `in:"ID_"`
	Name string `in:"NAME_"`
}

type membership struct {
	User  string `in:"USER_ID_"`
	Group string `in:"GROUP_ID_"`
}

func (property) table() string               { return "ACT_GE_PROPERTY" }
func (schemaVersion) table() string          { return "ACT_GE_SCHEMA_LOG" }
func (meterReading) table() string           { return "ACT_RU_METER_LOG" }
func (deployment) table() string             { return "ACT_RE_DEPLOYMENT" }
func (resource) table() string               { return "ACT_GE_BYTEARRAY" }
func (processDefinition) table() string      { return "ACT_RE_PROCDEF" }
func (decisionDefinition) table() string     { return "ACT_RE_DECISION_DEF" }
func (requirementsDefinition) table() string { return "ACT_RE_DECISION_REQ_DEF" }
func (formDefinition) table() string         { return "ACT_RE_CAMFORMDEF" }
func (jobDefinition) table() string          { return "ACT_RU_JOBDEF" }
func (batchOperation) table() string         { return "ACT_RU_BATCH" }
func (caseExecution) table() string          { return "ACT_RU_CASE_EXECUTION" }
func (user) table() string                   { return "ACT_ID_USER" }
func (group) table() string                  { return "ACT_ID_GROUP" }
func (membership) table() string             { return "ACT_ID_MEMBERSHIP" }
