package graph

// Dialect says whose meaning a diagram has.
type Dialect string

// The dialects.
const (
	Standard Dialect = "bpmn"
	Camunda7 Dialect = "camunda7"
	Camunda8 Dialect = "camunda8"
)

// Rules are the differences between dialects that last until run time. The
// zero value is BPMN 2.0.2, with a failure turned into an incident.
type Rules struct {
	// Rollback undoes a failed step and returns the failure to its caller.
	Rollback bool
	// UncaughtErrorEndsPath ends the path of an error that nothing catches.
	UncaughtErrorEndsPath bool
	// ErrorHandlersStayArmed lets an event subprocess catch an error from another
	// one that has interrupted their scope.
	ErrorHandlersStayArmed bool
	// JoinByCount makes joins count tokens, whichever flow they came by.
	JoinByCount bool
	// ConditionsFirst leaves an activity in the order: conditions, end
	// listeners, output mappings. Otherwise the order is the reverse.
	ConditionsFirst bool
	// EndListenersOnCancel runs end listeners and output mappings also when an element is cancelled.
	EndListenersOnCancel bool
	// LocalResults keeps a result or payload local when its element has output
	// mappings, so that only their targets leave.
	LocalResults bool
	// BufferMessages lets a subscription take a message published earlier.
	BufferMessages bool
	// CompensateAtOnce starts all compensation handlers without waiting for each.
	CompensateAtOnce bool
	// CounterVariables keeps nrOfInstances, nrOfActiveInstances and
	// nrOfCompletedInstances as variables of a multi-instance body.
	CounterVariables bool
	// CountFromZero starts loopCounter at 0, not 1.
	CountFromZero bool
	// JavaTypes gives the engine's own variables their Camunda 7 types.
	JavaTypes bool
	// ChildInheritsBusinessKey passes the business key to every called process.
	ChildInheritsBusinessKey bool
	// CompensateLoopOnce runs a loop's compensation handler once, not per instance.
	CompensateLoopOnce bool
	// OutputsOnThrow passes a called process's variables out also when an error
	// or escalation leaves it.
	OutputsOnThrow bool
	// EveryWriteIsChange re-evaluates conditional events also when a variable is
	// given the value that it has.
	EveryWriteIsChange bool
	// AssignmentIsUpdate runs a task's update listeners also for a new assignee.
	AssignmentIsUpdate bool
}

// Rules returns the run-time rules of d.
func (d Dialect) Rules() Rules {
	switch d {
	case Camunda7:
		return Rules{
			Rollback: true, UncaughtErrorEndsPath: true, JoinByCount: true, ConditionsFirst: true,
			EndListenersOnCancel: true, CompensateAtOnce: true, CounterVariables: true, CountFromZero: true,
			JavaTypes: true, OutputsOnThrow: true, EveryWriteIsChange: true, AssignmentIsUpdate: true,
			ErrorHandlersStayArmed: true,
		}
	case Camunda8:
		return Rules{
			LocalResults: true, BufferMessages: true, CompensateAtOnce: true, CompensateLoopOnce: true,
			ChildInheritsBusinessKey: true,
		}
	}
	return Rules{LocalResults: true, BufferMessages: true, ChildInheritsBusinessKey: true}
}
