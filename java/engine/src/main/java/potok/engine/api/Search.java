package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.exception.NotValidException;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.variable.type.ValueType;
import org.camunda.bpm.engine.variable.value.TypedValue;
import org.joda.time.DateTime;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** One of Camunda's queries. The file queries.properties says how its methods become parameters. */
final class Search implements Facade.Fallback {
    private static final Properties TABLE = table();
    private static final Pattern VARIABLE = Pattern.compile("(task|process|caseInstance)?[vV]ariableValue(\\w+)");
    private static final Map<String, String> OPERATORS = Builder.pairs(
            """
            Equals=eq NotEquals=neq GreaterThan=gt GreaterThanOrEqual=gteq GreaterThanOrEquals=gteq LessThan=lt
            LessThanOrEqual=lteq LessThanOrEquals=lteq Like=like NotLike=notLike""");
    private static final Map<String, String> COMMON = Builder.pairs(
            """
            matchVariableNamesIgnoreCase=variableNamesIgnoreCase matchVariableValuesIgnoreCase=variableValuesIgnoreCase""");
    private static final Set<String> SORTABLE =
            Set.of("string", "boolean", "short", "integer", "long", "double", "date");
    /** Stored dates are compared as text of this form. */
    private static final DateTimeFormatter STORED_DATE =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);

    private final Api api;
    private final Class<?> type;
    private final ObjectNode criteria;
    /** Where filters go: the criteria, or the alternatives that or() has opened. */
    private ObjectNode open;

    private ObjectNode sorting;
    private boolean deserialize = true;
    private Boolean includeInputs;
    private Boolean includeOutputs;

    Search(Api api, Class<?> type) {
        this(api, type, Json.object());
    }

    Search(Api api, Class<?> type, ObjectNode criteria) {
        this.api = api;
        this.type = type;
        this.criteria = criteria;
        open = criteria;
    }

    private static Properties table() {
        try (InputStream in = Search.class.getResourceAsStream("queries.properties")) {
            Properties table = new Properties();
            table.load(in);
            return table;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Serves a method that creates a query, if the table has that query. */
    static Object create(Api api, Method method) {
        if (!TABLE.containsKey(method.getReturnType().getSimpleName() + ".path")) {
            throw new NotServedException(method);
        }
        return api.query(method.getReturnType());
    }

    private String entry(String name) {
        return TABLE.getProperty(type.getSimpleName() + "." + name, "");
    }

    /** Returns the criteria as they were given, with their expressions. */
    ObjectNode given() {
        if (sorting != null || open != criteria) {
            throw new NotValidException("Invalid query: "
                    + (sorting != null ? "call asc() or desc() after using orderByXX()" : "call endOr() after or()"));
        }
        return criteria.deepCopy();
    }

    ObjectNode criteria() {
        return evaluated(given());
    }

    /** Puts the value of each expression in its place. */
    private ObjectNode evaluated(ObjectNode given) {
        ObjectNode plain = Json.object();
        given.properties().forEach(entry -> {
            String name = entry.getKey();
            if (name.endsWith("Expression")) {
                Object value = api.expressions().evaluate(entry.getValue().asText(), null);
                // Nothing equals null, whereas a filter that is null would match all.
                value = value instanceof DateTime time
                        ? time.toDate()
                        : value == null || List.of().equals(value) ? "" : value;
                plain.set(name.replaceFirst("Expression$", ""), Json.of(value));
            } else {
                plain.set(
                        name,
                        "orQueries".equals(name)
                                ? Json.of(Json.list(entry.getValue(), group -> evaluated((ObjectNode) group)))
                                : entry.getValue());
            }
        });
        return plain;
    }

    private JsonNode send(String suffix, Integer first, Integer size) {
        return api.at("GET " + entry("path") + suffix)
                .with("firstResult", first, "maxResults", size, "deserializeValues", false)
                .with("includeInputs", includeInputs, "includeOutputs", includeOutputs)
                .body(criteria())
                .send();
    }

    public long count() {
        return send("/count", null, null).get("count").asLong();
    }

    public List<?> list() {
        return listPage(0, Integer.MAX_VALUE);
    }

    public List<?> unlimitedList() {
        return list();
    }

    public List<?> listPage(int first, int size) {
        Type query = Arrays.stream(type.getGenericInterfaces())
                .filter(ParameterizedType.class::isInstance)
                .findFirst()
                .orElseThrow();
        Class<?> result = (Class<?>) ((ParameterizedType) query).getActualTypeArguments()[1];
        return Json.list(
                send("", first, size),
                json -> api.record(result, ((ObjectNode) json).put(Records.DESERIALIZE, deserialize)));
    }

    public Object singleResult() {
        List<?> found = listPage(0, 2);
        if (found.size() > 1) {
            throw new ProcessEngineException("Query return " + count() + " results instead of max 1");
        }
        return found.isEmpty() ? null : found.get(0);
    }

    public void asc() {
        direct("asc");
    }

    public void desc() {
        direct("desc");
    }

    private void direct(String order) {
        if (sorting == null) {
            throw new NotValidException(
                    "You should call any of the orderBy methods first before specifying a direction");
        }
        criteria.withArray("sorting").add(sorting.put("sortOrder", order));
        sorting = null;
    }

    public void or() {
        if (open != criteria) {
            throw new ProcessEngineException("Invalid query usage: cannot set or() within 'or' query");
        }
        open = criteria.withArray("orQueries").addObject();
    }

    public void endOr() {
        if (open == criteria) {
            throw new ProcessEngineException("Invalid query usage: cannot set endOr() before or()");
        }
        open = criteria;
    }

    public void disableCustomObjectDeserialization() {
        deserialize = false;
    }

    public void includeInputs() {
        includeInputs = true;
    }

    public void includeOutputs() {
        includeOutputs = true;
    }

    /** A file's content is fetched only when it is asked for. */
    public void disableBinaryFetching() {}

    /** A task's reply always has its form key. */
    public void initializeFormKeys() {}

    @Override
    public Object call(Method method, Object[] arguments) {
        String name = method.getName();
        Matcher variable = VARIABLE.matcher(name);
        if (name.matches("order(Partially)?By.*")) {
            orderBy(name.replaceFirst("order(Partially)?By", ""), arguments);
        } else if (variable.matches()) {
            refuseUnordered(variable.group(2), arguments[1]);
            String list = variable.group(1) == null ? parameter("variables") : variable.group(1) + "Variables";
            open.withArray(list)
                    .add(Json.object(
                                    "name",
                                    Api.required("name", arguments[0]),
                                    "operator",
                                    OPERATORS.get(variable.group(2)))
                            .set("value", comparable(arguments[1])));
        } else if (arguments.length == 2 && "processInstanceBusinessKey".equals(name)) {
            filter(name, arguments[0]);
            filter("processDefinitionKey", arguments[1]);
        } else if (arguments.length > 1) {
            throw new NotServedException(method);
        } else {
            filter(name, arguments.length == 0 ? Boolean.TRUE : arguments[0]);
        }
        return this;
    }

    private void orderBy(String property, Object[] arguments) {
        if (open != criteria) {
            throw new ProcessEngineException(
                    "Invalid query usage: cannot set orderBy" + property + "() within 'or' query");
        }
        String word = Builder.pairs(entry("orders")).get(property);
        sorting = Json.object("sortBy", word != null ? word : withoutPrefix(Builder.lowerFirst(property)));
        if (arguments.length == 2) {
            ValueType kind = (ValueType) Api.required("valueType", arguments[1]);
            if (!SORTABLE.contains(kind.getName())) {
                throw new ProcessEngineException("Cannot order by variables of type " + kind.getName());
            }
            sorting.set(
                    "parameters",
                    Json.object("variable", Api.required("variableName", arguments[0]), "type", kind.getName()));
        }
    }

    private static void refuseUnordered(String comparison, Object value) {
        if ((value == null || value instanceof Boolean) && comparison.matches("(Greater|Less).*|.*Like")) {
            String words = comparison.replaceAll("(?<=.)[A-Z]", " $0").replace("Equals", "Equal");
            throw new NotValidException(
                    "Booleans and null cannot be used in '" + words.toLowerCase(Locale.ROOT) + "' condition");
        }
    }

    private static JsonNode comparable(Object given) {
        Object value = given instanceof TypedValue typed ? typed.getValue() : given;
        if (value instanceof Date date) {
            return Json.of(STORED_DATE.format(Instant.ofEpochMilli(date.getTime())));
        } else if (value instanceof byte[]) {
            throw new ProcessEngineException("Variables of type ByteArray cannot be used to query");
        } else if (value != null && !(value instanceof String || value instanceof Number || value instanceof Boolean)) {
            throw new ProcessEngineException("Object values cannot be used to query");
        }
        return Json.of(value);
    }

    private void filter(String method, Object argument) {
        String[] parameter = parameter(method).split(":");
        Object value = argument instanceof org.camunda.bpm.engine.authorization.Resource resource
                ? resource.resourceType()
                : argument;
        JsonNode json = Json.of(value == null && lists("empties", method) ? "" : value);
        refuseConflicts(method, parameter[0]);
        if (lists("replace", method)) {
            open.remove(List.of(entry("replace").split(" ")));
        }
        if (json.isNull() || json.isArray() && Json.list(json, JsonNode::isNull).contains(true)) {
            boolean refused = entry("refuses").isEmpty() ? !lists("ignores", method) : lists("refuses", method);
            if (refused) {
                throw new NullValueException(method + (json.isNull() ? " is null" : " contains null value"));
            }
        }
        if (json.isArray() && json.isEmpty() && (method.endsWith("Ids") || "taskCandidateGroupIn".equals(method))) {
            throw new ProcessEngineException(method + " is empty");
        } else if (parameter.length > 1) {
            open.withArray(parameter[0]).add(Json.object("operator", parameter[1], "value", json));
        } else {
            open.set(
                    parameter[0],
                    json.isTextual() && parameter[0].matches(".*(In|Ids)") ? Json.of(List.of(value)) : json);
        }
    }

    private void refuseConflicts(String method, String parameter) {
        if (open != criteria && lists("notInOr", method)) {
            throw new ProcessEngineException("Invalid query usage: cannot set " + method + "() within 'or' query");
        }
        criteria.fieldNames().forEachRemaining(other -> {
            boolean conflicts =
                    lists("conflicts", other + "+" + parameter) || lists("conflicts", parameter + "+" + other);
            if (conflicts && open == criteria) {
                throw new ProcessEngineException(
                        "Invalid query usage: cannot set both " + other + " and " + parameter + " filters.");
            }
        });
    }

    private boolean lists(String entry, String method) {
        return List.of(entry(entry).split("\\s+")).contains(method);
    }

    private String parameter(String method) {
        String listed = Builder.pairs(entry("filters")).getOrDefault(method, COMMON.get(method));
        return listed != null ? listed : withoutPrefix(method);
    }

    private String withoutPrefix(String name) {
        String prefix = entry("prefix");
        return name.matches(prefix + "[A-Z].*") ? Builder.lowerFirst(name.substring(prefix.length())) : name;
    }
}
