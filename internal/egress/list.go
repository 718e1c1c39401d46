// Package egress decides which hosts Potok may call, and dials no others.
package egress

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/potok/potok/internal/fault"
)

// Rule admits a name, the names below one, or a range of addresses.
type Rule struct {
	name      string // "*." before it stands for any subdomain
	addresses netip.Prefix
	port      string // empty is any
}

// List is a set of rules. An empty one admits nothing.
type List []Rule

var namePattern = regexp.MustCompile(`^(\*\.)?([a-z0-9_-]+\.)*[a-z0-9_-]*[a-z][a-z0-9_-]*$`)

// Parse reads entries such as "api.example.com", "*.example.com:443", "10.0.0.5:8080" and "10.1.0.0/16". A URL stands
// for its host and port. Blank entries are left out.
func Parse(entries []string) (List, error) {
	var list List
	for _, entry := range entries {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		rule, ok := parseRule(entry)
		if !ok {
			return nil, fault.New(fault.ErrInvalid,
				"%.80q is not a host; write it like api.example.com, *.example.com, 10.0.0.5:8080 or 10.1.0.0/16",
				entry)
		}
		if !slices.Contains(list, rule) {
			list = append(list, rule)
		}
	}
	return list, nil
}

func parseRule(entry string) (r Rule, ok bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return Rule{addresses: prefix.Masked()}, true
	}
	if u, err := url.Parse(entry); err == nil && u.Host != "" {
		entry = Address(u)
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = strings.Trim(entry, "[]")
	} else {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return r, false
		}
		r.port = strconv.FormatUint(n, 10)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap().WithZone("")
		r.addresses = netip.PrefixFrom(ip, ip.BitLen())
		return r, true
	}
	r.name = canonical(host)
	return r, len(r.name) <= 253 && namePattern.MatchString(r.name)
}

func canonical(name string) string {
	ascii, _ := idna.ToASCII(strings.TrimSuffix(strings.ToLower(name), ".")) // a bad name matches no rule
	return ascii
}

// Address returns the host and the port that a URL leads to.
func Address(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"https": "443"}[u.Scheme], "80"))
}

func (r Rule) String() string {
	host := r.name
	switch {
	case r.addresses.IsSingleIP():
		host = r.addresses.Addr().String()
	case r.addresses.IsValid():
		return r.addresses.String()
	}
	if r.port == "" {
		return host
	}
	return net.JoinHostPort(host, r.port)
}

// Private reports whether a rule may open an address that is not on the public internet.
func (r Rule) Private() bool {
	return r.addresses.IsValid() && (!r.addresses.IsSingleIP() || !IsPublic(r.addresses.Addr()))
}

// Strings returns the rules as [Parse] reads them. It is never nil.
func (l List) Strings() []string {
	all := make([]string, len(l))
	for i, r := range l {
		all[i] = r.String()
	}
	return all
}

// Has reports whether a rule names the host and the port of an address, as it is written.
func (l List) Has(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	name := canonical(host)
	return slices.ContainsFunc(l, func(r Rule) bool {
		domain, wild := strings.CutPrefix(r.name, "*")
		switch {
		case r.port != "" && r.port != port:
			return false
		case err == nil:
			return r.addresses.Contains(ip.Unmap().WithZone(""))
		}
		return r.name != "" && (r.name == name || wild && strings.HasSuffix(name, domain))
	})
}

// special are the ranges that are not global, besides those that package netip knows. The IPv6 ones can carry an IPv4
// address.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// IsPublic reports whether an address is one of the public internet.
func IsPublic(ip netip.Addr) bool {
	if ip = ip.Unmap().WithZone(""); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() &&
		!slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(ip) })
}
