package juel_test

import (
	"testing"

	"github.com/potok/potok/internal/lang/juel/javatest"
	"github.com/potok/potok/internal/value"
)

func TestMethodsOfTasksDatesAndXML(t *testing.T) {
	for _, c := range [][2]string{
		{`${dateTime().plusDays(1).now().toDate()}`, `2026-03-28T12:05:30.250Z`},
		{`${task.addUserIdentityLink('bo', 'candidate')}${task.addCandidateGroup('g')}${task.candidates.size()}` +
			`${task.candidates.iterator().next().type}${task.variableScopeKey}${task.deleteReason}`, `2candidatetask`},
		{`${execution.getVariableTyped('big').type.name} ${execution.variablesTyped.i}`, `long 7`},
		{`${XML('<a k="1"/>').attr('n', 2).removeAttr('k').textContent('x < y').toString()}`, `<a n="2">x &lt; y</a>`},
		{`${XML('<a>t<b/></a>').append(XML('<c>1</c>')).textContent()}`, `t1`},
		{`${XML('<a xmlns:p="u" p:k="1" j="2"/>').attrNames('u')}`, `["k"]`},
		{`${XML('<a xmlns="u"><b>1</b></a>').xPath('/p:a/p:b').ns('p', 'u').string()}`, `1`},
	} {
		if v, err := eval(c[0], newEnv(t)); err != nil || v.String() != c[1] {
			t.Errorf("%s gives %s (%v); want %s", c[0], v.String(), err, c[1])
		}
	}
}

func TestXMLThatIsChangedInPlaceIsStored(t *testing.T) {
	for source, want := range map[string]string{
		`${x.appendBefore(XML('<d/>'), x.childElement('c'))}`: `<a><b k="1" />t<d /><c /></a>`,
		`${x.appendAfter(XML('<d/>'), x.childElement('c'))}`:  `<a><b k="1" />t<c /><d /></a>`,
		`${x.remove(x.childElement('c'))}`:                    `<a><b k="1" />t</a>`,
		`${x.childElement('b').replace(XML('<d/>'))}`:         `<a><d />t<c /></a>`,
		`${x.childElement('b').attr('k').value('2')}`:         `<a><b k="2" />t<c /></a>`,
		`${x.childElement('b').attr('k').remove()}`:           `<a><b />t<c /></a>`,
		`${x.childElement('b').name()}`:                       `<a><b k='1'/>t<c/></a>`,
	} {
		env := javatest.New()
		env.Vars["x"] = value.Value{JSON: value.Text(`<a><b k='1'/>t<c/></a>`).JSON, Type: value.XML}
		if _, err := eval(source, env); err != nil || env.Vars["x"].String() != want {
			t.Errorf("%s leaves %s (%v); want %s", source, env.Vars["x"].String(), err, want)
		}
		if _, err := eval(`${x.append(x)}`, env); err == nil {
			t.Error("an element was put into itself")
		}
	}
}
