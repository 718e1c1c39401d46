//go:build full && linux

package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/secret"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// An image is the Dockerfile's last stage, in a chroot.
type image struct {
	root  string
	stage string
	env   []string
}

func newImage(t *testing.T, binary string) *image {
	_, stage, _ := strings.Cut(string(must(os.ReadFile("../Dockerfile"))), "FROM scratch\n")
	im := &image{root: t.TempDir(), stage: stage}
	im.env = strings.Fields(im.instruction("ENV"))
	if out, err := exec.Command("./rootfs.sh", binary, im.root).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	must(0, os.Chmod(im.root, 0o755))
	return im
}

func (im *image) instruction(name string) string {
	return regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(im.stage)[1]
}

func (im *image) words(instruction string) (words []string) {
	text := im.instruction(instruction)
	must(0, json.Unmarshal([]byte(text[strings.Index(text, "["):]), &words))
	return words
}

func (im *image) command(words ...string) *exec.Cmd {
	var user syscall.Credential
	must(fmt.Sscanf(im.instruction("USER"), "%d:%d", &user.Uid, &user.Gid))
	path := regexp.MustCompile(`PATH=(\S+)`).FindStringSubmatch(im.instruction("ENV"))[1]
	return &exec.Cmd{
		Path: filepath.Join(path, words[0]), Args: words, Env: im.env, Dir: im.instruction("WORKDIR"),
		SysProcAttr: &syscall.SysProcAttr{Chroot: im.root, Credential: &user},
	}
}

func (im *image) healthy() bool { return im.command(im.words("HEALTHCHECK")...).Run() == nil }

// serve starts the image, and returns once it is healthy. The function stops it as a container engine does.
func (im *image) serve(t *testing.T) (url string, stop func() (output string)) {
	addr := must(peer.FreeAddr())
	im.env = append(im.env, "POTOK_LISTEN="+addr, "POTOK_GRPC_LISTEN=127.0.0.1:0")
	if im.healthy() {
		t.Fatal("it is healthy with no server")
	}
	var out strings.Builder
	server := im.command(append(im.words("ENTRYPOINT"), im.words("CMD")...)...)
	server.Stdout, server.Stderr = &out, &out
	must(0, server.Start())
	t.Cleanup(func() { _ = server.Process.Kill() })
	stop = func() string {
		_ = server.Process.Signal(syscall.SIGTERM)
		if err := server.Wait(); err != nil {
			t.Errorf("%v: %s", err, &out)
		}
		return out.String()
	}
	for began := time.Now(); !im.healthy(); time.Sleep(200 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("it never became healthy: %s", stop())
		}
	}
	return "http://" + addr, stop
}

const password = "the first password"

// The script needs the interpreter and a time zone, and gets neither from the image's files.
const model = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="d" targetNamespace="n"
  xmlns:camunda="http://camunda.org/schema/1.0/bpmn"><process id="p" isExecutable="true">
<startEvent id="s"/><sequenceFlow id="f" sourceRef="s" targetRef="t"/>
<scriptTask id="t" scriptFormat="javascript" camunda:resultVariable="hour">
<script>"hour " + new Date(Date.UTC(2026, 0, 1)).getHours()</script></scriptTask></process></definitions>`

func TestTheImageRunsInAChroot(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "the rights of root, for a chroot")
	}
	im := newImage(t, must(peer.BuildPotok(t.Context(), t.TempDir())))
	im.env = append(im.env, "POTOK_TIME_ZONE=Asia/Tokyo", "POTOK_ADMIN_PASSWORD="+password, "POTOK_USER=admin",
		"POTOK_PASSWORD="+password)
	potok := func(want string, args ...string) string {
		t.Helper()
		out, err := im.command(append(im.words("ENTRYPOINT"), args...)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("%v: %v, %s; want %q", args, err, out, want)
		}
		return string(out)
	}
	must(0, os.WriteFile(im.root+"/tmp/p.bpmn", []byte(model), 0o644))

	url, stop := im.serve(t)
	potok("p", "deploy", "--server", url, "/tmp/p.bpmn")
	var started struct{ Key json.Number }
	must(0, json.Unmarshal([]byte(potok("key", "start", "--server", url, "--json", "p")), &started))
	stop()
	must(os.Stat(im.root + "/data/potok-data/potok.key"))

	im.env = append(im.env, "POTOK_DATABASE="+dbtest.URL(t), "POTOK_SECRET_KEY="+secret.NewKey())
	potok("Copied and verified", "copy")
	potok("up to date", "migrate-store")
	url, stop = im.serve(t)
	potok("hour 9", "instances", "--server", url, started.Key.String())
	if log := stop(); strings.Contains(log, "WARN") || strings.Contains(log, "ERROR") {
		t.Errorf("it complained:\n%s", log)
	}
}
