package potok.engine.api;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import org.camunda.bpm.engine.EntityTypes;
import org.camunda.bpm.engine.filter.Filter;
import org.camunda.bpm.engine.filter.FilterQuery;
import org.camunda.bpm.engine.query.Query;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.engine.task.TaskQuery;
import potok.engine.wire.Json;

/** Serves {@link FilterService}. A filter's query runs here, so that its expressions see the current user. */
public final class Filters extends Service {
    public Filters(Api api) {
        super(api);
    }

    public Filter newTaskFilter(String name) {
        ObjectNode json = Json.object("resourceType", EntityTypes.TASK, "query", Json.object());
        return api.record(
                Filter.class,
                json.put("name", name).putNull("id").putNull("owner").putNull("properties"));
    }

    public FilterQuery createTaskFilterQuery() {
        return api.query(FilterQuery.class).filterResourceType(EntityTypes.TASK);
    }

    public Filter saveFilter(Filter filter) {
        ObjectNode json = Facade.target(Api.required("filter", filter), Record.class).json;
        if (filter.getId() == null) {
            json.set("id", api.at("POST /filter/create").body(json).send().get("id"));
        } else {
            api.at("PUT /filter/{filterId}", filter.getId()).body(json).send();
        }
        return filter;
    }

    public Filter getFilter(String id) {
        return api.record(Filter.class, api.at("GET /filter/{filterId}", id).find());
    }

    public void deleteFilter(String id) {
        api.at("DELETE /filter/{filterId}", id).send();
    }

    private TaskQuery query(String id, Query<?, ?> more) {
        Filter filter =
                api.record(Filter.class, api.at("GET /filter/{filterId}", id).send());
        return (more == null ? filter : filter.extend(more)).getQuery();
    }

    public List<Task> list(String id, Query<?, ?> more) {
        return query(id, more).list();
    }

    public List<Task> listPage(String id, Query<?, ?> more, int first, int size) {
        return query(id, more).listPage(first, size);
    }

    public Task singleResult(String id, Query<?, ?> more) {
        return query(id, more).singleResult();
    }

    public Long count(String id, Query<?, ?> more) {
        return query(id, more).count();
    }

    static final class Entry extends Record {
        Entry(Api api, ObjectNode json) {
            super(api, Filter.class, json);
        }

        public TaskQuery getQuery() {
            return Facade.of(
                    TaskQuery.class,
                    new Search(api, TaskQuery.class, json.withObject("/query").deepCopy()));
        }

        public void setQuery(Query<?, ?> query) {
            json.set(
                    "query",
                    Facade.target(Api.required("query", query), Search.class).given());
        }

        /**
         * Returns a copy in which the query's criteria replace the filter's, and its conditions and orders follow them.
         */
        public Filter extend(Query<?, ?> more) {
            ObjectNode copy = json.deepCopy();
            ObjectNode query = copy.withObject("/query");
            Facade.target(Api.required("extendingQuery", more), Search.class)
                    .given()
                    .properties()
                    .forEach(criterion -> {
                        if (criterion.getValue().path(0).isObject()) {
                            query.withArray(criterion.getKey()).addAll((ArrayNode) criterion.getValue());
                        } else {
                            query.set(criterion.getKey(), criterion.getValue());
                        }
                    });
            return api.record(Filter.class, copy);
        }
    }
}
