package potok.engine.api;

import java.lang.reflect.Method;
import org.camunda.bpm.engine.batch.Batch;

/** One of Camunda's services. It has a method for each query that queries.properties lists. */
class Service implements Facade.Fallback {
    final Api api;

    Service(Api api) {
        this.api = api;
    }

    @Override
    public Object call(Method method, Object[] arguments) {
        return Search.create(api, method);
    }

    final Batch batch(String route, Object... pairs) {
        return api.record(Batch.class, api.at(route).body(api.body(pairs)).send());
    }
}
