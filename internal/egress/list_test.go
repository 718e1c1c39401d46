package egress_test

import (
	"net/netip"
	"testing"

	"github.com/potok/potok/internal/egress"
)

func TestAListAdmitsOnlyWhatItNames(t *testing.T) {
	list, err := egress.Parse([]string{" API.example.com ", "*.hr.example:443", "https://chat.example/hooks/1",
		"10.1.0.0/16", "[::1]:81", "почта.example", ""})
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"api.example.com:1": true, "Api.Example.com.:443": true, "xapi.example.com:443": false,
		"api.example.com.example:443": false,
		"a.hr.example:443":            true, "a.hr.example:80": false, "hr.example:443": false,
		"ahr.example:443":  false,
		"chat.example:443": true, "chat.example:80": false, "10.1.2.3:5": true, "[::ffff:10.1.2.3]:5": true,
		"10.2.0.1:5": false,
		"[::1]:81":   true, "[::1]:82": false, "xn--80a1acny.example:25": true, ":80": false,
	} {
		if list.Has(address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	for _, bad := range []string{"*", "a b", "host:0", "host:http", "host/path", "2130706433", "127.1"} {
		if _, err := egress.Parse([]string{bad}); err == nil {
			t.Errorf("%q is taken for a host", bad)
		}
	}
}

// The ranges are those of IANA's special-purpose registries. Nothing is dialled.
func TestIsPublic(t *testing.T) {
	for _, text := range []string{"127.0.0.2", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1",
		"0.0.0.0",
		"224.0.0.1", "::", "::1", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"} {
		if egress.IsPublic(netip.MustParseAddr(text)) {
			t.Errorf("%s counts as public", text)
		}
	}
	if !egress.IsPublic(netip.MustParseAddr("172.32.0.1")) {
		t.Error("the address after a private range counts as private")
	}
}
