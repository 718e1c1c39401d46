package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

// serveWith runs potok serve with variables, and calls use once it listens. It returns the log.
func serveWith(t *testing.T, variables map[string]string, use func(url string)) string {
	t.Helper()
	for name, value := range variables {
		t.Setenv(name, value)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var log strings.Builder
	printed, out := io.Pipe()
	args := []string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--grpc-listen", "off"}
	go func() {
		execute(ctx, args, &console{nil, out, &log})
		_ = out.Close()
	}()
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if url, ok := strings.CutPrefix(lines.Text(), "Potok listening on "); ok {
			use(url)
			stop()
		}
	}
	return log.String()
}

func TestVariablesAsSecretFilesAndTemplatesGiveThem(t *testing.T) {
	status := 0
	log := serveWith(t, map[string]string{
		"POTOK_ADMIN_PASSWORD": "from a file \r\n", "POTOK_TIME_ZONE": "Europe/Berlin\n",
		"POTOK_RETENTION": "", "POTOK_NO_SCRIPTS": "", "POTOK_TRUSTED_PROXY": "10.0.0.0/8, 192.168.0.5, ::1",
		"POTOK_DATA_DIR": "of a script that gives --data", "POTOK_PORT": "tcp://10.0.0.1:8080",
	}, func(url string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/api/v1/me", nil)
		request.SetBasicAuth("admin", "from a file ")
		if response, err := http.DefaultClient.Do(request); err == nil {
			status = response.StatusCode
			_ = response.Body.Close()
		}
	})
	if status != http.StatusOK || !strings.Contains(log, "POTOK_DATA_DIR") || !strings.Contains(log, "POTOK_PORT") {
		t.Errorf("the login gives %d, and the log is:\n%s", status, log)
	}
}

func TestAMisspeltSettingStopsTheServer(t *testing.T) {
	for typed, meant := range map[string]string{
		"POTOK_DATABASE_URL": "POTOK_DATABASE", "POTOK_RETENSION": "POTOK_RETENTION", "POTOK_SMTP": "POTOK_SMTP_URL",
		"POTOK_TIMEZONE": "POTOK_TIME_ZONE", "POTOK_ADMIN_PASSWORD_FILE": "POTOK_ADMIN_PASSWORD",
		"POTOK_NO_SCRIPT": "POTOK_NO_SCRIPTS", "POTOK_DATABASE_URL_FILE": "POTOK_DATABASE",
	} {
		t.Run(typed, func(t *testing.T) {
			log := serveWith(t, map[string]string{typed: "x"}, func(string) { t.Error("it serves") })
			if !strings.Contains(log, "no setting "+typed+"; did you mean "+meant+"?") {
				t.Errorf("got %s", log)
			}
		})
	}
}
