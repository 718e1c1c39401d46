package potok.engine.api;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.camunda.bpm.engine.runtime.ProcessInstanceModificationBuilder;
import org.camunda.bpm.engine.runtime.ProcessInstanceModificationInstantiationBuilder;
import potok.engine.NotServedException;

/**
 * Puts one of Camunda's interfaces before a plain object, which serves as much of it as it has public methods for.
 *
 * <p>A method of the interface goes to the object's method of that name whose parameters include its own, in order; the
 * others are null, false or 0. So one method serves a family of overloads. If the object's method is void and the
 * interface's is not, the facade returns itself, as builders do. What is left goes to the object's {@link Fallback}, or
 * throws an exception that names it.
 */
public final class Facade implements InvocationHandler {
    private static final Map<List<Object>, Optional<Route>> ROUTES = new ConcurrentHashMap<>();

    /** Serves methods by their names. */
    interface Fallback {
        /** Returns the result, or itself for the facade. */
        Object call(Method method, Object[] arguments);
    }

    /** A method of the object, and the place among its parameters of each argument. */
    private record Route(Method method, int[] places) {}

    private final Object target;

    private Facade(Object target) {
        this.target = target;
    }

    /** Returns a facade that also has the further interfaces, and those of the builders that the type leads to. */
    public static <T> T of(Class<T> type, Object target, Class<?>... more) {
        Set<Class<?>> types = new LinkedHashSet<>(List.of(more));
        types.add(type);
        if (type.getSimpleName().endsWith("Builder")) {
            addBuilders(type, types);
        }
        return type.cast(
                Proxy.newProxyInstance(type.getClassLoader(), types.toArray(Class<?>[]::new), new Facade(target)));
    }

    public static <T> T unserved(Class<T> type) {
        return of(type, new Object());
    }

    private static void addBuilders(Class<?> builder, Set<Class<?>> found) {
        for (Method method : builder.getMethods()) {
            Class<?> next = method.getReturnType();
            if (next.getSimpleName().endsWith("Builder") && found.add(next)) {
                addBuilders(next, found);
            }
        }
        if (builder == ProcessInstanceModificationBuilder.class) {
            found.add(ProcessInstanceModificationInstantiationBuilder.class);
        }
    }

    /** Returns the object behind a facade. */
    static <T> T target(Object facade, Class<T> type) {
        if (!Proxy.isProxyClass(facade.getClass()) || !(Proxy.getInvocationHandler(facade) instanceof Facade handler)) {
            throw new NotServedException("a " + facade.getClass().getName() + " that it has not made itself");
        }
        return type.cast(handler.target);
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
        Object[] arguments = given == null ? new Object[0] : given;
        if (method.getDeclaringClass() == Object.class && "equals".equals(method.getName())) {
            return arguments[0] != null
                    && arguments[0].getClass() == proxy.getClass()
                    && target.equals(target(arguments[0], Object.class));
        }
        Route route = ROUTES.computeIfAbsent(List.of(target.getClass(), method), key -> route(method))
                .orElse(null);
        if (route == null) {
            if (!(target instanceof Fallback fallback)) {
                throw new NotServedException(method);
            }
            Object result = fallback.call(method, arguments);
            return result == target ? proxy : result;
        }
        try {
            Object result = route.method().invoke(target, spread(route, arguments));
            return route.method().getReturnType() == void.class ? proxy : result;
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    private Optional<Route> route(Method wanted) {
        return Arrays.stream(target.getClass().getMethods())
                .filter(method -> method.getName().equals(wanted.getName()))
                .sorted(Comparator.comparingInt(Method::getParameterCount))
                .map(method -> match(method, wanted.getParameterTypes()))
                .filter(Objects::nonNull)
                .findFirst();
    }

    private static Route match(Method method, Class<?>[] given) {
        int[] places = new int[given.length];
        int matched = 0;
        for (int i = 0; i < method.getParameterCount() && matched < given.length; i++) {
            if (method.getParameterTypes()[i] == given[matched]) {
                places[matched++] = i;
            }
        }
        method.trySetAccessible();
        return matched == given.length ? new Route(method, places) : null;
    }

    private static Object[] spread(Route route, Object[] arguments) {
        Class<?>[] types = route.method().getParameterTypes();
        Object[] all = new Object[types.length];
        for (int i = 0; i < all.length; i++) {
            all[i] = types[i].isPrimitive() ? Array.get(Array.newInstance(types[i], 1), 0) : null;
        }
        for (int i = 0; i < arguments.length; i++) {
            all[route.places()[i]] = arguments[i];
        }
        return all;
    }
}
