//go:build full

package clients8

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"mime/multipart"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/testenv"
)

// TestCorpus drives each Camunda 8 model of the corpus with a worker that knows
// nothing of it. No job does anything, so no host that a model names is called.
func TestCorpus(t *testing.T) {
	t.Parallel()
	root := testenv.Corpus(t, "field-camunda8")
	p := start(t, false, "--no-timers")
	tally, n := map[string]int{}, 0
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) != ".bpmn" {
			return err
		}
		n++
		d := &driver{potok: p, tenant: fmt.Sprint("model-", n), model: &element{}, tried: map[string]int{}}
		name := sure(filepath.Rel(root, path))
		if refusal := d.deploy(path); refusal != "" {
			tally["files refused"]++
			t.Logf("%s: refused: %.300s", name, refusal)
			return nil
		}
		tally["files deployed"]++
		for _, process := range d.processes {
			outcome, detail := d.drive(process)
			if tally[outcome]++; outcome == unexplained {
				t.Errorf("%s: %s", name, detail)
			} else if outcome != ended {
				t.Logf("%s: %s: %.300s", name, outcome, detail)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(tally)
	if tally[ended] < n*3/4 {
		t.Errorf("of %d files, only %d processes reached their end", n, tally[ended])
	}
}

// The outcomes of a process.
const (
	ended       = "ended"
	unexplained = "unexplained"
)

// driver works one model, in a tenant of its own.
type driver struct {
	*potok
	tenant string
	// model holds all that is deployed, and processes are those of the main file.
	model     *element
	processes []string
	// tried counts the guesses made at each element.
	tried map[string]int
}

// deployFile returns the ids of the file's processes, or why it was refused.
func (d *driver) deployFile(path string) (processes []string, refusal string) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	sure(sure(form.CreateFormFile("resources", filepath.Base(path))).Write(sure(os.ReadFile(path))))
	_, _ = form.WriteField("tenantId", d.tenant), form.Close() // a buffer takes all
	status, data := d.send("POST /v2/deployments", form.FormDataContentType(), &body)
	var reply struct {
		Detail      string
		Deployments []struct {
			ProcessDefinition *struct{ ProcessDefinitionID string }
		}
	}
	if err := json.Unmarshal(data, &reply); err != nil || status != 200 && status != 400 {
		d.t.Fatalf("%s: %d %s", path, status, data)
	}
	for _, item := range reply.Deployments {
		if item.ProcessDefinition != nil {
			processes = append(processes, item.ProcessDefinition.ProcessDefinitionID)
		}
	}
	if status == 200 {
		d.model.Children = append(d.model.Children, readModel(path))
	}
	return processes, reply.Detail
}

// deploy deploys a file, and then those beside it that define what it calls.
func (d *driver) deploy(path string) (refusal string) {
	d.processes, refusal = d.deployFile(path)
	beside := sure(filepath.Glob(filepath.Join(filepath.Dir(path), "*.*mn")))
	for more := true; more; {
		missing := d.missing()
		i := slices.IndexFunc(beside, func(other string) bool {
			return slices.ContainsFunc(missing, func(id string) bool { return defines(readModel(other), id) })
		})
		if more = i >= 0; more {
			d.deployFile(beside[i])
			beside = slices.Delete(beside, i, i+1)
		}
	}
	return refusal
}

func defines(model *element, id string) bool {
	return slices.ContainsFunc(model.where("id", id), func(e *element) bool {
		return e.XMLName.Local == "process" || e.XMLName.Local == "decision"
	})
}

