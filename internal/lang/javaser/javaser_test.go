package javaser

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func recorded(t *testing.T, file string) (rows [][]string) {
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows
}

func TestObjectsReadAsJacksonWritesThem(t *testing.T) {
	rows := recorded(t, "objects.tsv")
	last := len(rows) - 1
	for _, row := range rows[:last] {
		if got, err := read(row[0]); err != nil || string(got.JSON) != row[1] {
			t.Errorf("got %s, %v; want %s", got.JSON, err, row[1])
		}
	}
	if _, err := read(rows[last][0]); err == nil || !strings.Contains(err.Error(), "class Record$Order") {
		t.Errorf("an application's class gave %v", err)
	}
}

func TestResultsOfCamundasFEELReadAsJacksonWritesThem(t *testing.T) {
	for _, row := range recorded(t, "feel.tsv") {
		if got, err := read(row[0]); err != nil || string(got.JSON) != row[1] {
			t.Errorf("got %s, %v; want %s", got.JSON, err, row[1])
		}
	}
}

func TestDamagedStreamsGiveAnErrorOrJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, row := range append(recorded(t, "objects.tsv"), recorded(t, "feel.tsv")...) {
		for range 200 {
			data, _ := base64.StdEncoding.DecodeString(row[0])
			data[random.IntN(len(data))] = byte(markNull + random.IntN(16))
			data[random.IntN(len(data))] = byte(random.IntN(256))
			if got, err := read(base64.StdEncoding.EncodeToString(data)); err == nil && !json.Valid(got.Bytes()) {
				t.Fatalf("%x gave %s", data, got.JSON)
			}
		}
	}
}
