-- Times are milliseconds since 1970, and 0 is no time.
CREATE TABLE potok_workspaces (
    key          {text} PRIMARY KEY,
    id           BIGINT NOT NULL, -- random; marks this workspace's words in the search index
    name         TEXT NOT NULL,
    process_key  TEXT NOT NULL,
    strict       BOOLEAN NOT NULL,
    engine       TEXT NOT NULL, -- JSON, with its secrets
    created      BIGINT NOT NULL,
    last_number  BIGINT NOT NULL DEFAULT 0,
    next_poll    BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE potok_ticket_types (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    key       {text} NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (workspace, key)
);

CREATE TABLE potok_ticket_forms (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    id        {text} NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);

CREATE TABLE potok_ticket_rules (
    id        {serial},
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    due       BIGINT NOT NULL, -- of a schedule
    fired     BIGINT NOT NULL DEFAULT 0,
    body      TEXT NOT NULL
);
CREATE INDEX potok_ticket_rules_workspace ON potok_ticket_rules (workspace, id);
CREATE INDEX potok_ticket_rules_due ON potok_ticket_rules (due) WHERE due > 0;

CREATE TABLE potok_drafts (
    id        {serial},
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    name      {text} NOT NULL,
    revision  BIGINT NOT NULL,
    published BIGINT NOT NULL DEFAULT 0,
    UNIQUE (workspace, name)
);

CREATE TABLE potok_draft_revisions (
    draft     BIGINT NOT NULL REFERENCES potok_drafts ON DELETE CASCADE,
    revision  BIGINT NOT NULL,
    author    TEXT NOT NULL,
    saved     BIGINT NOT NULL,
    published BOOLEAN NOT NULL DEFAULT FALSE,
    content   TEXT NOT NULL,
    PRIMARY KEY (draft, revision)
);

-- The long columns come last, so that SQLite can filter without reading them.
CREATE TABLE potok_tickets (
    key          {serial},
    id           {text} NOT NULL UNIQUE,
    workspace    {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    type         {text} NOT NULL,
    state        {text} NOT NULL,
    status       {text} NOT NULL,
    status_rank  BIGINT NOT NULL,
    priority     BIGINT NOT NULL,
    requester    {text} NOT NULL,
    assignee     {text} NOT NULL,
    due          BIGINT NOT NULL, -- the largest time if there is none, so that it sorts last
    created      BIGINT NOT NULL,
    updated      BIGINT NOT NULL,
    closed       BIGINT NOT NULL, -- likewise, while it is open
    alarmed      BOOLEAN NOT NULL, -- the rules have heard that it is overdue
    generation   BIGINT NOT NULL,  -- how many rules it took to open it
    rule_runs    BIGINT NOT NULL,  -- since a person or a schedule last acted
    process_key  TEXT NOT NULL,
    instance     {text} NOT NULL,
    followed     BOOLEAN NOT NULL, -- its instance is polled
    sightings    BIGINT NOT NULL,  -- counts what was learnt from the engine, to refuse a stale reading
    mark         TEXT NOT NULL,    -- a digest of the instance at the last reading
    status_visit TEXT NOT NULL,    -- the visit that set the status
    incident     TEXT NOT NULL,
    title        TEXT NOT NULL,
    seen         TEXT NOT NULL,    -- JSON: a digest of each variable at the last reading
    fields       TEXT NOT NULL,
    description  TEXT NOT NULL,
    UNIQUE (workspace, number)
);
CREATE INDEX potok_tickets_all ON potok_tickets (workspace, key);
CREATE INDEX potok_tickets_state ON potok_tickets (workspace, state, key);
CREATE INDEX potok_tickets_state_due ON potok_tickets (workspace, state, due, key);
CREATE INDEX potok_tickets_state_priority ON potok_tickets (workspace, state, priority, key);
CREATE INDEX potok_tickets_status ON potok_tickets (workspace, status, key);
CREATE INDEX potok_tickets_type ON potok_tickets (workspace, type, key);
CREATE INDEX potok_tickets_priority ON potok_tickets (workspace, priority, key);
CREATE INDEX potok_tickets_requester ON potok_tickets (workspace, requester, key);
CREATE INDEX potok_tickets_assignee ON potok_tickets (workspace, assignee, key);
CREATE INDEX potok_tickets_due ON potok_tickets (workspace, due, key);
CREATE INDEX potok_tickets_updated ON potok_tickets (workspace, updated, key);
CREATE INDEX potok_tickets_created ON potok_tickets (workspace, created, key);
CREATE INDEX potok_tickets_closed ON potok_tickets (workspace, closed, status, status_rank);
CREATE INDEX potok_tickets_alarm ON potok_tickets (due) WHERE state = 'open' AND NOT alarmed;
CREATE INDEX potok_tickets_followed ON potok_tickets (workspace, key) WHERE followed;
CREATE INDEX potok_tickets_instance ON potok_tickets (instance) WHERE followed;
CREATE INDEX potok_tickets_incident ON potok_tickets (workspace, key) WHERE incident <> '';

--sqlite: CREATE VIRTUAL TABLE potok_ticket_words USING fts5 (words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');
--sqlite: CREATE VIRTUAL TABLE potok_ticket_terms USING fts5vocab (potok_ticket_words, instance);
--postgres: CREATE TABLE potok_ticket_words (rowid BIGINT PRIMARY KEY, words tsvector NOT NULL);
--postgres: CREATE INDEX potok_ticket_words_words ON potok_ticket_words USING gin (words);

CREATE TABLE potok_ticket_events (
    id       {serial},
    ticket   BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    time     BIGINT NOT NULL,
    kind     {text} NOT NULL,
    actor    TEXT NOT NULL,
    rule     TEXT NOT NULL,
    internal BOOLEAN NOT NULL,
    changes  TEXT NOT NULL,
    text     TEXT NOT NULL
);
CREATE INDEX potok_ticket_events_ticket ON potok_ticket_events (ticket, id);

CREATE TABLE potok_ticket_attachments (
    id      {serial},
    ticket  BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    name    TEXT NOT NULL,
    type    TEXT NOT NULL,
    size    BIGINT NOT NULL,
    author  TEXT NOT NULL,
    created BIGINT NOT NULL,
    data    {blob} NOT NULL
);
CREATE INDEX potok_ticket_attachments_ticket ON potok_ticket_attachments (ticket, id);

-- The open user tasks of tickets, as last seen in their engines.
CREATE TABLE potok_ticket_tasks (
    id         {serial},
    ticket     BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    workspace  {text} NOT NULL,
    engine_id  {text} NOT NULL,
    definition TEXT NOT NULL,
    element    TEXT NOT NULL,
    name       TEXT NOT NULL,
    assignee   {text} NOT NULL,
    users      TEXT NOT NULL, -- JSON lists of candidates
    groups     TEXT NOT NULL,
    priority   BIGINT NOT NULL,
    due        BIGINT NOT NULL,
    created    BIGINT NOT NULL,
    done       BOOLEAN NOT NULL DEFAULT FALSE, -- completed here, though a lagging engine may still list it
    assigned   BIGINT NOT NULL DEFAULT 0,      -- when it was assigned here, until the engine shows that
    UNIQUE (ticket, engine_id)
);
CREATE INDEX potok_ticket_tasks_workspace ON potok_ticket_tasks (workspace, assignee);
