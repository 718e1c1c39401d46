package potok

import (
	"strconv"
	"strings"

	"github.com/potok/potok/bpmn"
)

const (
	bpmnDI = "http://www.omg.org/spec/BPMN/20100524/DI"
	dc     = "http://www.omg.org/spec/DD/20100524/DC"
	di     = "http://www.omg.org/spec/DD/20100524/DI"
)

// drawing lays a built process out in one row, in the order of its steps. A flow
// that skips a shape runs on a track of its own: above the row, or below it if
// it leaves a boundary event.
// An undo lies below all tracks.
type drawing struct {
	of           string // the id of the process or subprocess
	nodes, flows []*bpmn.Element
	undoes       []undoing
}

// undoing is a compensation task, with the event that leads to it.
type undoing struct{ boundary, association, task *bpmn.Element }

type box struct{ x, y, w, h int }

func (b box) middle() int { return b.x + b.w/2 }

const (
	shapeGap = 60
	trackGap = 20
)

func (d *drawing) write(doc *bpmn.Document, newID func(string) string) {
	doc.Declare("bpmndi", bpmnDI)
	doc.Declare("dc", dc)
	doc.Declare("di", di)
	plane := doc.Root().Add(bpmnDI, "BPMNDiagram").SetAttr("id", newID("diagram")).
		Add(bpmnDI, "BPMNPlane").SetAttr("id", newID("plane")).SetAttr("bpmnElement", d.of)
	draw := func(kind string, of *bpmn.Element) *bpmn.Element {
		return plane.Add(bpmnDI, kind).SetAttr("id", newID(of.Attr("id")+"_di")).SetAttr("bpmnElement", of.Attr("id"))
	}
	row := 100 + trackGap*len(d.flows)/2
	boxes := d.place(row)
	for _, n := range d.nodes {
		b := boxes[n.Attr("id")]
		setPoint(draw("BPMNShape", n).Add(dc, "Bounds"), b.x, b.y).SetAttr("width", strconv.Itoa(b.w)).
			SetAttr("height", strconv.Itoa(b.h))
	}
	above, below := row-50, row+70
	for _, f := range d.flows {
		from, to := boxes[f.Attr("sourceRef")], boxes[f.Attr("targetRef")]
		points := [][2]int{{from.x + from.w, row}, {to.x, row}}
		if from.y > row {
			below += trackGap
			points = [][2]int{{from.middle(), from.y + from.h}, {from.middle(), below}, {to.x - shapeGap/3, below},
				{to.x - shapeGap/3, row}, {to.x, row}}
		} else if to.x != from.x+from.w+shapeGap {
			above -= trackGap
			points = [][2]int{{from.middle(), from.y}, {from.middle(), above}, {to.middle(), above},
				{to.middle(), to.y}}
		}
		edge := draw("BPMNEdge", f)
		for _, p := range points {
			setPoint(edge.Add(di, "waypoint"), p[0], p[1])
		}
	}
	for _, undo := range d.undoes {
		from, to := boxes[undo.boundary.Attr("id")], boxes[undo.task.Attr("id")]
		edge := draw("BPMNEdge", undo.association)
		setPoint(edge.Add(di, "waypoint"), from.middle(), from.y+from.h)
		setPoint(edge.Add(di, "waypoint"), from.middle(), to.y)
	}
}

// place gives each node its box. A task is as wide as its boundary events need.
func (d *drawing) place(row int) map[string]box {
	const event, eventGap = 36, 44
	attached := map[string]int{}
	for _, n := range d.nodes {
		attached[n.Attr("attachedToRef")]++
	}
	boxes, right, nextBoundary := map[string]box{}, 100, 0
	for _, n := range d.nodes {
		id, w, h := n.Attr("id"), event, event
		switch {
		case n.Name() == "boundaryEvent": // It follows its task in the list.
			boxes[id] = box{nextBoundary, row + 40 - event/2, w, h}
			nextBoundary += eventGap
			continue
		case n.Attr("isForCompensation") != "": // It follows its boundary event.
			tracks := len(d.nodes) - attached[""] - len(d.undoes)
			boxes[id] = box{nextBoundary - eventGap + event/2 - 50, row + 100 + trackGap*tracks, 100, 80}
			continue
		case strings.HasSuffix(n.Name(), "Gateway"):
			w, h = 50, 50
		case !strings.HasSuffix(n.Name(), "Event"):
			w, h = max(100, attached[id]*eventGap+12), 80
		}
		boxes[id] = box{right, row - h/2, w, h}
		nextBoundary, right = right+10, right+w+shapeGap
	}
	return boxes
}

func setPoint(e *bpmn.Element, x, y int) *bpmn.Element {
	return e.SetAttr("x", strconv.Itoa(x)).SetAttr("y", strconv.Itoa(y))
}
