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
CREATE INDEX potok_instances_done ON potok_instances (process, ended) WHERE ended > 0;
CREATE INDEX potok_instances_cut_short ON potok_instances (state) WHERE state <> 'active' AND state <> 'completed';

-- These two find the one among many. Short texts are where people keep their references.
CREATE INDEX potok_tasks_business_key ON potok_tasks (business_key) WHERE business_key <> '';
CREATE INDEX potok_variables_text ON potok_variables (text) WHERE length(text) <= 64;

-- Without statistics SQLite takes every index to be as selective as any other.
-- These are those of a large store: rows, then rows per value of the first columns.
--sqlite: ANALYZE potok_counters;
--sqlite: INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
--sqlite:     ('potok_instances', 'potok_instances_by_end', '1000000 2000'),
--sqlite:     ('potok_instances', 'potok_instances_by_start', '1000000 2'),
--sqlite:     ('potok_instances', 'potok_instances_done', '1000000 100000 2'),
--sqlite:     ('potok_instances', 'potok_instances_cut_short', '2000 1000'),
--sqlite:     ('potok_instances', 'potok_instances_definition', '1000000 50000 500 1'),
--sqlite:     ('potok_instances', 'potok_instances_called', '100000 2'),
--sqlite:     ('potok_instances', 'potok_instances_business_key', '1000000 2'),
--sqlite:     ('potok_instances', 'potok_instances_correlation_key', '2000 1'),
--sqlite:     ('potok_tasks', 'potok_tasks_by_end', '1000000 2000'),
--sqlite:     ('potok_tasks', 'potok_tasks_by_start', '1000000 2'),
--sqlite:     ('potok_tasks', 'potok_tasks_done', '1000000 10000 2'),
--sqlite:     ('potok_tasks', 'potok_tasks_open', '2000 100 1'),
--sqlite:     ('potok_tasks', 'potok_tasks_instance', '1000000 2'),
--sqlite:     ('potok_tasks', 'potok_tasks_business_key', '1000000 2'),
--sqlite:     ('potok_variables', 'potok_variables_text', '1000000 100');
