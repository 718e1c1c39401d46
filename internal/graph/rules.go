package graph

// Dialect says whose meaning a diagram has.
type Dialect string

// The dialects.
const (
	Standard Dialect = "bpmn"
	Camunda7 Dialect = "camunda7"
	Camunda8 Dialect = "camunda8"
)

// Rules are the differences between dialects that outlast the compiler. Each
// decides one thing, and none may be read as "this is such a vendor's model".
type Rules struct {
	// Failures.

	// Rollback undoes a failed step and returns the failure to its caller.
	Rollback bool
	// JobsWorkDespiteIncident lets a worker complete or fail a job that has an incident.
	JobsWorkDespiteIncident bool
	// MigratedJobsKeepType leaves an open job its type when it migrates to an element of another.
	MigratedJobsKeepType bool
	// UncaughtErrorEndsPath ends the path of an error that nothing catches.
	UncaughtErrorEndsPath bool
	// ErrorHandlersStayArmed lets an event subprocess catch an error from another
	// one that has interrupted their scope.
	ErrorHandlersStayArmed bool

	// Flow and events.

	// CodeJobsTakeTurns hands out one at a time the jobs of an instance that stand for Java code or scripts.
	CodeJobsTakeTurns bool
	// JoinByCount makes joins count tokens, whichever flow they came by.
	JoinByCount bool
	// ArmBeforeStartListeners opens an activity's boundary events before its start listeners run, not after.
	ArmBeforeStartListeners bool
	// ConditionsFirst leaves an activity in the order: conditions, end
	// listeners, output mappings. Otherwise the order is the reverse.
	ConditionsFirst bool
	// BufferMessages lets a subscription take a message published earlier.
	BufferMessages bool
	// UniqueStartMessages refuses a process whose start message already starts another of the tenant.
	UniqueStartMessages bool
	// EveryWriteIsChange re-evaluates conditional events also when a variable is
	// given the value that it has.
	EveryWriteIsChange bool
	// CompensateAtOnce starts all compensation handlers without waiting for each.
	CompensateAtOnce bool
	// CompensateLoopOnce runs a loop's compensation handler once, not per instance.
	CompensateLoopOnce bool

	// Variables.

	// LocalResults keeps a result or payload local when its element has output
	// mappings, so that only their targets leave.
	LocalResults bool
	// PayloadToCatcher gives the variables of a message, signal, error or escalation
	// to the event that catches it. Otherwise they are written where it arrives or is thrown.
	PayloadToCatcher bool
	// ChainedOutputs lets an output mapping read the targets of those before it, ahead of local variables.
	ChainedOutputs bool
	// LocalFailureVariables keeps the variables that come with a job's failure local to its element.
	LocalFailureVariables bool
	// OutputsOnThrow passes a called process's variables out also when an error
	// or escalation leaves it.
	OutputsOnThrow bool
	// ResultsPassTaskVariables writes a completion's variable beyond one of that name which was set on the task alone.
	ResultsPassTaskVariables bool
	// JavaTypes gives the engine's own variables their Camunda 7 types.
	JavaTypes bool
	// ChildInheritsBusinessKey passes the business key to every called process.
	ChildInheritsBusinessKey bool

	// Loops.

	// CounterVariables keeps nrOfInstances, nrOfActiveInstances and
	// nrOfCompletedInstances as variables of a multi-instance body.
	CounterVariables bool
	// CountFromZero starts loopCounter at 0, not 1.
	CountFromZero bool
	// EndedIterationIsActive has the completion condition of a sequential loop
	// count the instance that has just ended as active.
	EndedIterationIsActive bool
	// LocalIterationOutputs keeps the output mappings of a loop's instance within that instance.
	LocalIterationOutputs bool
	// MoveAddsIteration makes a move to a loop's activity add one instance, and not start the whole loop.
	MoveAddsIteration bool

	// Listeners.

	// EndListenersOnCancel runs end listeners and output mappings also when an element is cancelled.
	EndListenersOnCancel bool
	// ListenersCannotThrow refuses a BPMN error from a listener's job.
	ListenersCannotThrow bool
	// ScopedListenerResults keeps the variables of a start listener's job local,
	// and writes those of other listeners from the scope around the element.
	ScopedListenerResults bool
	// TaskListenersSetNoVariables refuses variables from a task listener's job.
	TaskListenersSetNoVariables bool
	// TaskResultAfterListeners holds a user task's variables back until no listener has denied its completion.
	TaskResultAfterListeners bool
	// AssignmentIsUpdate runs a task's update listeners also for a new assignee.
	AssignmentIsUpdate bool
	// ListenerFailureDenies undoes a change to a task when the job of its listener has no attempts left.
	ListenerFailureDenies bool
	// ListenersSeeHeldResult shows a task's listeners the variables that are held back until they have answered.
	ListenersSeeHeldResult bool
	// BusyTasksTakeChanges lets a task be changed and completed while the job of a listener is open.
	BusyTasksTakeChanges bool
}

// Rules returns the rules of a model in d.
func (d Dialect) Rules() Rules {
	if d == Camunda7 {
		return Rules{
			Rollback: true, JobsWorkDespiteIncident: true, UncaughtErrorEndsPath: true, ErrorHandlersStayArmed: true,
			JoinByCount: true, ArmBeforeStartListeners: true, ConditionsFirst: true, UniqueStartMessages: true,
			EveryWriteIsChange: true, CompensateAtOnce: true, OutputsOnThrow: true, JavaTypes: true,
			CounterVariables: true, CountFromZero: true, EndedIterationIsActive: true, MoveAddsIteration: true,
			EndListenersOnCancel: true, AssignmentIsUpdate: true, MigratedJobsKeepType: true, CodeJobsTakeTurns: true,
			ListenerFailureDenies: true, ListenersSeeHeldResult: true, BusyTasksTakeChanges: true,
			ResultsPassTaskVariables: true,
		}
	}
	return Rules{
		BufferMessages: true, CompensateAtOnce: d == Camunda8, CompensateLoopOnce: d == Camunda8,
		LocalResults: true, PayloadToCatcher: true, ChainedOutputs: true, LocalFailureVariables: true,
		ChildInheritsBusinessKey: true, LocalIterationOutputs: true, ListenersCannotThrow: true,
		ScopedListenerResults: true, TaskListenersSetNoVariables: true, TaskResultAfterListeners: true,
		MigratedJobsKeepType: d == Camunda8,
	}
}

// FileRules say which files an API accepts in a deployment.
type FileRules struct {
	// AnyXMLIsModel reads files that end in .xml or .bpmn2 as BPMN too.
	AnyXMLIsModel bool
	// WarnOfOtherFiles warns of a file that is stored but defines nothing.
	WarnOfOtherFiles bool
	// NeedsExecutable refuses a model that has no executable process. Otherwise that is a warning.
	NeedsExecutable bool
	// NeedsDefinition refuses a deployment that defines nothing.
	NeedsDefinition bool
}

// FileRules returns the rules of the API whose dialect is d.
func (d Dialect) FileRules() FileRules {
	if d == Camunda7 {
		return FileRules{}
	}
	return FileRules{AnyXMLIsModel: true, WarnOfOtherFiles: true, NeedsExecutable: true, NeedsDefinition: true}
}
