-- Times are milliseconds since 1970. The largest, 9007199254740991, is one that never comes.

ALTER TABLE potok_workspaces ADD COLUMN zone TEXT NOT NULL DEFAULT ''; -- '' is the server's
-- It grows with each change of the agreement or of a calendar.
ALTER TABLE potok_workspaces ADD COLUMN terms BIGINT NOT NULL DEFAULT 0;

CREATE TABLE potok_calendars (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    name      {text} NOT NULL,
    revision  BIGINT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (workspace, name)
);

CREATE TABLE potok_sla_agreements (
    workspace {text} PRIMARY KEY REFERENCES potok_workspaces ON DELETE CASCADE,
    body      TEXT NOT NULL
);

-- An older or imported ticket has no row while it stays closed, and an empty body until it is first measured.
CREATE TABLE potok_ticket_clocks (
    ticket    {key} REFERENCES potok_tickets ON DELETE CASCADE,
    workspace {text} NOT NULL,
    running   BOOLEAN NOT NULL, -- the ticket is open
    terms     BIGINT NOT NULL,  -- by which it was measured
    alarm     BIGINT NOT NULL,  -- the time of the next warning or breach, or 0
    body      TEXT NOT NULL
);
CREATE INDEX potok_ticket_clocks_terms ON potok_ticket_clocks (workspace, terms) WHERE running;
CREATE INDEX potok_ticket_clocks_alarm ON potok_ticket_clocks (alarm) WHERE alarm > 0;
INSERT INTO potok_ticket_clocks SELECT key, workspace, TRUE, 0, 0, '' FROM potok_tickets WHERE state = 'open';

-- The most pressing clock, as JSON, and its due time. The deadline orders tickets by the time that they have left.
ALTER TABLE potok_tickets ADD COLUMN sla TEXT NOT NULL DEFAULT 'null';
ALTER TABLE potok_tickets ADD COLUMN sla_due BIGINT NOT NULL DEFAULT 9007199254740991;
ALTER TABLE potok_tickets ADD COLUMN deadline BIGINT GENERATED ALWAYS AS
    (CASE WHEN state <> 'open' THEN 9007199254740991 WHEN sla_due < due THEN sla_due ELSE due END)
--sqlite: VIRTUAL;
--postgres: STORED;
CREATE INDEX potok_tickets_deadline ON potok_tickets (workspace, deadline, key);
