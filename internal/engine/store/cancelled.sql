-- Jobs that were cancelled while a worker held them. A row goes when that worker reports, or when it expires.
CREATE TABLE potok_cancelled_jobs (
    key      {key},
    root     BIGINT NOT NULL,
    instance BIGINT NOT NULL,
    tenant   {text} NOT NULL,
    element  {text} NOT NULL,
    type     {text} NOT NULL,
    worker   {text} NOT NULL,
    lease    BIGINT NOT NULL,
    running  BIGINT NOT NULL, -- until then the worker counts as still at it
    expires  BIGINT NOT NULL
);
CREATE INDEX potok_cancelled_jobs_root ON potok_cancelled_jobs (root);
CREATE INDEX potok_cancelled_jobs_expires ON potok_cancelled_jobs (expires);
