//go:build full && linux

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/testenv"
)

// tool runs a program that .ci/run installs, or one on PATH.
func tool(t *testing.T, env []string, name string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		testenv.Missing(t, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// expect looks for each text, with any run of white space taken as one space.
func expect(t *testing.T, out string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
			t.Errorf("%q is missing in:\n%s", text, out)
		}
	}
}

func succeeds(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	out, err := tool(t, env, name, args...)
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
	return out
}

func TestTheChart(t *testing.T) {
	t.Parallel()
	values := filepath.Join(t.TempDir(), "values.yaml")
	must(0, os.WriteFile(values, []byte(`
image: {repository: example/potok, tag: v1, pullSecrets: [one, {name: two}]}
secrets: {POTOK_DATABASE: "postgres://a:b%23c@db/potok", POTOK_SECRET_KEY: k, POTOK_ADMIN_PASSWORD: 'a: "b" #c'}
ingress: {host: desk.example.com, tlsSecret: tls}
env:
  POTOK_MAX_WAITING: 2000000
  POTOK_NO_SCRIPTS: true
  POTOK_TRUSTED_PROXY: [10.0.0.0/8, 192.168.0.5]
  POTOK_SMTP_URL: {valueFrom: {secretKeyRef: {name: mail, key: url}}}
resources: {limits: {memory: 0.5Gi}}
volumes: [{name: ca, configMap: {name: ca}}]
volumeMounts: [{name: ca, mountPath: /ca}]
`), 0o600))
	succeeds(t, nil, "helm", "lint", "--strict", "helm", "--values", values)
	expect(t, succeeds(t, nil, "helm", "template", "desk", "helm", "--values", values),
		"kind: PodDisruptionBudget", "kind: Ingress", `image: "example/potok:v1"`, "path: /readyz",
		`POTOK_ADMIN_PASSWORD: "a: \"b\" #c"`, `POTOK_PUBLIC_URL value: "https://desk.example.com"`,
		`POTOK_MAX_WAITING value: "2000000"`, `POTOK_NO_SCRIPTS value: "true"`, `POTOK_DRAIN_DELAY value: "5s"`,
		`POTOK_TRUSTED_PROXY value: "10.0.0.0/8,192.168.0.5"`, `GOMEMLIMIT value: "460MiB"`,
		`POTOK_SMTP_URL valueFrom: {"secretKeyRef":{"key":"url","name":"mail"}}`, `- name: "one" - name: "two"`,
		"terminationGracePeriodSeconds: 35", "secretKeyRef: name: desk-potok key: POTOK_SECRET_KEY")

	const image = "image.repository=example/potok"
	own := succeeds(t, nil, "helm", "template", "potok", "helm", "--set", image+",existingSecret=mine")
	expect(t, own, "secretKeyRef: name: mine key: POTOK_DATABASE")
	if strings.Contains(own, "kind: Secret") || strings.Contains(own, "kind: Ingress") {
		t.Errorf("it has more than was asked for:\n%s", own)
	}
	for set, complaint := range map[string]string{
		"existingSecret=mine":               "set image.repository",
		image + ",secrets.POTOK_DATABASE=d": "set secrets.POTOK_SECRET_KEY",
	} {
		out, _ := tool(t, nil, "helm", "template", "potok", "helm", "--set", set)
		expect(t, out, complaint)
	}
	for slip, complaint := range map[string]string{
		"image.tag=1.10":                     "image.tag in quotes",
		`image.repository="host:5000/a:v1"`:  "takes no tag",
		"secrets.POTOK_ADMIN_PASSWORD=12.50": "secrets.POTOK_ADMIN_PASSWORD in quotes",
		"replicaCount=3":                     "replicaCount",
		"ingress.enabled=false":              "enabled",
		`drainDelaySeconds="10s"`:            "drainDelaySeconds",
	} {
		out, err := tool(t, nil, "helm", "template", "potok", "helm", "--values", values, "--set-json", slip)
		if err == nil || !strings.Contains(out, complaint) {
			t.Errorf("%s gives %v:\n%s", slip, err, out)
		}
	}
}

func TestTheComposeFile(t *testing.T) {
	t.Parallel()
	args := []string{"--file", "compose.yaml", "--env-file", os.DevNull, "config"}
	env := []string{"POSTGRES_PASSWORD=p@ss/word", "POTOK_ADMIN_PASSWORD=a", "POTOK_SECRET_KEY=k"}
	expect(t, succeeds(t, env, "docker-compose", args...), "PGPASSWORD: p@ss/word", "POSTGRES_PASSWORD: p@ss/word",
		"host_ip: 127.0.0.1")
	out, _ := tool(t, append(env, "POTOK_SECRET_KEY="), "docker-compose", args...)
	expect(t, out, "openssl rand")
}

func TestTheDockerfileAndTheWorkflows(t *testing.T) {
	t.Parallel()
	succeeds(t, nil, "actionlint", must(filepath.Glob("../.github/workflows/*"))...)
	if out := succeeds(t, nil, "dockerfile-utils", "lint", "../Dockerfile"); strings.TrimSpace(out) != "" {
		t.Error(out)
	}
}

// A misspelt variable would be ignored in silence.
func TestEveryVariableIsAFlagOfServe(t *testing.T) {
	known := map[string]bool{}
	for _, flag := range kong.Must(&server.Config{}, kong.DefaultEnvars("POTOK")).Model.Flags {
		for _, name := range flag.Envs {
			known[name] = true
		}
	}
	files := []string{"../Dockerfile", "../docs/deployment.md", "compose.yaml", "helm/values.yaml"}
	for _, file := range append(files, must(filepath.Glob("helm/templates/*"))...) {
		for _, name := range regexp.MustCompile(`POTOK_[A-Z_]+`).FindAllString(string(must(os.ReadFile(file))), -1) {
			if !known[name] {
				t.Errorf("%s names %s", file, name)
			}
		}
	}
}
