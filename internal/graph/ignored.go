package graph

import (
	"maps"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/namespace"
)

var (
	// descriptive are the BPMN elements in a process that need no reading, with all they hold.
	descriptive = set(`documentation incoming outgoing laneSet textAnnotation association group categoryValueRef
		dataObject dataObjectReference dataStoreReference property ioSpecification ioBinding
		dataInput dataOutput inputSet outputSet dataState auditing monitoring supports rendering operationRef source target`)
	freeForm = set("extensionElements documentation text script")
	// drawn are the parts of a data association that the vendors' engines treat as a drawing.
	drawn = set("dataInputAssociation dataOutputAssociation sourceRef targetRef")
	// inert are the extensions that change nothing here. Exclusive jobs are the only kind.
	inert = set(`exclusive modelerTemplate modelerTemplateVersion modelerTemplateIcon diagramRelationId properties`)

	bpmnElements = withFlowElements(
		set(`definitions import extension extensionElements relationship process collaboration participant
		participantMultiplicity participantAssociation participantRef innerParticipantRef outerParticipantRef messageFlow messageFlowRef
		messageFlowAssociation conversation subConversation callConversation conversationLink conversationAssociation globalConversation
		choreography choreographyRef choreographyTask subChoreography callChoreography globalChoreographyTask partnerEntity partnerRole
		endPoint endPointRef interface interfaceRef supportedInterfaceRef operation inMessageRef outMessageRef errorRef itemDefinition
		message signal error escalation resource resourceParameter resourceParameterBinding resourceRef resourceRole
		resourceAssignmentExpression performer humanPerformer potentialOwner category categoryValue dataStore text
		correlationKey correlationProperty correlationPropertyRef correlationPropertyBinding correlationPropertyRetrievalExpression
		correlationSubscription messagePath dataPath lane childLaneSet flowNodeRef partitionElement sequenceFlow conditionExpression
		expression formalExpression script eventDefinitionRef timeDate timeDuration timeCycle condition activationCondition
		completionCondition standardLoopCharacteristics loopCondition multiInstanceLoopCharacteristics loopCardinality
		loopDataInputRef loopDataOutputRef inputDataItem outputDataItem complexBehaviorDefinition event implicitThrowEvent
		transformation assignment from to dataInputRefs dataOutputRefs optionalInputRefs optionalOutputRefs
		whileExecutingInputRefs whileExecutingOutputRefs inputSetRefs outputSetRefs`))
	bpmnAttributes = set(
		`id name isExecutable isClosed processType definitionalCollaborationRef sourceRef targetRef isImmediate default
		isForCompensation startQuantity completionQuantity triggeredByEvent method protocol ordering cancelRemainingInstances
		implementation operationRef messageRef instantiate scriptFormat calledElement attachedToRef cancelActivity isInterrupting
		parallelMultiple gatewayDirection eventGatewayType signalRef errorRef escalationRef activityRef waitForCompletion language
		evaluatesToTypeRef isSequential behavior oneBehaviorEventRef noneBehaviorEventRef testBefore loopMaximum itemSubjectRef isCollection`)
)

// withFlowElements adds the elements that the compiler has tables of.
func withFlowElements(names map[string]bool) map[string]bool {
	for name := range kinds {
		names[name] = true
	}
	for name := range globalTasks {
		names[name] = true
	}
	for _, name := range triggers {
		names[name+"EventDefinition"] = true
	}
	maps.Copy(names, descriptive)
	maps.Copy(names, drawn)
	return names
}

func isExtension(space string) bool { return space == camunda || space == zeebe || space == potok }

// skip keeps what e holds out of the report, because e itself is in it.
func (c *compiler) skip(e *element) {
	for inner := range e.Walk() {
		c.use(inner)
	}
}

// reportIgnored names everything in e that the compiler has not read and that
// may have been meant to affect execution.
func (c *compiler) reportIgnored(e *element) {
	for _, a := range e.Attrs {
		switch {
		case a.Space == "" && e.Space == bpmn.Namespace && !bpmnAttributes[a.Name]:
			c.report(severity(c.dialect != Standard), e, codeUnknown, "BPMN has no attribute %q; %s", a.Name,
				c.suggest(a.Name, maps.Keys(bpmnAttributes), "remove it, or give it the prefix of its extension"))
		case isExtension(a.Space) && !inert[a.Name] && strings.TrimSpace(a.Value) != "" &&
			!c.read[mark{e, a.Space, a.Name}]:
			c.warn(e, codeIgnored, "%s has no effect here in a %s model; remove it, or check its spelling and place",
				a.Tag(), c.dialect.product())
		}
	}
	for _, child := range e.Children {
		standard := child.Space == bpmn.Namespace
		switch {
		case c.read[mark{element: child}], standard && (child.Name == "extensionElements" || drawn[child.Name]):
			c.reportIgnored(child)
		case child.Space == "" && e.Space == bpmn.Namespace && e.Name != "extensionElements":
			c.fail(child, codeUnknown,
				"<%s> is not in BPMN's namespace; give it the prefix that the other elements have", child.Name)
		case standard && (descriptive[child.Name] || !bpmnElements[child.Name]): // checkNames reports the latter
		case standard, isExtension(child.Space) && !inert[child.Name]:
			if len(child.Attrs)+len(child.Children) > 0 || text(child) != "" || standard {
				c.warn(child, codeIgnored,
					"<%s> has no effect here in a %s model; remove it, or check its spelling and place", child.Tag(),
					c.dialect.product())
			}
		}
	}
}

// checkFile reports what is wrong with the file outside the meaning of its processes.
func (c *compiler) checkFile() {
	for _, foreign := range namespace.FindForeign(c.root, potok) {
		c.warn(foreign.At, codeIgnored, "%s", foreign.Message)
	}
	c.checkNames(c.root)
	if c.dialect == Camunda7 {
		c.checkCamunda7Declarations()
	}
}

// checkNames reports elements that BPMN does not have. Extensions and prose may hold anything.
func (c *compiler) checkNames(e *element) {
	for _, child := range e.Children {
		switch {
		case child.Space != bpmn.Namespace || freeForm[child.Name]:
		case bpmnElements[child.Name]:
			c.checkNames(child)
		default:
			c.fail(child, codeUnknown, "BPMN has no element <%s>; %s", child.Name,
				c.suggest(child.Name, maps.Keys(bpmnElements), "remove it"))
		}
	}
}

// checkCamunda7Declarations refuses what Camunda 7 does even if no process uses it.
func (c *compiler) checkCamunda7Declarations() {
	if !has(c.root, "", "targetNamespace") {
		c.fail(c.root, codeMissing, "<%s> has no targetNamespace; give it one, which may be any URI", c.root.Tag())
	}
	for e := range c.root.All(bpmn.Namespace, "import") {
		c.fail(e, codeMisplaced, "Camunda 7 cannot import %q; remove the import", attr(e, "location"))
	}
	signals := map[string]*element{}
	for e := range c.root.All(bpmn.Namespace, "signal") {
		name := attr(e, "name")
		if !has(e, "", "name") {
			c.fail(e, codeMissing, "it has no name; give it one")
		} else if first := signals[name]; first != nil {
			c.fail(e, codeDuplicate, "the signal on line %d has the same name; keep one", first.Line)
		}
		c.required(e, "id")
		signals[name] = e
	}
}
