ALTER TABLE potok_tickets ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE potok_ticket_tasks ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE potok_tickets SET mark = '' WHERE followed;

-- The processes, decisions and forms that each workspace has published to a remote engine.
CREATE TABLE potok_published_keys (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    kind      {text} NOT NULL,
    key       {text} NOT NULL,
    PRIMARY KEY (workspace, kind, key)
);
