-- Times are milliseconds since 1970. The largest, 9007199254740991, is one that never comes.

-- What reports know of each ticket. It holds nothing that a requester wrote or is called,
-- and has no foreign key, so that it outlasts an erased ticket.
CREATE TABLE potok_ticket_figures (
    ticket          {key},
    workspace       {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    created         BIGINT NOT NULL,
    closed          BIGINT NOT NULL,
    outcome         BIGINT NOT NULL, -- 0 while it is open, then resolved, refused or cancelled
    type            {text} NOT NULL,
    team            {text} NOT NULL,
    agent           {text} NOT NULL,
    priority        BIGINT NOT NULL,
    responded       BIGINT NOT NULL, -- the first reply, or 0
    response_time   BIGINT NOT NULL, -- working time without waits, as is the next
    resolution_time BIGINT NOT NULL,
    rating          BIGINT NOT NULL DEFAULT 0,
    events          TEXT NOT NULL,   -- such as "reopened=TIME resolutionMissed=TIME"; a time may be yet to come
    process         {text} NOT NULL,
    steps           TEXT NOT NULL    -- JSON: working time by element; or ''
);
CREATE INDEX potok_ticket_figures_period ON potok_ticket_figures (workspace, closed, created);

-- No workspace had a calendar so far, so working time was all the time.
INSERT INTO potok_ticket_figures (ticket, workspace, created, closed, outcome, type, team, agent, priority,
    responded, response_time, resolution_time, events, process, steps)
SELECT key, workspace, created, closed,
    CASE WHEN state = 'open' THEN 0 WHEN state = 'cancelled' THEN 3 WHEN status_rank = 1048578 THEN 2 ELSE 1 END,
    type, '', assignee, priority,
    coalesce((SELECT min(time) FROM potok_ticket_events WHERE ticket = t.key AND kind = 'comment' AND NOT internal
        AND actor NOT IN ('', t.requester) AND time <= t.closed), 0),
    0, CASE WHEN state = 'open' THEN 0 ELSE closed - created END,
    coalesce((SELECT string_agg('reopened=' || time, ' ') FROM potok_ticket_events
        WHERE ticket = t.key AND kind = 'reopened'), ''),
    process_key, ''
FROM potok_tickets t;
UPDATE potok_ticket_figures SET response_time = responded - created WHERE responded > 0;

CREATE TABLE potok_report_subscribers (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    user_name {text} NOT NULL,
    due       BIGINT NOT NULL, -- the end of the month to be mailed next
    PRIMARY KEY (workspace, user_name)
);
CREATE INDEX potok_report_subscribers_due ON potok_report_subscribers (due);
