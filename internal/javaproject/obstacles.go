package javaproject

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
)

// An obstacle is found by a pattern, whose first group is the name to report. Only
// the first obstacle that finds a name in a file reports it.
type obstacle struct {
	in       []kind
	pattern  *regexp.Regexp
	code     string
	severity bpmn.Severity
	// advice follows the name. An obstacle without any is known to work.
	advice string
}

var (
	inCode          = []kind{code}
	inCodeAndConfig = []kind{code, configuration}
)

const camundaPackage = `\borg\.camunda\.(?:bpm|spin|connect)\.(?:\w+\.)*?`

// camundaClass matches the classes of Camunda's whose simple names match.
func camundaClass(names string) *regexp.Regexp {
	return regexp.MustCompile(camundaPackage + `(` + names + `)\b`)
}

const (
	pluginAdvice = "is an engine plugin, or serves to write one, and the application will not start with it. " +
		"Remove it, and do its work in a listener, in code that runs at the start, or in the server's settings"
	parseAdvice = "changes models as they are parsed, which happens on the server. Put what it adds into the " +
		"models, or receive every DelegateExecution and DelegateTask with Spring's @EventListener"
	caseAdvice = "is CMMN, which Potok does not run. Model the case in BPMN, with event subprocesses or an " +
		"ad-hoc subprocess"
)

var obstacles = []obstacle{
	{in: inCodeAndConfig, pattern: camundaClass(`(?:SpringBoot)?SpinProcessEnginePlugin|ConnectProcessEnginePlugin|` +
		`ClockUtil|CollectionUtil|IoUtil|StringUtil|ReflectUtil|EnsureUtil|DateTimeUtil|HistoryLevel|Authentication|` +
		`AuthorizationEntity`)},
	{
		inCodeAndConfig,
		camundaClass(`LdapIdentityProviderPlugin|AdministratorAuthorizationPlugin|\w+IdentityProvider`),
		"engine-plugin", bpmn.Error,
		"gives the engine its users or their rights, and the application will not start with it. " +
			"Remove it, and connect the server to your directory by LDAP or OIDC",
	},
	{
		inCodeAndConfig, camundaClass(`\w*Plugin|AbstractCamundaConfiguration|Camunda\w*Configuration`),
		"engine-plugin", bpmn.Error, pluginAdvice,
	},
	{
		inCode, regexp.MustCompile(`(?:implements|extends|new|:|,)\s+((?:Abstract|SpringBoot)?ProcessEnginePlugin)\b`),
		"engine-plugin", bpmn.Error, pluginAdvice,
	},
	{
		[]kind{configuration}, regexp.MustCompile(`<plugin>\s*<class>\s*(?:[\w$]+\.)*([\w$]+)`),
		"engine-plugin", bpmn.Error, pluginAdvice,
	},
	{
		inCodeAndConfig, regexp.MustCompile(`\b((?:Abstract)?BpmnParseListener|\w*(?:Pre|Post)BPMNParseListeners)\b`),
		"parse-listener", bpmn.Error, parseAdvice,
	},
	{
		inCodeAndConfig, camundaClass(`\w*IncidentHandler|JobHandler|\w*HistoryEventHandler|\w*HistoryEventProducer|` +
			`CommandInterceptor`),
		"engine-plugin", bpmn.Error,
		"hooks into Camunda's engine, which does not run. Query incidents and history through the services, " +
			"or receive events with Spring's @EventListener",
	},
	{
		inCode, camundaClass(`CaseService|(?:Historic|Delegate)?Case(?:Instance|Execution|Definition)\w*|Cmmn\w*`),
		"cmmn", bpmn.Error, caseAdvice,
	},
	{[]kind{caseModel}, regexp.MustCompile(`<(?:\w+:)?case\s(?:[^>]*\s)?id="([^"]*)"`), "cmmn", bpmn.Error, caseAdvice},
	{[]kind{processModel}, regexp.MustCompile(`:caseRef="([^"]*)"`), "cmmn", bpmn.Error, caseAdvice},
	{
		inCodeAndConfig, camundaClass(`(?:Standalone\w*|Spring|Jta)?ProcessEngineConfiguration(?:Impl)?|` +
			`(?:Managed)?ProcessEngineFactoryBean`),
		"engine-configuration", bpmn.Warning,
		"configures Camunda's own engine. Let the starter build the engine, or build it with PotokConfiguration; " +
			"in a test's camunda.cfg.xml, name potok.test.PotokTestConfiguration",
	},
	{
		inCode, camundaClass(`\w*ActivityBehavior|ActivityExecution`), "impl-class", bpmn.Error,
		"runs inside Camunda's engine. Write a JavaDelegate; to wait for an answer, put a receive task after it",
	},
	{
		inCode, camundaClass(`ExecutionEntity|TaskEntity|\w*ExecutionImpl`), "impl-class", bpmn.Error,
		"is one of Camunda's impl classes, so a cast to it fails. Use DelegateExecution, DelegateTask or Task",
	},
	{
		inCode,
		regexp.MustCompile(`\borg\.camunda\.bpm\.(?:engine\.|dmn\.(?:\w+\.)*|container\.)impl\.` +
			`(?:[a-z]\w*\.)*([A-Z]\w*|\*)`),
		"impl-class", bpmn.Error,
		"is of Camunda's impl classes, which need its engine. Use the services and their interfaces",
	},
	{
		inCode, regexp.MustCompile(`\b(createNative\w+Query)\b`), "native-query", bpmn.Error,
		"runs SQL on Camunda's tables. Use the query of the same name without Native",
	},
	{
		[]kind{processModel}, regexp.MustCompile(`:formKey="(embedded:(?:app|deployment):[^"]*)"`),
		"embedded-form", bpmn.Warning,
		"is an embedded form, which only Camunda's Tasklist shows. Draw it as a .form file and link that with " +
			"formRef, or show it in your own front end, which still gets the key",
	},
}

func obstaclesIn(file string, k kind, text []byte) (found bpmn.Problems) {
	seen := map[string]bool{}
	for _, o := range obstacles {
		if !slices.Contains(o.in, k) {
			continue
		}
		line, counted := 1, 0
		for _, at := range o.pattern.FindAllSubmatchIndex(text, -1) {
			line, counted = line+bytes.Count(text[counted:at[2]], []byte{'\n'}), at[2]
			name := string(text[at[2]:at[3]])
			if !seen[name] && o.advice != "" {
				found = append(found, bpmn.Problem{
					File: file, Line: line, Code: o.code, Severity: o.severityIn(file), Message: name + " " + o.advice,
				})
			}
			seen[name] = true
		}
	}
	slices.SortStableFunc(found, func(a, b bpmn.Problem) int { return a.Line - b.Line })
	return found
}

// severityIn makes a warning of what only a test has, since the application runs without that.
func (o obstacle) severityIn(file string) bpmn.Severity {
	if strings.Contains("/"+file, "/src/test/") {
		return bpmn.Warning
	}
	return o.severity
}
