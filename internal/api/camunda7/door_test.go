package camunda7_test

import (
	"cmp"
	"testing"

	"github.com/potok/potok/internal/server"
)

func startServer(t *testing.T, config server.Config) (*server.Server, *player) {
	t.Helper()
	config.Data, config.Listen, config.GRPCListen, config.NoTimers = t.TempDir(), "127.0.0.1:0", "off", true
	s, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s, newPlayer(t, s.URL+"/engine-rest")
}

func TestRepliesAreCamundas(t *testing.T) {
	for _, file := range scripts(t) {
		t.Run(file, func(t *testing.T) {
			_, p := startServer(t, server.Config{NoAuth: true})
			for _, e := range readScript(t, file) {
				if got, want := p.play(e.request), cmp.Or(e.potok, e.camunda); got != want {
					t.Errorf("%s\n got %s\nwant %s\n%s", e.request, got, want, p.refusal)
				} else if e.potok == e.camunda {
					t.Errorf("%s: the reply no longer differs", e.request)
				}
			}
		})
	}
}
