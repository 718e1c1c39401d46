package native

import (
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/desk/transfer"
	"github.com/potok/potok/internal/fault"
)

// upload returns the file that is a request's body, or the first file of its form.
func (w *WithRequest) upload() (io.Reader, error) {
	if kind, _, _ := mime.ParseMediaType(w.request.Header.Get("Content-Type")); kind != "multipart/form-data" {
		return w.request.Body, nil
	}
	form, err := w.request.MultipartReader()
	if err != nil {
		return nil, invalid("%v", err)
	}
	part, err := form.NextPart()
	if err != nil || part.FileName() == "" {
		return nil, invalid("send the file as the body, or as the only part of a form")
	}
	return part, nil
}

// fileRoute adds a route whose body is a file of any length.
func fileRoute[I any, O any, P interface {
	*I
	upload() (io.Reader, error)
}](a *API, o op, handle func(context.Context, access.Actor, *I, io.Reader) (*O, error)) *huma.Operation {
	o.streams = true
	raw(a, o, func(ctx context.Context, actor access.Actor, in *I) (*O, error) {
		file, err := P(in).upload()
		if err != nil {
			return nil, err
		}
		return handle(ctx, actor, in, file)
	})
	operation := a.Document().Paths[Prefix+o.route[len("POST "):]].Post
	operation.RequestBody = &huma.RequestBody{Description: "A CSV file or an .xlsx workbook.", Required: true,
		Content: map[string]*huma.MediaType{
			"application/octet-stream": {Schema: &huma.Schema{Type: "string", Format: "binary"}},
		}}
	return operation
}

func (a *API) importRoutes() {
	fileRoute(a, op{id: "getTicketImportLayout", route: "POST /workspaces/{key}/import/layout",
		summary: "Say how the columns of a file of tickets would be read"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			WithRequest
			transfer.FileOptions
		}, file io.Reader) (*body[transfer.ImportLayout], error) {
			layout, err := a.Transfer.TicketLayout(ctx, actor, in.Workspace, file, in.FileOptions)
			return &body[transfer.ImportLayout]{layout}, err
		})
	fileRoute(a, op{id: "getUserImportLayout", route: "POST /import/users/layout",
		summary: "Say how the columns of a file of users would be read"},
		func(_ context.Context, actor access.Actor, in *struct {
			WithRequest
			transfer.FileOptions
		}, file io.Reader) (*body[transfer.ImportLayout], error) {
			layout, err := a.Transfer.UserLayout(actor, file, in.FileOptions)
			return &body[transfer.ImportLayout]{layout}, err
		})
	tickets := fileRoute(a, op{id: "importTickets", route: "POST /workspaces/{key}/import", summary: "Import tickets"},
		func(ctx context.Context, actor access.Actor, in *struct {
			InWorkspace
			WithRequest
			transfer.TicketOptions
		}, file io.Reader) (*huma.StreamResponse, error) {
			return streamImport(a.Transfer.ImportTickets(ctx, actor, in.Workspace, file, in.TicketOptions))
		})
	users := fileRoute(a, op{id: "importUsers", route: "POST /import/users", summary: "Import users"},
		func(ctx context.Context, actor access.Actor, in *struct {
			WithRequest
			transfer.UserOptions
		}, file io.Reader) (*huma.StreamResponse, error) {
			return streamImport(a.Transfer.ImportUsers(ctx, actor, file, in.UserOptions))
		})
	line := a.Document().Components.Schemas.Schema(reflect.TypeFor[transfer.ImportProgress](), true, "")
	for _, operation := range []*huma.Operation{tickets, users} {
		operation.Responses["200"].Content = map[string]*huma.MediaType{jsonLines: {Schema: line}}
	}
}

const jsonLines = "application/x-ndjson"

// streamImport answers with a line of JSON for each batch of rows. The import stops when its caller goes away.
func streamImport(job *transfer.Job, err error) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		reply.SetHeader("Content-Type", jsonLines)
		reply.SetHeader("X-Accel-Buffering", "no")
		_, w := humago.Unwrap(reply)
		var totals transfer.ImportTotals
		send := func(p transfer.ImportProgress) error {
			totals = p.Totals
			if err := json.NewEncoder(w).Encode(p); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		}
		if err := job.Run(reply.Context(), send); err != nil {
			problem := api.Explain(reply.Context(), err).Problem()
			cause := &fault.Message{Text: problem.Detail, Code: problem.Code, Values: problem.Values}
			_ = send(transfer.ImportProgress{Totals: totals, Error: cause}) // the caller may have gone
		}
	}}, err
}
