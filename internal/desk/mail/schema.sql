-- Times are milliseconds since 1970, and 0 is no time.

-- Every mail that has come in. One that is filed goes when its timeline entry does.
CREATE TABLE potok_mails (
    id         {serial},
    workspace  {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    received   BIGINT NOT NULL,
    outcome    {text} NOT NULL DEFAULT 'arriving', -- until all of it is stored and judged
    digest     {text},                             -- the same for each copy of one mail
    entry      BIGINT REFERENCES potok_ticket_events ON DELETE CASCADE,
    message_id {text} NOT NULL DEFAULT '',
    sender     {text} NOT NULL DEFAULT '',
    author     {text} NOT NULL DEFAULT '',         -- the sender's user
    size       BIGINT NOT NULL DEFAULT 0,
    reason     {text} NOT NULL DEFAULT '',
    private    BOOLEAN NOT NULL DEFAULT FALSE,     -- it repeats a personal link, so only its author reads the original
    topic      TEXT NOT NULL DEFAULT '',           -- the subject without "Re:"
    facts      TEXT NOT NULL DEFAULT '{}',         -- JSON
    html       TEXT NOT NULL DEFAULT '',
    UNIQUE (workspace, digest)
);
CREATE INDEX potok_mails_entry ON potok_mails (entry);
CREATE INDEX potok_mails_message ON potok_mails (workspace, message_id);
CREATE INDEX potok_mails_sender ON potok_mails (workspace, sender, received);
CREATE INDEX potok_mails_unfiled ON potok_mails (workspace, id) WHERE entry IS NULL;

-- The originals, in pieces, so that none is ever whole in memory.
CREATE TABLE potok_mail_pieces (
    mail     BIGINT NOT NULL REFERENCES potok_mails ON DELETE CASCADE,
    position BIGINT NOT NULL,
    data     {blob} NOT NULL,
    PRIMARY KEY (mail, position)
);

CREATE TABLE potok_mailboxes (
    id         {serial},
    workspace  {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    account    {text} NOT NULL UNIQUE,     -- host, user and folder
    settings   TEXT NOT NULL,              -- JSON
    secrets    TEXT NOT NULL,              -- encrypted JSON
    trusted    BOOLEAN NOT NULL,           -- the server's administrator chose its hosts, which may then be private
    position   TEXT NOT NULL,              -- JSON: how far it has been read
    holder     TEXT NOT NULL DEFAULT '',   -- the session that is reading it
    next_fetch BIGINT NOT NULL DEFAULT 0,  -- or the end of that session's lease
    fetched    BIGINT NOT NULL DEFAULT 0,
    failing    BIGINT NOT NULL DEFAULT 0,  -- since when
    failure    TEXT NOT NULL DEFAULT '',
    consent    TEXT NOT NULL DEFAULT ''    -- JSON: an OAuth consent that has been begun
);
