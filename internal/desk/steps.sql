-- The ticket steps that have been done, so that a repeat does nothing.
CREATE TABLE potok_done_steps (
    step   {text} PRIMARY KEY,
    ticket BIGINT NOT NULL REFERENCES potok_tickets ON DELETE CASCADE,
    opened {text} NOT NULL -- the id of the ticket that it opened, if any
);
CREATE INDEX potok_done_steps_ticket ON potok_done_steps (ticket);

-- The built-in steps of the processes that were published to a remote engine.
CREATE TABLE potok_remote_steps (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    type      {text} NOT NULL,
    process   {text} NOT NULL,
    PRIMARY KEY (workspace, type, process)
);

-- The tickets whose process undoes its work when they are cancelled.
CREATE TABLE potok_cancel_handlers (
    ticket BIGINT PRIMARY KEY REFERENCES potok_tickets ON DELETE CASCADE,
    run    BIGINT NOT NULL,
    asked  BIGINT NOT NULL -- when the process was told to, or 0
);
