CREATE TABLE potok_ticket_retention (
    workspace {text} PRIMARY KEY REFERENCES potok_workspaces ON DELETE CASCADE,
    days      BIGINT NOT NULL
);

-- Open tickets in which an erased person took part. Their instances are erased when they close,
-- together with the field, if any, which that person had filled in.
CREATE TABLE potok_pending_erasures (
    ticket BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    field  {text} NOT NULL,
    PRIMARY KEY (ticket, field)
);

-- A row asks for the search index to be rewritten by that time, without the words that were removed from it.
CREATE TABLE potok_index_purges (id {serial}, due BIGINT NOT NULL);
