package importer

import "github.com/potok/potok/internal/core"

// The rows of running instances.

// suspended is a SUSPENSION_STATE_.
const suspended = 2

type execution struct {
	ID          string `in:"ID_"`
	Instance    string `in:"PROC_INST_ID_"`
	Parent      string `in:"PARENT_ID_"`
	Definition  string `in:"PROC_DEF_ID_"`
	Caller      string `in:"SUPER_EXEC_"`
	CallingCase string `in:"SUPER_CASE_EXEC_"`
	BusinessKey string `in:"BUSINESS_KEY_"`
	Tenant      string `in:"TENANT_ID_"`
	Activity    string `in:"ACT_ID_"`
	Visit       string `in:"ACT_INST_ID_"`
	Active      bool   `in:"IS_ACTIVE_"`
	Scope       bool   `in:"IS_SCOPE_"`
	EventScope  bool   `in:"IS_EVENT_SCOPE_"`
	Suspension  int    `in:"SUSPENSION_STATE_"`
}

type content struct {
	Bytes  blob     `in:"BYTEARRAY_ID_"`
	Double *float64 `in:"DOUBLE_"`
	Long   *int64   `in:"LONG_"`
	Text   *string  `in:"TEXT_"`
	Text2  string   `in:"TEXT2_"`
}

type variable struct {
	ID        string `in:"ID_"`
	Instance  string `in:"PROC_INST_ID_"`
	Execution string `in:"EXECUTION_ID_"`
	Task      string `in:"TASK_ID_"`
	Name      string `in:"NAME_"`
	Type      string `in:"TYPE_"`
	content
}

type taskDetails struct {
	ID          string    `in:"ID_"`
	Instance    string    `in:"PROC_INST_ID_"`
	Name        string    `in:"NAME_"`
	Description string    `in:"DESCRIPTION_"`
	Owner       string    `in:"OWNER_"`
	Assignee    string    `in:"ASSIGNEE_"`
	Priority    int       `in:"PRIORITY_"`
	Due         core.Time `in:"DUE_DATE_"`
	FollowUp    core.Time `in:"FOLLOW_UP_DATE_"`
}

type task struct {
	taskDetails
	Execution  string    `in:"EXECUTION_ID_"`
	Delegation string    `in:"DELEGATION_"`
	Tenant     string    `in:"TENANT_ID_"`
	Created    core.Time `in:"CREATE_TIME_"`
	Updated    core.Time `in:"LAST_UPDATED_,recent"`
}

type identityLink struct {
	ID    string `in:"ID_"`
	Task  string `in:"TASK_ID_"`
	Type  string `in:"TYPE_"`
	User  string `in:"USER_ID_"`
	Group string `in:"GROUP_ID_"`
}

type job struct {
	ID             string    `in:"ID_"`
	Instance       string    `in:"PROCESS_INSTANCE_ID_"`
	Execution      string    `in:"EXECUTION_ID_"`
	Definition     string    `in:"PROCESS_DEF_ID_"`
	JobDefinition  string    `in:"JOB_DEF_ID_"`
	Tenant         string    `in:"TENANT_ID_"`
	Handler        string    `in:"HANDLER_TYPE_"`
	Configuration  string    `in:"HANDLER_CFG_"`
	Created        core.Time `in:"CREATE_TIME_"`
	Due            core.Time `in:"DUEDATE_"`
	Repeat         string    `in:"REPEAT_"`
	RepeatOffset   int64     `in:"REPEAT_OFFSET_"`
	Retries        int       `in:"RETRIES_"`
	Priority       int64     `in:"PRIORITY_"`
	Error          string    `in:"EXCEPTION_MSG_"`
	Trace          blob      `in:"EXCEPTION_STACK_ID_"`
	FailedActivity string    `in:"FAILED_ACT_ID_"`
	Suspension     int       `in:"SUSPENSION_STATE_"`
}

type externalTask struct {
	ID          string    `in:"ID_"`
	Instance    string    `in:"PROC_INST_ID_"`
	Execution   string    `in:"EXECUTION_ID_"`
	Topic       string    `in:"TOPIC_NAME_"`
	Worker      string    `in:"WORKER_ID_"`
	LockedUntil core.Time `in:"LOCK_EXP_TIME_"`
	Retries     *int64    `in:"RETRIES_"`
	Priority    int64     `in:"PRIORITY_"`
	Error       string    `in:"ERROR_MSG_"`
	Details     blob      `in:"ERROR_DETAILS_ID_"`
	Created     core.Time `in:"CREATE_TIME_,recent"`
}

type subscription struct {
	ID            string    `in:"ID_"`
	Instance      string    `in:"PROC_INST_ID_"`
	Execution     string    `in:"EXECUTION_ID_"`
	Type          string    `in:"EVENT_TYPE_"`
	Name          string    `in:"EVENT_NAME_"`
	Activity      string    `in:"ACTIVITY_ID_"`
	Configuration string    `in:"CONFIGURATION_"`
	Created       core.Time `in:"CREATED_"`
}

type incidentDetails struct {
	ID             string `in:"ID_"`
	Instance       string `in:"PROC_INST_ID_"`
	Execution      string `in:"EXECUTION_ID_"`
	Type           string `in:"INCIDENT_TYPE_"`
	Message        string `in:"INCIDENT_MSG_"`
	Activity       string `in:"ACTIVITY_ID_"`
	FailedActivity string `in:"FAILED_ACTIVITY_ID_"`
	Cause          string `in:"CAUSE_INCIDENT_ID_"`
	Configuration  string `in:"CONFIGURATION_"`
	Annotation     string `in:"ANNOTATION_"`
}

type incident struct {
	incidentDetails
	Created core.Time `in:"INCIDENT_TIMESTAMP_"`
}

func (execution) table() string    { return "ACT_RU_EXECUTION" }
func (variable) table() string     { return "ACT_RU_VARIABLE" }
func (task) table() string         { return "ACT_RU_TASK" }
func (identityLink) table() string { return "ACT_RU_IDENTITYLINK" }
func (job) table() string          { return "ACT_RU_JOB" }
func (externalTask) table() string { return "ACT_RU_EXT_TASK" }
func (subscription) table() string { return "ACT_RU_EVENT_SUBSCR" }
func (incident) table() string     { return "ACT_RU_INCIDENT" }
