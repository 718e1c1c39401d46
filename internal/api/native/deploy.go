package native

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/semaphore"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/soundness"
	"github.com/potok/potok/internal/value"
)

// upload is a multipart form with files.
type upload struct {
	Resources []huma.FormFile `form:"resources" required:"true" doc:"BPMN, DMN and form files."`
	Tenant    string          `form:"tenant" required:"false"`
	Name      string          `form:"name" required:"false" doc:"A name for the deployment."`
	Strict    bool            `form:"strict" required:"false" doc:"Count soundness findings as errors."`
}

type uploaded struct {
	RawBody huma.MultipartFormFiles[upload]
}

// Resolve implements [huma.Resolver]. A misspelt part must not send files to the wrong tenant.
func (u *uploaded) Resolve(huma.Context) (errs []error) {
	form := orZero(u.RawBody.Form)
	for name := range form.Value {
		if !slices.Contains([]string{"resources", "tenant", "name", "strict"}, name) {
			errs = append(errs,
				&huma.ErrorDetail{Location: name, Message: "unexpected part; the fields are tenant, name and strict"})
		}
	}
	for name := range form.File {
		if name != "resources" {
			errs = append(errs, &huma.ErrorDetail{Location: name, Message: "unexpected part; name each file resources"})
		}
	}
	if len(form.Value["resources"]) > 0 {
		errs = append(errs, &huma.ErrorDetail{
			Location: "resources", Message: "a part has no file name; with curl, put @ before the path",
		})
	}
	return errs
}

// Soundness is what the search for deadlocks and their like found.
type Soundness struct {
	Soundness string             `json:"soundness" enum:"sound,unsound,unknown"`
	Findings  []SoundnessFinding `json:"findings"`
}

// SoundnessFinding is one thing that can go wrong in a process.
type SoundnessFinding struct {
	Code     string    `json:"code" enum:"deadlock,endless-loop,missing-join,dead-element,uncaught-error,no-flow,stalled-join" doc:"The first four make a process unsound."`
	Process  string    `json:"process"`
	Elements []string  `json:"elements" doc:"The first is the one to mend."`
	Line     int       `json:"line"`
	Message  string    `json:"message"`
	Run      []RunStep `json:"run" doc:"A shortest run from the start to the fault. A dead element has none."`
}

// RunStep is one move of a run.
type RunStep struct {
	Action  string   `json:"action" enum:"pass,enter,trigger,raise" doc:"A token passes the element or enters the subprocess, the event is triggered, or the task raises an error."`
	Element string   `json:"element"`
	Flows   []string `json:"flows" doc:"The sequence flows that get a token."`
	Event   string   `json:"event,omitempty" doc:"The event that a gateway chose, or that catches what was thrown."`
	Code    string   `json:"code,omitempty"`
}

func soundnessOf(r soundness.Report) Soundness {
	step := func(s soundness.Step) RunStep {
		return RunStep{string(s.Action), s.Element, list(s.Flows), s.Event, s.Code}
	}
	return Soundness{string(r.Verdict), each(r.Findings, func(f soundness.Finding) SoundnessFinding {
		return SoundnessFinding{string(f.Code), f.Process, list(f.Elements), f.Line, f.Message, each(f.Run, step)}
	})}
}

// DeploymentResult is a deployment that has just been made.
type DeploymentResult struct {
	DeploymentDetail
	Unchanged bool           `json:"unchanged" doc:"The files equal the latest versions, so no new version was made."`
	Warnings  []bpmn.Problem `json:"warnings" doc:"The soundness findings are among them."`
	Soundness
}

// ModelCheck says whether files would deploy.
type ModelCheck struct {
	OK       bool           `json:"ok"`
	Problems []bpmn.Problem `json:"problems" doc:"Errors and warnings. The soundness findings are among them."`
	Soundness
}

// Form asks a person for data.
type Form struct {
	Key       string         `json:"key,omitempty" doc:"The model's form key, if it has one."`
	Schema    any            `json:"schema,omitempty" doc:"A form-js schema: deployed, embedded in the model, or made from its form fields."`
	Variables value.Vars     `json:"variables" doc:"Those that the task sees. A start form has none."`
	Ways      []desk.TaskWay `json:"ways,omitempty" doc:"What to choose from, if the model leaves the step after a task to a person."`
}

