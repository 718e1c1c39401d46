package dmn_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/dmn"
)

func TestUnknownFunctionsAreNamed(t *testing.T) {
	models, err := dmn.Compile([]dmn.File{{Name: "m.dmn", Data: []byte(`
<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="m" name="m" namespace="m">
  <businessKnowledgeModel id="k" name="twice over"><encapsulatedLogic><formalParameter name="x"/>
    <literalExpression><text>x * 2</text></literalExpression></encapsulatedLogic></businessKnowledgeModel>
  <decision id="d" name="d"><knowledgeRequirement><requiredKnowledge href="#k"/></knowledgeRequirement>
    <literalExpression><text>twice over(abs(lengt("a")))</text></literalExpression></decision>
</definitions>`)}}, dmn.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := models[0].Warnings
	if len(got) != 1 || got[0].Element != "d" || got[0].Line != 6 || !strings.Contains(got[0].Message, `"lengt"`) {
		t.Errorf("got %v", got)
	}
}
