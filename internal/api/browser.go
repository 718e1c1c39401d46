package api

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// SessionCookie holds a browser's login.
const SessionCookie = "potok_session"

// checkHost stops DNS rebinding, by which another site's page would share an
// origin with a server that asks for no credentials.
func (g *Gate) checkHost(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if net.ParseIP(host) != nil || host == "localhost" || strings.HasSuffix(host, ".localhost") ||
		slices.Contains(g.Hosts, host) {
		return nil
	}
	return forbidden("without authentication the server does not answer to the name %q; add it with --allow-host", host)
}

// checkSite refuses what a browser sends on behalf of another site's page.
func (g *Gate) checkSite(r *http.Request) error {
	site, mode, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Sec-Fetch-Mode"), r.Header.Get("Origin")
	switch {
	case site == "same-origin":
	case origin != "":
		if u, err := url.Parse(origin); err != nil || origin != g.Origin && (site != "" || u.Host != r.Host) {
			return forbidden("requests from pages of %q are refused", origin)
		}
	case site == "" || site == "none":
	case mode == "navigate" && r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document":
		// A person followed a link.
	case mode == "cors":
		// A page cannot leave out Origin in this mode. A desktop program can.
	default:
		return forbidden("requests from other sites' pages are refused")
	}
	return nil
}

// checkCookieUse makes a change by cookie prove that it comes from our own
// page. It runs after checkSite, so an Origin that is present is ours.
func checkCookieUse(r *http.Request) error {
	if r.Method == http.MethodGet || r.Method == http.MethodHead ||
		r.Header.Get("Origin") != "" || r.Header.Get("X-Requested-With") != "" {
		return nil
	}
	return forbidden("a change made with a login cookie needs an Origin or X-Requested-With header")
}

// challenge spares the web app the browser's own password dialog.
func challenge(r *http.Request) string {
	if r.Header.Get("X-Requested-With") != "" || r.Header.Get("Cookie") != "" ||
		r.Header.Get("Sec-Fetch-Site") == "same-origin" || r.Header.Get("Accept") == "text/event-stream" {
		return `Bearer realm="potok"`
	}
	return `Basic realm="potok", charset="UTF-8"`
}

// address returns the nearest sender that is not a trusted proxy.
func (g *Gate) address(peer string, forwardedFor []string) string {
	from, err := netip.ParseAddrPort(peer)
	if err != nil {
		return peer
	}
	addr := from.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(forwardedFor, ","), ",")) {
		if !slices.ContainsFunc(g.Proxies, func(p netip.Prefix) bool { return p.Contains(addr) }) {
			break
		}
		next, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil {
			break
		}
		addr = next.Unmap()
	}
	return addr.String()
}
