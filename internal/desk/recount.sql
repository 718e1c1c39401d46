-- A workspace has a row from a change of its terms until its tickets without clocks have been counted anew.
CREATE TABLE potok_recounts (
    workspace {text} PRIMARY KEY REFERENCES potok_workspaces ON DELETE CASCADE,
    terms     BIGINT NOT NULL, -- the revision that asked for it
    passed    BIGINT NOT NULL  -- the tickets up to this number are done
);
