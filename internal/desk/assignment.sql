-- The task was offered to its candidates, and not given to one person by its model.
ALTER TABLE potok_ticket_tasks ADD COLUMN offered BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE potok_ticket_tasks SET offered = FALSE WHERE assignee <> '' AND users = '[]' AND groups = '[]';
-- It got its assignee from its ticket, and the engine has yet to be told.
ALTER TABLE potok_ticket_tasks ADD COLUMN unsent BOOLEAN NOT NULL DEFAULT FALSE;

-- The assignee got the ticket by holding a task, and was not chosen for the ticket itself.
ALTER TABLE potok_tickets ADD COLUMN assigned_by_task BOOLEAN NOT NULL DEFAULT FALSE;
-- When the requester wrote on the closed ticket, until someone attends to that.
ALTER TABLE potok_tickets ADD COLUMN replied BIGINT NOT NULL DEFAULT 0;
CREATE INDEX potok_tickets_replied ON potok_tickets (workspace, key) WHERE replied > 0;

ALTER TABLE potok_ticket_events ADD COLUMN answers TEXT NOT NULL DEFAULT 'null'; -- JSON
