package auth

import (
	"cmp"
	"context"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/potok/potok/internal/access"
)

// TokenLife is how long an access token lasts.
const TokenLife = time.Hour

const issuer = "potok"

// claims tie a token to the secret that earned it, so it dies with that secret.
type claims struct {
	jwt.Claims
	Key      string `json:"key,omitempty"`
	Password string `json:"pwd,omitempty"`
	Demo     bool   `json:"demo,omitempty"` // the password was DemoPassword
}

func stamp(passwordHash string) string { return digest(passwordHash)[:16] }

// IssueToken is the OAuth client credentials grant. The client is a user, and
// its secret is that user's API key or password. The token is a JWT that every
// node accepts. The audience is written into it for the client, and not checked.
func (s *Service) IssueToken(ctx context.Context, client, secret, audience, address string) (string, error) {
	if err := checkText("audience", audience); err != nil {
		return "", err
	}
	client, key, err := s.verifySecret(ctx, client, secret, address)
	if err != nil {
		return "", err
	}
	c := claims{Key: key, Demo: isDemoPassword(secret), Claims: jwt.Claims{
		Issuer: issuer, Subject: client, Audience: jwt.Audience{cmp.Or(audience, issuer)},
		IssuedAt: jwt.NewNumericDate(now()), Expiry: jwt.NewNumericDate(now().Add(TokenLife)),
	}}
	if _, err := s.actor(ctx, c.Subject, nil); err != nil {
		return "", err
	}
	if key == "" {
		a, err := s.account(ctx, client, nil)
		if err != nil {
			return "", err
		}
		c.Password = stamp(a.password)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: s.signingKey},
		(&jose.SignerOptions{}).WithType("JWT"))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(c).Serialize()
}

var errBadToken = unauthenticated("the bearer token is wrong, revoked or expired")

func (s *Service) verifyToken(ctx context.Context, raw, address string, at time.Time) (access.Actor, error) {
	c, err := s.tokens.get(digest(raw), func() (c claims, err error) {
		token, err := jwt.ParseSigned(raw, []jose.SignatureAlgorithm{jose.HS256})
		if err == nil {
			err = token.Claims(s.signingKey, &c)
		}
		return c, err
	})
	switch {
	case err != nil && s.provider != nil:
		return s.verifyProviderToken(ctx, raw, address, at)
	case err != nil || at.After(c.Expiry.Time()):
		return access.Actor{}, errBadToken
	case c.Demo && !s.demo:
		return access.Actor{}, errDemoPassword
	case c.Key != "":
		if _, err := s.liveKey(ctx, c.Key); err != nil {
			return access.Actor{}, err
		}
	default:
		if a, err := s.account(ctx, c.Subject, nil); err == nil && stamp(a.password) != c.Password {
			return access.Actor{}, errBadToken
		}
	}
	return s.actor(ctx, c.Subject, nil)
}
