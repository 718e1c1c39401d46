package bpmn_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/potok/potok/bpmn"
)

const refund = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
  <process id="refund">
    <!-- Ask finance before changing this. -->
    <userTask id="approve" name="Approve" />
  </process>
</definitions>`

func Example() {
	doc, err := bpmn.Parse("refund.bpmn", []byte(refund))
	if err != nil {
		fmt.Println(err)
		return
	}
	doc.Declare("potok", bpmn.PotokNamespace)
	doc.Find("approve").SetAttrNS(bpmn.PotokNamespace, "candidateGroups", "finance")
	fmt.Print(string(doc.Bytes()))
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:potok="urn:potok:bpmn:1">
	//   <process id="refund">
	//     <!-- Ask finance before changing this. -->
	//     <userTask id="approve" name="Approve" potok:candidateGroups="finance" />
	//   </process>
	// </definitions>
}

func ExampleNew() {
	doc := bpmn.New()
	process := doc.Root().Add(bpmn.Namespace, "process").SetAttr("id", "greet")
	process.Add(bpmn.Namespace, "documentation").SetText("Says hello.")
	process.Add(bpmn.Namespace, "serviceTask").SetAttr("id", "hello")
	fmt.Print(string(doc.Bytes()))
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <bpmn:definitions xmlns:bpmn="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="urn:potok:models">
	//   <bpmn:process id="greet">
	//     <bpmn:documentation>Says hello.</bpmn:documentation>
	//     <bpmn:serviceTask id="hello" />
	//   </bpmn:process>
	// </bpmn:definitions>
}

func ExampleProblems() {
	_, err := bpmn.Parse("refund.bpmn", []byte(strings.Replace(refund, " />", ">", 1)))
	if problems, ok := errors.AsType[bpmn.Problems](err); ok {
		fmt.Println(problems[0].Code, problems[0].Line)
		fmt.Println(problems)
	}
	// Output:
	// xml 5
	// refund.bpmn:5: </process> does not close <userTask> of line 4
}

func TestElements(t *testing.T) {
	doc, err := bpmn.Read("refund.bpmn", strings.NewReader(refund))
	if err != nil {
		t.Fatal(err)
	}
	task := doc.Find("refund").Children()[0]
	if task.Name() != "userTask" || task.Namespace() != bpmn.Namespace || task.Line() != 4 ||
		task.Attr("name") != "Approve" {
		t.Errorf("got <%s> of line %d", task.Name(), task.Line())
	}
	task.Remove()
	if doc.Find("approve") != nil || doc.Find("") != nil {
		t.Error("found an element that is not there")
	}
}

func TestRefusals(t *testing.T) {
	for code, r := range map[string]io.Reader{
		"limit":  rand.Reader, // it never ends
		"format": strings.NewReader(`<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/"/>`),
		"xml":    strings.NewReader("%PDF-1.7"),
	} {
		_, err := bpmn.Read("in.bpmn", r)
		if problems, _ := errors.AsType[bpmn.Problems](err); len(problems) != 1 || problems[0].Code != code {
			t.Errorf("got %v, want the code %q", err, code)
		}
	}
}

func TestWarningsAreNotAnError(t *testing.T) {
	problems := bpmn.Problems{{File: "a.bpmn", Line: 3, Severity: bpmn.Warning, Message: "odd"}}
	if problems.Err() != nil {
		t.Error("a warning is an error")
	}
	problems = append(problems, bpmn.Problem{File: "a.bpmn", Severity: bpmn.Error, Message: "bad"})
	if err := problems.Err(); err == nil || err.Error() != "a.bpmn:3: warning: odd\na.bpmn: bad" {
		t.Errorf("got %v", err)
	}
}

// FuzzParse checks that what can be read can be written, and then reads the same.
func FuzzParse(f *testing.F) {
	const root = `<b:definitions xmlns:b="` + bpmn.Namespace + `"`
	f.Add([]byte(refund))
	f.Add([]byte(`<?xml version="1.0" encoding="ISO-8859-1"?><!--c-->` + root +
		" b:a='\xfc&#10;'><x xmlns='u'><![CDATA[<]]><?p i?></x></b:definitions>"))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := bpmn.Parse("fuzz", data)
		if err != nil {
			return
		}
		written := doc.Bytes()
		again, err := bpmn.Parse("written", written)
		if err != nil {
			t.Fatalf("%v in\n%s", err, written)
		}
		if !bytes.Equal(again.Bytes(), written) {
			t.Fatalf("wrote\n%s\nand then\n%s", written, again.Bytes())
		}
	})
}
