package main

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// report is what --json prints.
type report struct {
	Machine string            `json:"machine"`
	Flags   []string          `json:"flags"`
	Cases   map[string]*table `json:"cases"`
}

// table is the result of a case. A cell is text, a float64, or nil for none.
type table struct {
	title   string
	columns []string
	rows    [][]any
}

func (t *table) add(cells ...any) { t.rows = append(t.rows, cells) }

// trim drops the columns that are empty in every row.
func (t *table) trim() {
	for i := len(t.columns) - 1; i >= 0; i-- {
		if slices.ContainsFunc(t.rows, func(row []any) bool { return row[i] != nil }) {
			continue
		}
		t.columns = slices.Delete(t.columns, i, i+1)
		for j, row := range t.rows {
			t.rows[j] = slices.Delete(row, i, i+1)
		}
	}
}

func (t *table) markdown() string {
	lines := []string{"### " + t.title, "", "| " + strings.Join(t.columns, " | ") + " |",
		"| --- |" + strings.Repeat(" ---: |", len(t.columns)-1)}
	for _, row := range t.rows {
		line := "|"
		for _, cell := range row {
			line += " " + show(cell) + " |"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n") + "\n"
}

// show gives a number three significant digits, but drops none before the point.
func show(cell any) string {
	n, ok := cell.(float64)
	switch {
	case cell == nil:
		return ""
	case !ok:
		return fmt.Sprint(cell)
	case n >= 99.95 || n == 0:
		return humanize.Comma(int64(math.Round(n)))
	}
	return strconv.FormatFloat(n, 'f', min(3, 2-int(math.Floor(math.Log10(n)))), 64)
}

// MarshalJSON writes each row as an object, with the columns as its names.
func (t *table) MarshalJSON() ([]byte, error) {
	rows := make([]map[string]any, len(t.rows))
	for i, row := range t.rows {
		rows[i] = map[string]any{}
		for j, cell := range row {
			rows[i][t.columns[j]] = cell
		}
	}
	return json.Marshal(map[string]any{"title": t.title, "rows": rows})
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }
