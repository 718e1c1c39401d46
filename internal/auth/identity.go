package auth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/potok/potok/internal/fault"
)

// identity is what the OIDC provider says of a person or a program.
type identity struct {
	provider      *provider
	subject, link string
	// sources are the claims of the token, and then those of UserInfo.
	sources []map[string]any
}

// linkOf is how a user's row names them at the provider. Only the pair is
// unique and stable: OpenID Connect Core, section 5.7.
func linkOf(issuer, subject string) string { return issuer + " " + subject }

var signatures = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512,
	jose.PS256, jose.PS384, jose.PS512, jose.EdDSA}

// identify reads a verified token. A provider signs other kinds of JWT with the
// same key and for the same audience, and those prove nothing: RFC 8725, section 2.8.
func (p *provider) identify(token *oidc.IDToken, raw string) (*identity, error) {
	var claims map[string]any
	signed, err := jose.ParseSignedCompact(raw, signatures)
	if err != nil || token.Claims(&claims) != nil || token.Subject == "" {
		return nil, unauthenticated("the token names no subject")
	}
	who := &identity{p, token.Subject, linkOf(token.Issuer, token.Subject), []map[string]any{claims}}
	declared, _ := signed.Signatures[0].Header.ExtraHeaders[jose.HeaderType].(string)
	declared = strings.TrimPrefix(strings.ToLower(declared), "application/")
	// A logout token need not declare its type, but it has events: Back-Channel Logout, section 2.4.
	_, events := claims["events"]
	keycloaks := slices.Contains([]string{"Logout", "Refresh", "Offline"}, who.text("typ"))
	if events || keycloaks || strings.HasSuffix(declared, "+jwt") && declared != "at+jwt" {
		return nil, unauthenticated("the token is neither an access token nor an ID token")
	}
	return who, nil
}

func (who *identity) claim(name string) any {
	for _, claims := range who.sources {
		if v := claimIn(claims, name); v != nil && v != "" {
			return v
		}
	}
	return nil
}

func claimIn(claims map[string]any, name string) any {
	if v, ok := claims[name]; ok {
		return v
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := claims[outer].(map[string]any); ok {
		return claimIn(inner, rest)
	}
	return nil
}

// text returns a claim, or "" if it could not be stored as a name.
func (who *identity) text(name string) string {
	text, _ := who.claim(name).(string)
	if checkText(fault.Term(name), text) != nil {
		return ""
	}
	return strings.TrimSpace(text)
}

func (who *identity) claimedName() string {
	return who.text(cmp.Or(who.provider.UserClaim, "preferred_username"))
}

var separators = strings.NewReplacer(":", "_", ",", "_")

// userName is the name under which a new user is listed.
func (who *identity) userName() string {
	return separators.Replace(cmp.Or(who.claimedName(), who.text("client_id"), who.subject))
}

// person reads the standard claims of OpenID Connect Core, section 5.1, and the two that have no standard name.
func (who *identity) person() ImportedUser {
	return ImportedUser{DisplayName: who.text("name"), Email: who.text("email"), Profile: Profile{
		Manager:    who.text(cmp.Or(who.provider.ManagerClaim, "manager")),
		Department: who.text(cmp.Or(who.provider.DepartmentClaim, "department")),
		Language:   who.text("locale"), TimeZone: who.text("zoneinfo"),
	}}
}

func (who *identity) groupsClaim() any { return who.claim(cmp.Or(who.provider.GroupsClaim, "groups")) }

func (who *identity) hasGroups() bool { return who.groupsClaim() != nil }

// groups are sorted, and without the slash with which Keycloak begins a group's path.
func (who *identity) groups() (groups []string) {
	list, ok := who.groupsClaim().([]any)
	if !ok {
		list = []any{who.groupsClaim()}
	}
	for _, item := range list {
		name, _ := item.(string)
		name = strings.TrimPrefix(name, "/")
		if name != "" && checkText("group", name) == nil {
			groups = append(groups, name)
		}
	}
	return union(groups, nil)
}

// opensUserInfo is false for a token whose scopes show that it did not come from an OIDC login.
func (who *identity) opensUserInfo() bool {
	scopes, listed := who.claim("scope").(string)
	return !listed || slices.Contains(strings.Fields(scopes), oidc.ScopeOpenID)
}

// complete asks UserInfo for what the token leaves out. In the code flow that
// is where the claims of the scopes belong: OpenID Connect Core, section 5.4.
func (who *identity) complete(ctx context.Context, found *oidc.Provider, accessToken string) error {
	essentials := who.claimedName() != "" && who.hasGroups()
	if found.UserInfoEndpoint() == "" || essentials && who.text("name") != "" && who.text("email") != "" {
		return nil
	}
	reply := &lastStatus{}
	ctx = oidc.ClientContext(ctx, &http.Client{Timeout: who.provider.client.Timeout, Transport: reply})
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: accessToken}))
	var claims map[string]any
	if err == nil {
		err = info.Claims(&claims)
	}
	switch {
	case err != nil && (essentials || reply.refused()):
		return nil
	case err != nil:
		// Going on would name a user by their subject for good, or leave them without their groups.
		return fmt.Errorf("%w: UserInfo: %w", ErrProvider, err)
	case info.Subject != who.subject: // section 5.3.2
		return unauthenticated("the OIDC provider's UserInfo is about another subject than its token")
	}
	who.sources = append(who.sources, claims)
	return nil
}

// lastStatus keeps the status of a reply, which go-oidc gives only as text.
type lastStatus struct{ code int }

func (l *lastStatus) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		l.code = reply.StatusCode
	}
	return reply, err
}

// refused reports whether the token is not one for UserInfo: RFC 6750, section 3.1.
func (l *lastStatus) refused() bool {
	return l.code == http.StatusBadRequest || l.code == http.StatusUnauthorized || l.code == http.StatusForbidden
}
