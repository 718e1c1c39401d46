package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
)

// An order's id says how it is to go. A step that "fails" has had its effect each
// time, as when a reply is lost. One that "throws" has refused.
var fates = []string{
	"well", "approved", "rejected", "unpaid", "Reserve-fails", "Reserve-throws", "Charge-fails", "Charge-throws",
	"Charge-stumbles", "Ship-fails", "Ship-throws", "Ship-fails-Charge.undo-stumbles",
}

func endsWell(id string) bool { return id == "well" || id == "approved" || id == "Charge-stumbles" }

// misfortune gives each order its fate, and kills the program before or after a random handler.
func misfortune(random *rand.Rand, mortal bool) potok.Middleware {
	dice := make(chan bool, 10_000)
	for range cap(dice) {
		dice <- mortal && random.IntN(12) == 0
	}
	mayDie := func() {
		if self, _ := os.FindProcess(os.Getpid()); <-dice {
			_ = self.Kill()
			select {}
		}
	}
	return func(ctx context.Context, job potok.Job[struct{}], next func(context.Context) error) error {
		fated := func(how string) bool { return strings.Contains(job.BusinessKey, job.Element+"-"+how) }
		if mayDie(); fated("throws") {
			return potok.Throw("refused")
		}
		err := next(ctx)
		if mayDie(); fated("fails") || fated("stumbles") && job.Attempt == 1 {
			return errors.New("no reply")
		}
		return err
	}
}

// TestMain lets the test binary be the program. It plays the customers and the bank too, until all orders have ended.
func TestMain(m *testing.M) {
	seed, err := strconv.ParseUint(os.Getenv("ORDERS_SEED"), 10, 64)
	if err != nil {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	s, err := open(ctx, 2*time.Second,
		potok.Options{
			Logger:     slog.New(slog.DiscardHandler),
			Middleware: []potok.Middleware{misfortune(rand.New(rand.NewPCG(seed, 0)), seed > 0)},
		},
		potok.HandlerOptions{Backoff: func(int) time.Duration { return time.Millisecond }})
	if err != nil {
		log.Fatal(err)
	}
	post := func(path, body string) {
		s.routes().ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", path, strings.NewReader(body)))
	}
	for _, id := range fates {
		if id != "unpaid" {
			post("/orders/"+id+"/paid", "")
		}
		cents := map[string]int{"approved": 200_000, "rejected": 200_000}[id] + 500
		post("/orders", fmt.Sprintf(`{"id": %q, "cents": %d, "items": ["a", "b", "c", "d", "e", "f"]}`, id, cents))
	}
	for active := []potok.Instance{{}}; len(active) > 0; time.Sleep(5 * time.Millisecond) {
		post("/orders/approved/decision/Charge", "")
		post("/orders/rejected/decision/Rejected", "")
		if active, err = s.engine.Instances(ctx, potok.Filter{State: potok.Active}); err != nil {
			log.Fatal(err)
		}
	}
}

func TestNoOrderEndsChargedAndUnshipped(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	self, _ := os.Executable()
	kills := 0
	for seed := 30; seed >= 0; seed-- { // with 0 it is not killed
		cmd := exec.CommandContext(ctx, self)
		cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprint("ORDERS_SEED=", seed)), t.Output()
		if err := cmd.Run(); err == nil {
			break
		} else if kills++; seed == 0 {
			t.Fatal(err)
		}
	}
	if kills < 3 {
		t.Errorf("the program was killed only %d times", kills)
	}
	s, err := open(ctx, 2*time.Second, potok.Options{}, potok.HandlerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	defer s.engine.Close()
	for _, id := range fates {
		var effects string
		err := s.QueryRow(`SELECT count(*) FILTER (WHERE effect = 'reserved') || ' reserved, ' ||
			count(*) FILTER (WHERE effect = 'charged') || ' charged, ' || count(*) FILTER (WHERE effect = 'shipped') || ' shipped'
			FROM effects WHERE order_id = ?`, id).Scan(&effects)
		found, _ := s.engine.Instances(ctx, potok.Filter{BusinessKey: id})
		if err != nil || len(found) != 1 {
			t.Fatalf("%s has %d instances: %v", id, len(found), err)
		}
		want := "failed: 0 reserved, 0 charged, 0 shipped"
		if endsWell(id) {
			want = "completed: 1 reserved, 1 charged, 6 shipped"
		}
		if got := fmt.Sprint(found[0].State, ": ", effects); got != want {
			t.Errorf("%s is %s (%s); want %s", id, got, found[0].Reason, want)
		}
	}
}

func TestTheTakingsAreCountedEachNight(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := open(t.Context(), time.Hour, potok.Options{Strict: true}, potok.HandlerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	defer s.engine.Close()
	if _, err := s.Exec(`INSERT INTO orders VALUES ('A', 4200, 1); INSERT INTO effects
		VALUES (1, 'A', 'charged', '', datetime('now'))`); err != nil {
		t.Fatal(err)
	}
	engine := potoktest.New(t)
	engine.MustDeployProcess(nightly(s.shop))
	engine.Advance(72 * time.Hour)
	runs, err := engine.Instances(t.Context(), potok.Filter{})
	if err != nil || len(runs) != 3 || runs[0].Started.UTC().Hour() != 2 {
		t.Fatalf("got %v, %v; want three runs at two o'clock", runs, err)
	}
	engine.Expect(runs[2].Key).Is(potok.Completed).HasVars(potok.Vars{"takings": 4200})
}
