package camunda7_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/server"
)

// controls reduces a rendered form to what a task list relies on: its labels,
// inputs and options. Camunda's markup is not XML, so it is not read strictly.
func controls(t *testing.T, markup []byte, strict bool) string {
	t.Helper()
	valued := strings.Fields("for name type value cam-variable-name cam-variable-type min max minlength maxlength")
	flags := strings.Fields("required disabled cam-business-key")
	decoder := xml.NewDecoder(bytes.NewReader(markup))
	decoder.Strict = strict
	var found []string
	for element := ""; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return strings.Join(found, " ")
		} else if err != nil {
			t.Fatalf("%v in %s", err, markup)
		}
		switch token := token.(type) {
		case xml.StartElement:
			var attributes []string
			for _, a := range token.Attr {
				if slices.Contains(valued, a.Name.Local) {
					attributes = append(attributes, a.Name.Local+"="+a.Value)
				} else if slices.Contains(flags, a.Name.Local) {
					attributes = append(attributes, a.Name.Local)
				}
			}
			slices.Sort(attributes)
			if element = token.Name.Local; slices.Contains([]string{"form", "label", "input", "select", "option"},
				element) {
				found = append(found, fmt.Sprint(element, attributes))
			}
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); text != "" && (element == "label" || element == "option") {
				found = append(found, text)
			}
		}
	}
}

func TestVariablesStayTextInARenderedForm(t *testing.T) {
	_, p := startServer(t, server.Config{NoAuth: true})
	p.want("POST /deployment/create a=@survey.bpmn", 200)
	for who, want := range map[string]string{
		`\"><b>Ann & 'Bo'</b>`: `type=text value="><b>Ann & 'Bo'</b>]`,
		`{{1 + 1}}`:            "name=name required type=text]",
		`bell\u0007`:           "name=name required type=text]",
	} {
		p.want(`POST /process-definition/key/survey/start {"variables":{"who":{"value":"`+who+`"}}} => pi=id`, 200)
		p.want("GET /task?processInstanceId=$pi => task=0.id", 200)
		response, markup := p.send("GET /task/$task/rendered-form")
		if got := controls(t, markup, true); !strings.Contains(got, want) || bytes.Contains(markup, []byte("<b>")) {
			t.Errorf("with %s, want %s in\n%s", who, want, markup)
		}
		for _, chosen := range []string{`value="true" checked=`, `value="l" selected=`} {
			if !bytes.Contains(markup, []byte(chosen)) {
				t.Errorf("want the default %s in\n%s", chosen, markup)
			}
		}
		if policy := response.Header.Get("Content-Security-Policy"); policy != "sandbox" {
			t.Errorf("the policy is %q", policy)
		}
	}
}
