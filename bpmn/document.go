// Package bpmn reads, changes and writes BPMN 2.0 XML.
package bpmn
