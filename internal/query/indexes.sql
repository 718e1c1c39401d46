-- Each of these grows at its end or at a few places, which keeps writes cheap.
-- SQLite adds the key to every index by itself.
CREATE INDEX potok_instances_by_end ON potok_instances (ended
--postgres: , key
);
CREATE INDEX potok_instances_by_start ON potok_instances (started
--postgres: , key
);
CREATE INDEX potok_tasks_by_end ON potok_tasks (ended
--postgres: , key
);
CREATE INDEX potok_tasks_by_start ON potok_tasks (created
--postgres: , key
);
CREATE INDEX potok_tasks_done ON potok_tasks (assignee, ended) WHERE ended > 0;
