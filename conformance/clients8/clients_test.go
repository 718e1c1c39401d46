//go:build full

package clients8

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestNode(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(installed(t, "node/node_modules"))
	for _, c := range []struct{ script, auth string }{
		{"sdk-grpc", "OAUTH"}, {"sdk-grpc", "BASIC"}, {"sdk-rest", "OAUTH"}, {"cluster-api", "OAUTH"},
		{"cluster-api", "BASIC"},
	} {
		t.Run(c.script+" with "+c.auth, func(t *testing.T) {
			t.Parallel()
			p := start(t, true)
			p.run([]string{"AUTH=" + c.auth}, "node", filepath.Join(folder, c.script+".mjs"))
			p.checkOrders()
		})
	}
	t.Run("modeler", func(t *testing.T) {
		t.Parallel()
		p := start(t, false)
		p.run(nil, "node", filepath.Join(folder, "modeler.mjs"))
		if orders := p.search("process-instances", fields{"processDefinitionId": "order"}); len(orders) != 1 {
			t.Errorf("there are %d orders, want 1", len(orders))
		}
	})
}

func classpath(t *testing.T) string {
	libraries, err := os.ReadFile(installed(t, "java/target/classpath"))
	if err != nil {
		t.Fatal(err)
	}
	return installed(t, "java/target/classes") + string(filepath.ListSeparator) + string(libraries)
}

func TestJava(t *testing.T) {
	t.Parallel()
	java := []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath(t),
		"potok.clients.Journey"}
	for name, env := range map[string][]string{"default settings": nil, "streaming with OAuth": {"STREAMING=true"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t, env != nil, "--test-clock")
			p.run(env, java...)
			p.checkOrders()
		})
	}
}

func TestPyzeebe(t *testing.T) {
	t.Parallel()
	python := installed(t, "python/.venv/bin/python")
	p := start(t, true)
	address, certificate := behindTLS(t, p.GRPC)
	p.run([]string{"GRPC_TLS=" + address, "CERTIFICATE=" + certificate, "OAUTHLIB_INSECURE_TRANSPORT=1"}, python,
		"python/journey.py")
	p.checkOrders()
}

// behindTLS stands for an ingress. Python's gRPC sends no token over a plain connection.
func behindTLS(t *testing.T, backend string) (address, certificate string) {
	lender := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	lender.Close()
	listener, err := tls.Listen("tcp", "127.0.0.1:0",
		&tls.Config{Certificates: lender.TLS.Certificates, NextProtos: []string{"h2"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", backend)
			if err != nil {
				front.Close()
				continue
			}
			go pipe(front, back)
			go pipe(back, front)
		}
	}()
	return listener.Addr().
		String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
}
