package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
)

func TestPaths(t *testing.T) {
	engine := potoktest.New(t, potok.Options{Strict: true})
	engine.MustDeployProcess(deposit(demoBank))
	apply := potok.Result{Documents: []any{Application{"customer"}}}

	engine.MustStart("deposit", nil, potok.StartOptions{Documents: []any{Payment{100}}}).
		Complete("Init", apply).Is(potok.Completed).HasPassed("Init", "Payment", "Process", "Final").
		HasNotPassed("Signatory")
	engine.MustStart("deposit", nil).Complete("Init", apply).WaitsAt("Signatory").
		Complete("Signatory", potok.Next("Process")).HasPassed("Signatory", "Process", "Final")
	engine.MustStart("deposit", nil).Complete("Init", apply).
		Complete("Signatory", potok.Next("Final")).Is(potok.Completed).HasNotPassed("Process")
	engine.MustStart("deposit", nil).Complete("Init", apply).
		Send("PaymentReceived", nil, Payment{100}).HasPassed("Payment", "Payment", "Process", "Final").
		HasNotPassed("Signatory")
}

// TestMain lets the test binary be the program, with a bank that may hang.
func TestMain(m *testing.M) {
	mode := os.Getenv("DEPOSIT_BANK")
	if mode == "" {
		os.Exit(m.Run())
	}
	err := run(context.Background(), func(ctx context.Context, request int64, customer string) (Account, error) {
		fmt.Println("bank request", request)
		if mode == "hangs" {
			<-ctx.Done()
		}
		return demoBank(ctx, request, customer)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// killAt runs the program on some input, and kills it when it prints the marker.
func killAt(t *testing.T, dir, bank, input, marker string) (output string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	self, _ := os.Executable()
	cmd := exec.CommandContext(ctx, self)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "DEPOSIT_BANK="+bank), t.Output()
	stdin, _ := cmd.StdinPipe() // stays open, so that the program waits
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }() // SIGKILL
	fmt.Fprint(stdin, input)
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if output += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), marker) {
			return output
		}
	}
	t.Fatalf("the program never printed %q, only:\n%s", marker, output)
	return output
}

func TestSurvivesKillAtEachWaitAndInAHandler(t *testing.T) {
	for input, document := range map[string]string{
		"pay": `Payment {"Cents":10000}`, "approve": `Signature {"Approved":true}`,
	} {
		t.Run(input, func(t *testing.T) {
			dir := t.TempDir()
			killAt(t, dir, "works", "", "waiting at Init")
			killAt(t, dir, "works", "apply customer\n", "waiting at Signatory")
			first := killAt(t, dir, "hangs", input+"\n", "bank request")
			var request int64
			if _, err := fmt.Sscanf(first, "waiting at Signatory; type approve, reject or pay\nbank request %d",
				&request); err != nil {
				t.Fatalf("after a restart the program printed:\n%s", first)
			}
			want := fmt.Sprintf("bank request %d\nApplication {\"Customer\":\"customer\"}\n%s\nAccount "+
				"{\"Number\":\"D-%06[1]d\"}\nfinished\n", request, document)
			if got := killAt(t, dir, "works", "", "finished"); got != want {
				t.Errorf("after the last restart it printed:\n%s\nand not:\n%s", got, want)
			}
		})
	}
}
