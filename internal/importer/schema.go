package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// The minor versions of Camunda 7 whose schema is known.
const oldestMinor, newestMinor = 15, 24

// records has a value of each kind of row, so that their columns can be checked before any is read.
var records = []record{
	property{}, schemaVersion{}, deployment{}, resource{}, processDefinition{}, decisionDefinition{},
	requirementsDefinition{}, formDefinition{}, jobDefinition{}, execution{}, variable{}, task{}, identityLink{}, job{},
	externalTask{}, subscription{}, incident{}, batchOperation{}, caseExecution{}, meterReading{}, pastInstance{},
	pastActivity{}, pastTask{}, pastVariable{}, pastIncident{}, comment{}, attachment{}, user{}, group{}, membership{},
}

// optional reports whether an installation may lack a table: that of a later version, or of a part that is switched
// off.
func optional(table string) bool {
	return strings.HasPrefix(table, "ACT_HI_") || strings.HasPrefix(table, "ACT_ID_") ||
		strings.HasPrefix(table, "ACT_RE_DECISION_") || table == "ACT_RE_CAMFORMDEF" || table == "ACT_RU_CASE_EXECUTION"
}

// stateTables hold running instances. A column of theirs that is neither read nor in
// redundant is a fork's own, and may hold state that would be lost.
var (
	stateTables = []string{
		"ACT_RU_EXECUTION", "ACT_RU_VARIABLE", "ACT_RU_TASK", "ACT_RU_JOB", "ACT_RU_EXT_TASK", "ACT_RU_EVENT_SUBSCR",
		"ACT_RU_INCIDENT",
	}
	redundant = strings.Fields(`REV_ ROOT_PROC_INST_ID_ PROC_INST_ID_ PROC_DEF_ID_ PROC_DEF_KEY_ PROCESS_DEF_KEY_
		TENANT_ID_ CASE_INST_ID_ CASE_EXECUTION_ID_ CASE_DEF_ID_ CACHED_ENT_STATE_ SEQUENCE_COUNTER_ IS_CONCURRENT_
		IS_CONCURRENT_LOCAL_ VAR_SCOPE_ BATCH_ID_ TASK_STATE_ TASK_DEF_KEY_ PARENT_TASK_ID_ TYPE_ LOCK_EXP_TIME_
		LOCK_OWNER_ EXCLUSIVE_ DEPLOYMENT_ID_ JOB_DEF_ID_ LAST_FAILURE_LOG_ID_ SUSPENSION_STATE_ ACT_ID_ ACT_INST_ID_
		ROOT_CAUSE_INCIDENT_ID_`)
)

// findColumns runs outside the snapshot, which a missing table would spoil.
func (s *source) findColumns(ctx context.Context) error {
	s.columns = map[string][]string{}
	for _, r := range records {
		names, err := s.columnsOf(ctx, r.table())
		switch {
		case isMissingTable(err) && optional(r.table()):
		case isMissingTable(err):
			return fmt.Errorf("the database has no table %s, so it is not that of Camunda 7.%d to 7.%d; "+
				"if the tables are in a PostgreSQL schema, add ?search_path=NAME to the URL", r.table(), oldestMinor,
				newestMinor)
		case err != nil:
			return fmt.Errorf("read %s: %w", r.table(), err)
		default:
			s.columns[r.table()] = strings.Fields(strings.ToUpper(strings.Join(names, " ")))
		}
	}
	return nil
}

func (s *source) columnsOf(ctx context.Context, table string) ([]string, error) {
	rows, err := s.pool.QueryContext(ctx, "SELECT * FROM "+table+" WHERE 1 = 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Columns()
}

// checkSchema goes by the version that Camunda has logged, and by the columns, since a fork has numbers of its own.
func (s *source) checkSchema(ctx context.Context) error {
	log, err := read[schemaVersion](ctx, s, "")
	if err != nil {
		return err
	}
	newest := 0
	for _, entry := range log {
		var minor int
		if n, _ := fmt.Sscanf(entry.Version, "7.%d", &minor); n == 1 && minor >= newest || newest == 0 {
			newest, s.version = minor, entry.Version
		}
	}
	if len(log) == 0 || newest != 0 && (newest < oldestMinor || newest > newestMinor) {
		return fmt.Errorf("the schema has the version %q, and Potok knows those of Camunda 7.%d to 7.%d", s.version,
			oldestMinor, newestMinor)
	}
	for _, r := range records {
		if err := s.checkColumns(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) checkColumns(r record) error {
	found, known := s.columns[r.table()], slices.Clone(redundant)
	for _, c := range columnsIn(r) {
		if known = append(known, c.name); found != nil && !c.recent && !slices.Contains(found, c.name) {
			return fmt.Errorf("the schema is unknown: %s lacks the column %s", r.table(), c.name)
		}
	}
	for _, name := range found {
		if slices.Contains(stateTables, r.table()) && !slices.Contains(known, name) {
			return fmt.Errorf("the schema is unknown: %s has a column %s, which Camunda 7.%d has not", r.table(), name,
				newestMinor)
		}
	}
	return nil
}
