ALTER TABLE potok_tickets ADD COLUMN run BIGINT NOT NULL DEFAULT 0; -- how often its process was started anew
ALTER TABLE potok_tickets ADD COLUMN merged_into BIGINT NOT NULL DEFAULT 0; -- the key of the ticket that it duplicates
-- These are JSON. The groups are its type's, and outlive that type.
ALTER TABLE potok_tickets ADD COLUMN staff_groups TEXT NOT NULL DEFAULT '[]';
ALTER TABLE potok_tickets ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
ALTER TABLE potok_tickets ADD COLUMN copied TEXT NOT NULL DEFAULT '[]';
ALTER TABLE potok_tickets ADD COLUMN profile TEXT NOT NULL DEFAULT '{}'; -- the requester's, as the process has it
CREATE INDEX potok_tickets_restricted ON potok_tickets (workspace, key) WHERE staff_groups <> '[]';

-- Finds tickets by a tag, or by a person who is in copy, was the requester, or has approved.
CREATE TABLE potok_ticket_labels (
    kind   {text} NOT NULL,
    name   {text} NOT NULL,
    ticket BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    PRIMARY KEY (kind, name, ticket)
) {clustered};
CREATE INDEX potok_ticket_labels_ticket ON potok_ticket_labels (ticket, kind);

ALTER TABLE potok_ticket_attachments ADD COLUMN internal BOOLEAN NOT NULL DEFAULT FALSE;

-- What of a file follows the piece in its own row. A position counts bytes.
CREATE TABLE potok_attachment_pieces (
    attachment BIGINT NOT NULL REFERENCES potok_ticket_attachments ON DELETE CASCADE,
    position   BIGINT NOT NULL,
    data       {blob} NOT NULL,
    PRIMARY KEY (attachment, position)
);

ALTER TABLE potok_ticket_tasks ADD COLUMN approval TEXT NOT NULL DEFAULT 'null'; -- JSON
ALTER TABLE potok_ticket_tasks ADD COLUMN approvers TEXT NOT NULL DEFAULT '[]';  -- JSON: who may decide now
ALTER TABLE potok_ticket_tasks ADD COLUMN review BIGINT NOT NULL DEFAULT 0; -- of an approval; 0 for any other task
CREATE INDEX potok_ticket_tasks_review ON potok_ticket_tasks (review) WHERE review > 0;

-- Links that answer a task or, with no task, rate a ticket. Only the digest of a token is kept.
CREATE TABLE potok_answer_links (
    digest    {text} PRIMARY KEY,
    ticket    BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    task      BIGINT REFERENCES potok_ticket_tasks ON DELETE CASCADE,
    user_name {text} NOT NULL,
    expires   BIGINT NOT NULL
);
CREATE INDEX potok_answer_links_ticket ON potok_answer_links (ticket);
CREATE INDEX potok_answer_links_task ON potok_answer_links (task);
CREATE INDEX potok_answer_links_expires ON potok_answer_links (expires);

CREATE TABLE potok_ticket_ratings (
    ticket   BIGINT PRIMARY KEY REFERENCES potok_tickets ON DELETE CASCADE,
    score    BIGINT NOT NULL,
    rater    {text} NOT NULL,
    assignee {text} NOT NULL, -- who had the ticket then
    rated    BIGINT NOT NULL,
    comment  TEXT NOT NULL
);

CREATE TABLE potok_ticket_links (
    ticket BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    other  BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    kind   {text} NOT NULL,
    PRIMARY KEY (ticket, other)
);
CREATE INDEX potok_ticket_links_other ON potok_ticket_links (other);

-- The numbers that tickets had in the workspaces which they have left.
CREATE TABLE potok_former_numbers (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    number    BIGINT NOT NULL,
    ticket    BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    PRIMARY KEY (workspace, number)
);
CREATE INDEX potok_former_numbers_ticket ON potok_former_numbers (ticket);

CREATE TABLE potok_saved_items (
    id        {serial},
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    kind      {text} NOT NULL,
    owner     {text} NOT NULL, -- '' if all staff share it
    name      {text} NOT NULL,
    text      TEXT NOT NULL,
    UNIQUE (workspace, kind, owner, name)
);
