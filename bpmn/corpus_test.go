//go:build full

package bpmn_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/net/html/charset"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/testenv"
)

// infoset lists what the standard library's decoder, not Potok's reader, sees in a file.
func infoset(t *testing.T, data []byte) (items []string) {
	dec := xml.NewDecoder(bytes.NewReader(data))
	dec.CharsetReader = charset.NewReaderLabel
	depth, text := 0, ""
	for {
		token, err := dec.Token()
		if errors.Is(err, io.EOF) {
			return items
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			if depth > 0 {
				text += string(token)
			}
			continue
		case xml.ProcInst:
			continue
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
		items, text = append(items, text, fmt.Sprintf("%q", token)), ""
	}
}

func TestInterchangeFilesSurvive(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Corpus(t, "miwg", "*", "*.bpmn"))
	var refused []string
	for _, path := range paths {
		doc, err := bpmn.ReadFile(path)
		if err != nil {
			refused = append(refused, err.Error())
			continue
		}
		original, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(infoset(t, original), infoset(t, doc.Bytes())) {
			t.Errorf("%s changed", path)
		}
	}
	if len(paths) < 190 || len(refused) != 1 { // one file is not well-formed
		t.Errorf("of %d files, these were refused: %q", len(paths), refused)
	}
}
