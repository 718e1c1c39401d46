package authdb

// profiles adds what is known of a person, the links that set passwords, and what an import has done.
const profiles = `
ALTER TABLE potok_users ADD COLUMN manager {text} NOT NULL DEFAULT '';
ALTER TABLE potok_users ADD COLUMN department {text} NOT NULL DEFAULT '';
ALTER TABLE potok_users ADD COLUMN language {text} NOT NULL DEFAULT '';
ALTER TABLE potok_users ADD COLUMN time_zone {text} NOT NULL DEFAULT '';
ALTER TABLE potok_users ADD COLUMN stand_in {text} NOT NULL DEFAULT '';
ALTER TABLE potok_users ADD COLUMN away_from {text} NOT NULL DEFAULT '';
ALTER TABLE potok_users ADD COLUMN away_until {text} NOT NULL DEFAULT '';
CREATE TABLE potok_password_links (
	digest {text} PRIMARY KEY, user_name {text} NOT NULL REFERENCES potok_users ON DELETE CASCADE,
	created BIGINT NOT NULL, expires BIGINT NOT NULL);
CREATE INDEX potok_password_links_user ON potok_password_links (user_name);
CREATE TABLE potok_imported_users (
	name {text} PRIMARY KEY REFERENCES potok_users ON DELETE CASCADE,
	given_groups TEXT NOT NULL, gone BOOLEAN NOT NULL);
`
