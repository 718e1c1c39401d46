package camunda8

import (
	"cmp"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/engine"
)

const (
	// storeID is the one document store, which is the database.
	storeID = "potok"
	// linkPrefix is where a document is read without credentials.
	linkPrefix = "/document-links/"
	// maxParts is the number of parts in one upload, its metadata included.
	maxParts = 1000
	// linkLife is how long a link lasts unless its request says, in milliseconds.
	linkLife = 3_600_000
)

// withStatus is a JSON reply whose status is not 200.
type withStatus struct {
	status int
	body   object
}

// download is a reply that is a document.
type download struct {
	engine.Upload
	content []byte
}

// write forbids a browser to show the document, which is any user's content.
func (d download) write(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.Name}))
	w.Header().Set("Content-Type", d.ContentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(d.content)))
	_, _ = w.Write(d.content) // the client has gone
}

func (g *Gateway) documentRoutes() map[string]route {
	hash := func(c *call) string { return c.request.URL.Query().Get("contentHash") }
	routes := map[string]route{
		"POST /documents":       (*call).uploadOne,
		"POST /documents/batch": (*call).uploadMany,
		"GET /documents/{id}": func(c *call) (any, error) {
			u, content, err := g.engine.ReadUpload(c.ctx, c.actor, c.request.PathValue("id"), hash(c))
			return download{u, content}, err
		},
		"DELETE /documents/{id}": func(c *call) (any, error) {
			return nil, g.engine.DeleteUpload(c.ctx, c.actor, c.request.PathValue("id"))
		},
		"POST /documents/{id}/links": with(func(c *call, body struct{ TimeToLive *int64 }) (any, error) {
			life := millis(*cmp.Or(body.TimeToLive, new(int64(linkLife))))
			token, expires, err := g.engine.LinkUpload(c.ctx, c.actor, c.request.PathValue("id"), hash(c), life)
			link := object{"url": c.origin() + Prefix + linkPrefix + token, "expiresAt": date(expires)}
			return withStatus{http.StatusCreated, link}, err
		}),
		"GET " + linkPrefix + "{token}": func(c *call) (any, error) {
			u, content, err := g.engine.FollowLink(c.ctx, c.request.PathValue("token"))
			return download{u, content}, err
		},
	}
	for pattern, handle := range routes {
		routes[pattern] = func(c *call) (any, error) {
			if id := c.request.URL.Query().Get("storeId"); id != "" && id != storeID {
				return nil, invalid("there is no document store %.64q; leave storeId out, or give %q", id, storeID)
			}
			return handle(c)
		}
	}
	return routes
}

// origin is where others reach the server.
func (c *call) origin() string {
	scheme := "http://"
	if c.request.TLS != nil {
		scheme = "https://"
	}
	return cmp.Or(strings.TrimSuffix(c.publicURL, "/"), scheme+c.request.Host)
}

type documentMetadata struct {
	ContentType, FileName, ExpiresAt, ProcessDefinitionID string
	ProcessInstanceKey                                    key
	CustomProperties                                      map[string]json.RawMessage
}

// filePart is an uploaded file. Its metadata is JSON, or empty.
type filePart struct {
	name, contentType string
	content, metadata []byte
}

// readParts returns the parts with a name, and the contents of those with another.
func (c *call) readParts(fileField, metadataField string) (files []filePart, metadata [][]byte, err error) {
	form, err := c.request.MultipartReader()
	if err != nil {
		return nil, nil, invalid("an upload is multipart/form-data, with a part named %s", fileField)
	}
	for range maxParts + 1 {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a body that is cut short gives a wrapped EOF
			return files, metadata, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, nil, invalid("the multipart body cannot be read: %v", err)
		}
		switch part.FormName() {
		case metadataField:
			metadata = append(metadata, data)
		case fileField:
			name, err := api.FileName(part)
			if err != nil {
				return nil, nil, invalid("%v", err)
			}
			own := []byte(part.Header.Get("X-Document-Metadata"))
			files = append(files, filePart{name, part.Header.Get("Content-Type"), data, own})
		default:
			return nil, nil, invalid("the part %.64q is unknown; an upload has %s and %s", part.FormName(), fileField,
				metadataField)
		}
	}
	return nil, nil, invalid("an upload has at most %d parts", maxParts)
}

func (c *call) uploadOne() (any, error) {
	files, metadata, err := c.readParts("file", "metadata")
	if err != nil {
		return nil, err
	}
	if len(files) != 1 || len(metadata) > 1 {
		return nil, invalid("an upload has one part named file, and at most one named metadata")
	}
	if len(metadata) == 1 {
		files[0].metadata = metadata[0]
	}
	reference, err := c.upload(c.request.URL.Query().Get("documentId"), files[0])
	return withStatus{http.StatusCreated, reference}, err
}

// uploadMany stores each file on its own.
func (c *call) uploadMany() (any, error) {
	files, parts, err := c.readParts("files", "metadataList")
	if err != nil {
		return nil, err
	}
	var metadata []json.RawMessage
	for _, part := range parts { // clients send one list, or a part for each file
		var some []json.RawMessage
		if json.Unmarshal(part, &some) != nil {
			some = []json.RawMessage{part}
		}
		metadata = append(metadata, some...)
	}
	if len(files) == 0 || len(metadata) > 0 && len(metadata) != len(files) {
		return nil, invalid("an upload has parts named files, and a metadataList, if any, of the same length")
	}
	created, failed, status := []object{}, []object{}, http.StatusCreated
	for i, file := range files {
		if len(metadata) > 0 {
			file.metadata = metadata[i]
		}
		reference, err := c.upload("", file)
		if err == nil {
			created = append(created, reference)
			continue
		}
		refusal := explain(c.ctx, err)
		if refusal.code == codes.PermissionDenied { // it is the same for all
			return nil, err
		}
		problem := problems[refusal.code]
		status, failed = http.StatusMultiStatus, append(failed,
			object{"fileName": file.name, "status": problem.Status, "title": problem.Title, "detail": refusal.text})
	}
	return withStatus{status, object{"createdDocuments": created, "failedDocuments": failed}}, nil
}

// upload stores a file, and returns the reference to it. No route reads metadata, so the reference alone has all of it.
func (c *call) upload(id string, file filePart) (reference object, err error) {
	var m documentMetadata
	if len(file.metadata) > 0 {
		if err := json.Unmarshal(file.metadata, &m); err != nil {
			return nil, invalid("the metadata cannot be read: %.200s", strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	n := engine.NewUpload{
		ID: id, Name: cmp.Or(m.FileName, file.name), ContentType: cmp.Or(m.ContentType, file.contentType),
		Content: file.content, Instance: max(int64(m.ProcessInstanceKey), 0),
	}
	if m.ExpiresAt != "" {
		if n.Expires, err = readTime(m.ExpiresAt); err != nil {
			return nil, err
		}
	}
	if m.CustomProperties == nil {
		m.CustomProperties = map[string]json.RawMessage{}
	}
	u, err := c.engine.AddUpload(c.ctx, c.actor, n)
	return object{
		"camunda.document.type": "camunda", "storeId": storeID, "documentId": u.ID, "contentHash": u.Digest,
		"metadata": object{
			"contentType": u.ContentType, "fileName": u.Name, "size": len(file.content), "expiresAt": date(u.Expires),
			"processDefinitionId": optional(m.ProcessDefinitionID), "processInstanceKey": key(n.Instance),
			"customProperties": m.CustomProperties,
		},
	}, err
}
