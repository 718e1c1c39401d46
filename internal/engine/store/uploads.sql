-- Files that variables refer to, which Camunda 8 calls documents.
CREATE TABLE potok_uploads (
    key          {serial},
    id           {text} NOT NULL UNIQUE,
    tenant       {text}, -- null until it is known
    digest       {text} NOT NULL,
    name         TEXT NOT NULL,
    content_type TEXT NOT NULL,
    created      BIGINT NOT NULL,
    created_by   {text} NOT NULL,
    expires      BIGINT NOT NULL -- 0 is never
);
CREATE INDEX potok_uploads_expires ON potok_uploads (expires) WHERE expires > 0;

CREATE TABLE potok_upload_contents (
    upload  BIGINT PRIMARY KEY REFERENCES potok_uploads ON DELETE CASCADE,
    content {blob} NOT NULL
);

CREATE TABLE potok_upload_links (
    digest  {text} PRIMARY KEY, -- of the link's token
    upload  BIGINT NOT NULL REFERENCES potok_uploads ON DELETE CASCADE,
    expires BIGINT NOT NULL
);
CREATE INDEX potok_upload_links_upload ON potok_upload_links (upload);

-- The trees that have referred to an upload. It has no foreign key, so that a deletion cannot fail a step.
CREATE TABLE potok_upload_uses (
    root   BIGINT NOT NULL,
    upload BIGINT NOT NULL,
    PRIMARY KEY (root, upload)
) {clustered};
CREATE INDEX potok_upload_uses_upload ON potok_upload_uses (upload);
