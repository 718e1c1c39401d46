package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// healthCmd has the flags of serve that say where it answers, and so reads the same variables.
type healthCmd struct {
	Listen  string `placeholder:"ADDR" default:"127.0.0.1:8080" help:"The server's --listen (default 127.0.0.1:8080)."`
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"The server's --tls-cert, if it has one."`
}

func (c *healthCmd) Run(ctx context.Context, con *console) error {
	host, port, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return fmt.Errorf("--listen takes a host and a port, such as 127.0.0.1:8080 or :8080: %w", err)
	}
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	scheme := "http://"
	if c.TLSCert != "" {
		scheme = "https://"
	}
	url := scheme + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port) + "/readyz"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		// The certificate is for the public name, and nothing secret is sent.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return fmt.Errorf("%s answers %s: %s", url, response.Status, reason)
	}
	_, err = fmt.Fprintln(con.out, "ready")
	return err
}