func formOf(f catalog.Form, vars value.Vars) Form {
	form := Form{Key: f.Key, Variables: variablesOf(vars).Variables}
	if schema := f.Viewable(); schema != nil {
		form.Schema = schema
	}
	return form
}

func (a *API) deploymentCommands() {
	reply(a, op{
		id: "deploy", route: "POST /deployments", summary: "Deploy files together, or none of them",
		status: http.StatusCreated,
	}, a.deploy)
	reply(a, op{
		id: "checkModels", route: "POST /models/check", summary: "Check files as a deployment would, and store nothing",
	}, a.check)
	act(a, op{
		id: "deleteDeployment", route: "DELETE /deployments/{key}",
		summary: "Delete a deployment whose definitions have no running instance",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			return a.Engine.DeleteDeployment(ctx, actor, in.Key, false)
		})
}

func (a *API) definitionCommands() {
	reply(a, op{
		id: "getStartForm", route: "GET /definitions/{key}/form", summary: "Get the form of a process's start event",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) (Form, error) {
			if _, err := a.Engine.Definition(ctx, actor, engine.ProcessKind, engine.Ref{Key: in.Key}); err != nil {
				return Form{}, err
			}
			form, err := a.Engine.StartForm(ctx, in.Key)
			return formOf(form, nil), err
		})
	act(a, op{
		id: "suspendDefinition", route: "POST /definitions/{key}/suspend",
		summary: "Refuse new instances of a definition",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			return a.Engine.SuspendDefinition(ctx, actor, in.Key, true, false)
		})
	act(a, op{id: "resumeDefinition", route: "POST /definitions/{key}/resume", summary: "Allow new instances again"},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			return a.Engine.SuspendDefinition(ctx, actor, in.Key, false, false)
		})
}

// readFiles reads and closes the files of a multipart form.
func readFiles(parts []huma.FormFile) ([]catalog.File, error) {
	files := make([]catalog.File, len(parts))
	for i, part := range parts {
		data, err := io.ReadAll(part)
		if err = cmp.Or(err, part.Close()); err != nil {
			return nil, err
		}
		files[i] = catalog.File{Name: part.Filename, Data: data}
	}
	return files, nil
}

func (a *API) deploy(ctx context.Context, actor access.Actor, in *uploaded) (out DeploymentResult, err error) {
	form := in.RawBody.Data()
	files, err := readFiles(form.Resources)
	if err == nil && form.Tenant != "" {
		err = auth.CheckTenantID(form.Tenant)
	}
	if err != nil {
		return out, err
	}
	d, err := a.Engine.Deploy(ctx, actor,
		catalog.Deployment{Tenant: form.Tenant, Name: form.Name, Files: files, Strict: form.Strict})
	if err != nil {
		return out, err
	}
	detail := DeploymentDetail{deploymentOf(d.Deployment), each(d.Resources, resourceOf),
		each(d.Definitions, definitionOf)}
	return DeploymentResult{detail, d.Unchanged, list(d.Warnings), soundnessOf(d.Soundness)}, nil
}

// checkers bounds the memory of checks, which a modeller's editor sends as they draw.
var checkers = semaphore.NewWeighted(4)

func (a *API) check(ctx context.Context, actor access.Actor, in *uploaded) (ModelCheck, error) {
	form := in.RawBody.Data()
	files, err := readFiles(form.Resources)
	if err = cmp.Or(err, actor.AllowSomewhere(access.ReadDefinitions)); err != nil {
		return ModelCheck{}, err
	}
	if err := checkers.Acquire(ctx, 1); err != nil {
		return ModelCheck{}, err
	}
	defer checkers.Release(1)
	c := catalog.Check(files, catalog.CheckOptions{Strict: form.Strict, NoScripts: a.NoScripts})
	return ModelCheck{c.Problems.Err() == nil, list(c.Problems), soundnessOf(c.Soundness)}, nil
}
