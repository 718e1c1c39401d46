-- Times are milliseconds since 1970, and 0 is no time.

-- One row for each recipient of each event. It refers to a comment, and holds no copy of it.
CREATE TABLE potok_notices (
    id        {serial},
    kind      {text} NOT NULL,
    recipient {text} NOT NULL, -- a user, or '' if only the address is known
    address   {text} NOT NULL,
    workspace {text} REFERENCES potok_workspaces ON DELETE CASCADE,
    ticket    {text} REFERENCES potok_tickets (id) ON DELETE CASCADE,
    event     BIGINT NOT NULL,
    task      BIGINT NOT NULL,
    actor     {text} NOT NULL,
    once      {text},
    created   BIGINT NOT NULL,
    listed    BOOLEAN NOT NULL, -- in the app
    seen      BOOLEAN NOT NULL DEFAULT FALSE,
    outcome   {text} NOT NULL,
    reason    {text} NOT NULL,
    due       BIGINT NOT NULL,  -- of the next attempt, or the end of its lease; 0 once the outcome is final
    attempts  BIGINT NOT NULL DEFAULT 0,
    mail      {text} NOT NULL DEFAULT '', -- the key of the mail that carries it
    detail    TEXT NOT NULL DEFAULT '',
    link      TEXT NOT NULL,    -- erased once the outcome is final
    text      TEXT NOT NULL
);
CREATE INDEX potok_notices_due ON potok_notices (due) WHERE due > 0;
CREATE INDEX potok_notices_recipient ON potok_notices (recipient, id);
CREATE INDEX potok_notices_unseen ON potok_notices (recipient, id) WHERE listed AND NOT seen;
CREATE INDEX potok_notices_ticket ON potok_notices (ticket, recipient);
CREATE INDEX potok_notices_workspace ON potok_notices (workspace, id);
CREATE INDEX potok_notices_mail ON potok_notices (mail) WHERE mail <> '';
CREATE INDEX potok_notices_created ON potok_notices (created);
CREATE UNIQUE INDEX potok_notices_once ON potok_notices (once, recipient, address) WHERE once IS NOT NULL;

-- A person's choices where they differ from the defaults.
CREATE TABLE potok_notice_choices (
    user_name {text} NOT NULL,
    kind      {text} NOT NULL,
    app       BOOLEAN NOT NULL,
    mail      BOOLEAN NOT NULL,
    PRIMARY KEY (user_name, kind)
) {clustered};

CREATE TABLE potok_notice_templates (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    kind      {text} NOT NULL,
    language  {text} NOT NULL,
    subject   TEXT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (workspace, kind, language)
);

-- The mails that were handed to the mail server. The key is unguessable, and comes back in replies and bounces.
CREATE TABLE potok_sent_mails (
    key       {text} PRIMARY KEY,
    ticket    {text} REFERENCES potok_tickets (id) ON DELETE CASCADE,
    recipient {text} NOT NULL,
    address   {text} NOT NULL,
    internal  BOOLEAN NOT NULL, -- it told of something that the requester does not see
    secret    BOOLEAN NOT NULL, -- it had a personal link
    sent      BIGINT NOT NULL
);
CREATE INDEX potok_sent_mails_ticket ON potok_sent_mails (ticket, address, sent);

-- Each person's last mail about a ticket, which the desk's next mail to them answers.
CREATE TABLE potok_mail_threads (
    ticket       {text} NOT NULL REFERENCES potok_tickets (id) ON DELETE CASCADE,
    recipient    {text} NOT NULL,
    subject      TEXT NOT NULL,
    ids          TEXT NOT NULL,
    thread_index TEXT NOT NULL,
    silence      TEXT NOT NULL,
    PRIMARY KEY (ticket, recipient)
);

-- Addresses that have failed for good, and get no more mail.
CREATE TABLE potok_blocked_addresses (
    address {text} PRIMARY KEY,
    since   BIGINT NOT NULL,
    detail  TEXT NOT NULL
);

-- What the demo would have sent.
CREATE TABLE potok_demo_mails (
    id        {serial},
    recipient {text} NOT NULL,
    ticket    {text} REFERENCES potok_tickets (id) ON DELETE CASCADE,
    body      TEXT NOT NULL -- JSON
);
