-- The failedJobRetryTimeCycle that the application gives the elements without one, or ''.
ALTER TABLE potok_deployments ADD COLUMN retry_cycle {text} NOT NULL DEFAULT '';
