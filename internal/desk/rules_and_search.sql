ALTER TABLE potok_ticket_rules ADD COLUMN place BIGINT NOT NULL DEFAULT 0; -- in the order of running
ALTER TABLE potok_ticket_rules ADD COLUMN revision BIGINT NOT NULL DEFAULT 1;
-- While a schedule runs for each ticket: those with lesser keys are still to come.
ALTER TABLE potok_ticket_rules ADD COLUMN run_below BIGINT NOT NULL DEFAULT 0;
UPDATE potok_ticket_rules SET place = id;
CREATE INDEX potok_ticket_rules_running ON potok_ticket_rules (id) WHERE run_below > 0;

-- A digest of the fields that its requester could see when it was indexed, or 0 if that was not considered.
ALTER TABLE potok_tickets ADD COLUMN indexed BIGINT NOT NULL DEFAULT 0;
-- It has a row while the tickets with lesser keys wait to be indexed anew.
CREATE TABLE potok_ticket_reindex (below BIGINT NOT NULL);
INSERT INTO potok_ticket_reindex SELECT key + 1 FROM potok_tickets ORDER BY key DESC LIMIT 1;
