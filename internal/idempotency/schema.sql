-- Requests that carried an Idempotency-Key. Times are milliseconds since 1970.
CREATE TABLE potok_requests (
    id      {text} PRIMARY KEY, -- a digest of the caller, the address and the key
    attempt {text} NOT NULL,    -- random; says who holds the row
    done    BOOLEAN NOT NULL,   -- it has taken effect
    lease   BIGINT NOT NULL,    -- until when the attempt counts as running
    expires BIGINT NOT NULL,
    reply   {blob}              -- encrypted under the key and the request's content
);
CREATE INDEX potok_requests_expires ON potok_requests (expires);
