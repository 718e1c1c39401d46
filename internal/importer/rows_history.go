package importer

import "github.com/potok/potok/internal/core"

// The rows of history. Which of them exist depends on the history level.

type pastInstance struct {
	ID            string    `in:"ID_"`
	Definition    string    `in:"PROC_DEF_ID_"`
	Process       string    `in:"PROC_DEF_KEY_"`
	BusinessKey   string    `in:"BUSINESS_KEY_"`
	Tenant        string    `in:"TENANT_ID_"`
	Started       core.Time `in:"START_TIME_"`
	Ended         core.Time `in:"END_TIME_"`
	StartedBy     string    `in:"START_USER_ID_"`
	StartActivity string    `in:"START_ACT_ID_"`
	EndActivity   string    `in:"END_ACT_ID_"`
	Reason        string    `in:"DELETE_REASON_"`
	State         string    `in:"STATE_"`
}

type pastActivity struct {
	ID         string    `in:"ID_"`
	Instance   string    `in:"PROC_INST_ID_"`
	Parent     string    `in:"PARENT_ACT_INST_ID_"`
	Execution  string    `in:"EXECUTION_ID_"`
	Definition string    `in:"PROC_DEF_ID_"`
	Activity   string    `in:"ACT_ID_"`
	Called     string    `in:"CALL_PROC_INST_ID_"`
	Started    core.Time `in:"START_TIME_"`
	Ended      core.Time `in:"END_TIME_"`
	State      int       `in:"ACT_INST_STATE_"`
	Sequence   int64     `in:"SEQUENCE_COUNTER_"`
}

type pastTask struct {
	taskDetails
	Visit    string    `in:"ACT_INST_ID_"`
	Activity string    `in:"TASK_DEF_KEY_"`
	Started  core.Time `in:"START_TIME_"`
	Ended    core.Time `in:"END_TIME_"`
	Reason   string    `in:"DELETE_REASON_"`
}

type pastVariable struct {
	ID       string    `in:"ID_"`
	Instance string    `in:"PROC_INST_ID_"`
	Visit    string    `in:"ACT_INST_ID_"`
	Name     string    `in:"NAME_"`
	Type     string    `in:"VAR_TYPE_"`
	State    string    `in:"STATE_"`
	Created  core.Time `in:"CREATE_TIME_"`
	content
}

type pastIncident struct {
	incidentDetails
	Created core.Time `in:"CREATE_TIME_"`
	Ended   core.Time `in:"END_TIME_"`
	State   int       `in:"INCIDENT_STATE_"`
}

type comment struct {
	ID       string    `in:"ID_"`
	Instance string    `in:"PROC_INST_ID_"`
	Task     string    `in:"TASK_ID_"`
	Type     string    `in:"TYPE_"`
	User     string    `in:"USER_ID_"`
	Time     core.Time `in:"TIME_"`
	Summary  string    `in:"MESSAGE_"`
	Text     string    `in:"FULL_MSG_"`
}

type attachment struct {
	ID          string    `in:"ID_"`
	Instance    string    `in:"PROC_INST_ID_"`
	Task        string    `in:"TASK_ID_"`
	User        string    `in:"USER_ID_"`
	Name        string    `in:"NAME_"`
	Description string    `in:"DESCRIPTION_"`
	Type        string    `in:"TYPE_"`
	URL         string    `in:"URL_"`
	Content     blob      `in:"CONTENT_ID_"`
	Created     core.Time `in:"CREATE_TIME_"`
}

func (pastInstance) table() string { return "ACT_HI_PROCINST" }
func (pastActivity) table() string { return "ACT_HI_ACTINST" }
func (pastTask) table() string     { return "ACT_HI_TASKINST" }
func (pastVariable) table() string { return "ACT_HI_VARINST" }
func (pastIncident) table() string { return "ACT_HI_INCIDENT" }
func (comment) table() string      { return "ACT_HI_COMMENT" }
func (attachment) table() string   { return "ACT_HI_ATTACHMENT" }