// missing returns the processes and decisions that are called, but not deployed.
func (d *driver) missing() (ids []string) {
	for _, call := range append(d.model.all("calledElement"), d.model.all("calledDecision")...) {
		if id := call.attr("processId") + call.attr("decisionId"); !defines(d.model, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (d *driver) find(kind string, filter fields) []fields {
	all := fields{"tenantId": d.tenant}
	maps.Copy(all, filter)
	return d.search(kind, all)
}

// post allows for a record that an earlier command of the round has ended.
func (d *driver) post(body fields, route string, key any) {
	if status, reply := d.call(fmt.Sprintf(route, key), body); status >= 300 && status != 404 {
		d.t.Errorf("%s: %d %s", fmt.Sprintf(route, key), status, reply)
	}
}

// name returns the name of the message or signal that an event waits for.
func (d *driver) name(event *element, kind string) string {
	for _, definition := range event.all(kind + "EventDefinition") {
		return d.model.where("id", definition.attr(kind+"Ref"))[0].attr("name")
	}
	return ""
}

// begin starts a process by a call, or else as its first start event asks.
func (d *driver) begin(process string) {
	request := fields{"processDefinitionId": process, "tenantId": d.tenant}
	if status, _ := d.call("POST /v2/process-instances", request); status != 409 {
		return
	}
	model := d.model.where("id", process)[0]
	event := model.Children[slices.IndexFunc(model.Children, func(e *element) bool {
		return e.XMLName.Local == "startEvent"
	})]
	if name := d.name(event, "message"); name != "" {
		d.must("POST /v2/messages/correlation", fields{"name": strings.Trim(name, `= "`), "tenantId": d.tenant}, nil)
	} else if name := d.name(event, "signal"); name != "" {
		d.must("POST /v2/signals/broadcast", fields{"signalName": strings.Trim(name, `= "`), "tenantId": d.tenant}, nil)
	} else { // a timer
		request["startInstructions"] = []fields{{
			"elementId": d.model.where("sourceRef", event.attr("id"))[0].attr("targetRef"),
		}}
		d.must("POST /v2/process-instances", request, nil)
	}
}

const maxRounds = 100

func (d *driver) drive(process string) (outcome, detail string) {
	d.begin(process)
	instances := d.find("process-instances",
		fields{"processDefinitionId": process, "parentProcessInstanceKey": fields{"$exists": false}})
	if len(instances) == 0 {
		return unexplained, process + " did not start"
	}
	key := instances[0]["processInstanceKey"]
	for range maxRounds {
		if len(d.find("process-instances", fields{"processInstanceKey": key, "state": "ACTIVE"})) == 0 {
			return ended, ""
		}
		if !d.workJobs() && !d.workTasks() && !d.mend() && !d.trigger() {
			return d.explainStop()
		}
	}
	visits := map[any]int{}
	for _, e := range d.find("element-instances", fields{"state": "COMPLETED"}) {
		if visits[e["elementId"]]++; visits[e["elementId"]] == maxRounds/10 && d.loops(e["elementId"].(string)) {
			return "loops until a worker says otherwise", fmt.Sprint(e["elementId"])
		}
	}
	return unexplained, "it goes on without a loop in its model"
}

// loops reports whether flows lead from an element back to it.
func (d *driver) loops(id string) bool {
	reached := []string{id}
	for i := 0; i < len(reached); i++ {
		for _, flow := range d.model.where("sourceRef", reached[i]) {
			if next := flow.attr("targetRef"); next == id {
				return true
			} else if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return false
}

func (d *driver) workJobs() (worked bool) {
	for _, open := range d.find("jobs", fields{"state": "CREATED"}) {
		var reply struct{ Jobs []fields }
		d.must("POST /v2/jobs/activation",
			fields{
				"type": open["type"], "timeout": 600_000, "maxJobsToActivate": 100, "requestTimeout": -1,
				"tenantIds": []string{d.tenant},
			}, &reply)
		for _, job := range reply.Jobs {
			result := fields{"isCompletionConditionFulfilled": job["kind"] == "AD_HOC_SUB_PROCESS"}
			d.post(fields{"result": result}, "POST /v2/jobs/%s/completion", job["jobKey"])
			worked = true
		}
	}
	return worked
}

func (d *driver) workTasks() bool {
	tasks := d.find("user-tasks", fields{"state": "CREATED"})
	for _, task := range tasks {
		d.post(nil, "POST /v2/user-tasks/%s/completion", task["userTaskKey"])
	}
	return len(tasks) > 0
}

// mend answers an incident with the next guess at the variables that its element reads.
func (d *driver) mend() bool {
	for _, incident := range d.find("incidents", fields{"state": "ACTIVE"}) {
		id := incident["elementId"].(string)
		if sets := guesses(d.model.expressions(id)); d.tried[id] < len(sets) {
			d.post(fields{"variables": sets[d.tried[id]]}, "PUT /v2/element-instances/%s/variables",
				incident["elementInstanceKey"])
			d.post(nil, "POST /v2/incidents/%s/resolution", incident["incidentKey"])
			d.tried[id]++
			return true
		}
	}
	return false
}

// trigger sends one message or signal that is waited for, or else fires a timer.
func (d *driver) trigger() bool {
	var signals, timers struct{ Items []fields }
	for _, s := range d.find("message-subscriptions", nil) {
		if id := s["elementId"].(string); d.tried["message "+id] < maxRounds/4 {
			d.tried["message "+id]++
			d.must("POST /v2/messages/correlation",
				fields{"name": s["messageName"], "correlationKey": s["correlationKey"], "tenantId": d.tenant}, nil)
			return true
		}
	}
	// Camunda's API shows neither signals nor timers.
	d.must("GET /api/v1/subscriptions?kind=signal&tenant="+d.tenant, nil, &signals)
	for _, s := range signals.Items {
		d.must("POST /v2/signals/broadcast", fields{"signalName": s["name"], "tenantId": d.tenant}, nil)
		return true
	}
	d.must("GET /api/v1/timers?tenant="+d.tenant, nil, &timers)
	for _, timer := range timers.Items {
		d.must(fmt.Sprintf("POST /api/v1/timers/%.0f/fire", timer["key"]), nil, nil)
		return true
	}
	return false
}

// explainStop finds in the model why nothing more can be done.
func (d *driver) explainStop() (outcome, detail string) {
	for _, incident := range d.find("incidents", fields{"state": "ACTIVE"}) {
		id, message := incident["elementId"].(string), incident["errorMessage"].(string)
		at := &element{Children: d.model.where("id", id)}
		calls := len(at.all("calledElement"))+len(at.all("calledDecision")) > 0
		switch kind := incident["errorType"]; {
		case calls && slices.ContainsFunc(d.missing(), func(id string) bool {
			return strings.Contains(message, id) || strings.HasPrefix(id, "=")
		}):
			outcome = "calls what the corpus lacks"
		case kind == "UNHANDLED_ERROR_EVENT" && len(at.all("errorEventDefinition")) > 0:
			outcome = "throws an error for a caller to catch"
		case kind == "DECISION_EVALUATION_ERROR" && calls, len(guesses(d.model.expressions(id))) > 0:
			outcome = "needs data that was not guessed"
		default:
			return unexplained, message
		}
		detail = message
	}
	if outcome != "" {
		return outcome, detail
	}
	var waits []any
	for _, e := range d.find("element-instances", fields{"state": "ACTIVE"}) {
		waits = append(waits, e["type"], e["elementId"])
	}
	return unexplained, fmt.Sprint("it waits at ", waits)
}
