package potok.engine.api;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.StringTokenizer;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/**
 * One of Camunda's builders, which gathers the body of a request. Its fields are given as "method=field", or as one
 * word if both are the same. Such a method sets its field to its argument, or to true if it has none. Variables add up.
 */
class Builder implements Facade.Fallback {
    final Api api;
    final ObjectNode body = Json.object();
    private final Map<String, String> fields;

    Builder(Api api, String fields) {
        this.api = api;
        this.fields = pairs(fields);
    }

    static Map<String, String> pairs(String text) {
        Map<String, String> pairs = new HashMap<>();
        for (StringTokenizer words = new StringTokenizer(text); words.hasMoreTokens(); ) {
            String word = words.nextToken();
            int sign = word.indexOf('=');
            pairs.put(sign < 0 ? word : word.substring(0, sign), word.substring(sign + 1));
        }
        return pairs;
    }

    static String lowerFirst(String word) {
        return word.isEmpty() ? word : Character.toLowerCase(word.charAt(0)) + word.substring(1);
    }

    /** Returns the object that a field belongs in. */
    ObjectNode holder(String field) {
        return body;
    }

    @Override
    public Object call(Method method, Object[] arguments) {
        String field = fields.get(method.getName());
        if (field == null) {
            throw new NotServedException(method);
        }
        if (arguments.length == 2) {
            holder(field)
                    .withObject("/" + field)
                    .set(
                            (String) Api.required("variableName", arguments[0]),
                            api.values().write(arguments[1]));
        } else if (arguments.length == 1 && method.getParameterTypes()[0] == Map.class) {
            if (arguments[0] != null) {
                holder(field).withObject("/" + field).setAll((ObjectNode) api.json(arguments[0]));
            }
        } else {
            holder(field).set(field, api.json(arguments.length == 0 ? Boolean.TRUE : arguments[0]));
        }
        return this;
    }
}
