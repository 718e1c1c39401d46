package ldapsync

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/fault"
)

const (
	everyPerson = "(objectClass=person)"
	maxPeople   = 100_000
	pageSize    = 500
	patience    = 30 * time.Second
	// accountDisabled is a flag of Active Directory's userAccountControl.
	accountDisabled = 2
)

// sources are where Active Directory and inetOrgPerson (RFC 2798) keep each attribute. The first with a value counts.
var sources = map[string][]string{
	"name": {"sAMAccountName", "uid"}, "displayName": {"displayName", "cn"}, "email": {"mail"}, "manager": {"manager"},
	"department": {"department", "departmentNumber", "ou"}, "language": {"preferredLanguage"}, "timeZone": {},
}

func (c LDAPSettings) sourcesOf(attribute string) []string {
	if own := strings.TrimSpace(c.Attributes[attribute]); own != "" {
		return []string{own}
	}
	return sources[attribute]
}

// connect sends no password in the clear over a network.
func (c LDAPSettings) connect() (*ldap.Conn, error) {
	u, err := url.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	secure := &tls.Config{ServerName: u.Hostname(), MinVersion: tls.VersionTLS12}
	if strings.TrimSpace(c.CA) != "" {
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM([]byte(c.CA)) {
			return nil, fault.Errorf("the certificate is not in PEM")
		}
	}
	conn, err := ldap.DialURL(c.URL, ldap.DialWithDialer(&net.Dialer{Timeout: patience}),
		ldap.DialWithTLSConfig(secure))
	if err != nil {
		return nil, err
	}
	conn.SetTimeout(patience)
	local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	if u.Scheme == "ldap" && !local {
		err = conn.StartTLS(secure)
	}
	if err == nil && c.BindDN != "" {
		err = conn.Bind(c.BindDN, c.Password)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// fetch returns everybody or an error, since whoever a list leaves out is disabled.
func (c LDAPSettings) fetch(ctx context.Context) ([]auth.ImportedUser, error) {
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	wanted := []string{"memberOf", "userAccountControl"}
	for attribute := range sources {
		wanted = append(wanted, c.sourcesOf(attribute)...)
	}
	found, err := conn.SearchWithPaging(&ldap.SearchRequest{BaseDN: c.BaseDN, Scope: ldap.ScopeWholeSubtree,
		Filter: cmp.Or(c.Filter, everyPerson), Attributes: wanted, SizeLimit: maxPeople}, pageSize)
	if err != nil {
		return nil, err
	}
	people := c.people(found.Entries)
	if len(people) == 0 {
		return nil, fault.Errorf("the search finds nobody with a user name; check the base and the filter")
	}
	return people, nil
}

// normalDN is equal for names that differ in case and in spaces.
func normalDN(text string) string {
	if dn, err := ldap.ParseDN(text); err == nil {
		text = dn.String()
	}
	return strings.ToLower(text)
}

func (c LDAPSettings) people(entries []*ldap.Entry) (people []auth.ImportedUser) {
	nameByDN := map[string]string{}
	for _, entry := range entries {
		get := func(attribute string) (text string) {
			for _, source := range c.sourcesOf(attribute) {
				text = cmp.Or(text, strings.TrimSpace(entry.GetEqualFoldAttributeValue(source)))
			}
			return text
		}
		flags, _ := strconv.ParseInt(entry.GetEqualFoldAttributeValue("userAccountControl"), 10, 64)
		p := auth.ImportedUser{Name: get("name"), DisplayName: get("displayName"), Email: get("email"),
			Disabled: flags&accountDisabled != 0, Groups: []string{c.Group},
			Profile: auth.Profile{Manager: get("manager"), Department: get("department"), Language: get("language"),
				TimeZone: get("timeZone")}}
		for _, group := range entry.GetEqualFoldAttributeValues("memberOf") {
			if dn, err := ldap.ParseDN(group); err == nil && len(dn.RDNs) > 0 {
				p.Groups = append(p.Groups, dn.RDNs[0].Attributes[0].Value)
			}
		}
		people, nameByDN[normalDN(entry.DN)] = append(people, p), p.Name
	}
	for i, p := range people {
		if strings.Contains(p.Manager, "=") {
			people[i].Manager = nameByDN[normalDN(p.Manager)]
		}
	}
	return slices.DeleteFunc(people, func(p auth.ImportedUser) bool {
		return p.Name == "" || strings.HasSuffix(p.Name, "$") // to Active Directory, a computer is a person too
	})
}
