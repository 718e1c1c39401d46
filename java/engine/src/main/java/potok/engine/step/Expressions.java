package potok.engine.step;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collections;
import java.util.Date;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.delegate.DelegateTask;
import org.camunda.bpm.engine.delegate.Expression;
import org.camunda.bpm.engine.delegate.VariableScope;
import org.camunda.bpm.engine.impl.identity.Authentication;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.test.mock.Mocks;
import org.camunda.bpm.impl.juel.ExpressionFactoryImpl;
import org.camunda.bpm.impl.juel.SimpleContext;
import org.camunda.bpm.impl.juel.jakarta.el.ArrayELResolver;
import org.camunda.bpm.impl.juel.jakarta.el.BeanELResolver;
import org.camunda.bpm.impl.juel.jakarta.el.CompositeELResolver;
import org.camunda.bpm.impl.juel.jakarta.el.ELContext;
import org.camunda.bpm.impl.juel.jakarta.el.ELException;
import org.camunda.bpm.impl.juel.jakarta.el.ELResolver;
import org.camunda.bpm.impl.juel.jakarta.el.ExpressionFactory;
import org.camunda.bpm.impl.juel.jakarta.el.FunctionMapper;
import org.camunda.bpm.impl.juel.jakarta.el.ListELResolver;
import org.camunda.bpm.impl.juel.jakarta.el.MapELResolver;
import org.camunda.bpm.impl.juel.jakarta.el.MethodNotFoundException;
import org.camunda.bpm.impl.juel.jakarta.el.PropertyNotFoundException;
import org.joda.time.DateTime;
import potok.engine.api.Api;
import potok.engine.value.SpinSupport;
import potok.engine.value.Values;

/** Evaluates JUEL over a scope's variables and the application's beans, with the JUEL library that Camunda uses. */
public final class Expressions {
    private static final ThreadLocal<Api> EVALUATING = new ThreadLocal<>();
    private static final Object ABSENT = new Object();

    private final Api api;
    private final ExpressionFactory factory = new ExpressionFactoryImpl();
    private final CompositeELResolver resolver = new CompositeELResolver();
    private final FunctionMapper functions = new FunctionMapper() {
        @Override
        public Method resolveFunction(String prefix, String name) {
            return Arrays.stream(Functions.class.getDeclaredMethods())
                    .filter(method -> method.getName().equals(name))
                    .findFirst()
                    .orElseGet(() -> Values.HAS_SPIN ? SpinSupport.function(name) : null);
        }
    };

    /** The functions that every expression can call. */
    public static final class Functions {
        private Functions() {}

        public static Date now() {
            return ClockUtil.getCurrentTime();
        }

        public static DateTime dateTime() {
            return new DateTime(now());
        }

        public static String currentUser() {
            Authentication user = EVALUATING.get().client().authentication().get();
            return user == null ? null : user.getUserId();
        }

        public static List<String> currentUserGroups() {
            Authentication user = EVALUATING.get().client().authentication().get();
            return user == null ? null : user.getGroupIds();
        }
    }

    public Expressions(Api api) {
        this.api = api;
        List.of(new Names(), new ArrayELResolver(), new ListELResolver(), new MapELResolver(), new BeanELResolver())
                .forEach(resolver::add);
    }

    /** Evaluates an expression. The scope may be null. */
    public Object evaluate(String source, VariableScope scope) {
        return evaluate(source, scope, Map.of());
    }

    /** Evaluates an expression with further names, which hide variables and beans. */
    Object evaluate(String source, VariableScope scope, Map<String, Object> names) {
        Api outer = EVALUATING.get();
        EVALUATING.set(api);
        try {
            ELContext context = context(scope);
            context.putContext(Map.class, names);
            return factory.createValueExpression(context, source, Object.class).getValue(context);
        } catch (PropertyNotFoundException e) {
            throw new ProcessEngineException(
                    "Unknown property used in expression: " + source + ". Cause: " + e.getMessage(), e);
        } catch (MethodNotFoundException e) {
            throw new ProcessEngineException(
                    "Unknown method used in expression: " + source + ". Cause: " + e.getMessage(), e);
        } catch (RuntimeException e) {
            throw e instanceof ELException && e.getCause() != null
                    ? new ProcessEngineException(e.getCause())
                    : new ProcessEngineException(
                            "Error while evaluating expression: " + source + ". Cause: " + e.getMessage(), e);
        } finally {
            EVALUATING.set(outer);
        }
    }

    private ELContext context(VariableScope scope) {
        ELContext context = new SimpleContext(resolver) {
            @Override
            public FunctionMapper getFunctionMapper() {
                return functions;
            }
        };
        if (scope != null) {
            context.putContext(VariableScope.class, scope);
        }
        return context;
    }

    /** Returns what is injected into a field. */
    Expression field(String text, boolean literal) {
        return new Expression() {
            @Override
            public Object getValue(VariableScope scope) {
                return literal ? text : evaluate(text, scope);
            }

            @Override
            public void setValue(Object value, VariableScope scope) {
                if (literal) {
                    throw new ProcessEngineException("Cannot change fixed value");
                }
                ELContext context = context(scope);
                factory.createValueExpression(context, text, Object.class).setValue(context, value);
            }

            @Override
            public String getExpressionText() {
                return text;
            }

            @Override
            public boolean isLiteralText() {
                return literal || !text.contains("${") && !text.contains("#{");
            }

            @Override
            public String toString() {
                return text;
            }
        };
    }

    /** Reports whether a name is that of the scope, a variable or a bean. */
    boolean knows(String name, VariableScope scope) {
        return find(name, scope) != ABSENT;
    }

    Object lookUp(String name, VariableScope scope) {
        Object found = find(name, scope);
        return found == ABSENT ? null : found;
    }

    private Object find(String name, VariableScope scope) {
        if (scope != null) {
            if (name.equals(scope.getVariableScopeKey())) {
                return scope;
            } else if ("execution".equals(name) && scope instanceof DelegateTask task) {
                return task.getExecution();
            } else if (scope.hasVariable(name)) {
                return scope.getVariable(name);
            }
        }
        Map<Object, Object> beans = api.configuration().getBeans();
        if (beans != null && beans.containsKey(name)) {
            return beans.get(name);
        }
        return Mocks.getMocks().getOrDefault(name, ABSENT);
    }

    /** Resolves the first name of an expression. */
    private final class Names extends ELResolver {
        @Override
        public Object getValue(ELContext context, Object base, Object property) {
            if (base != null) {
                return null;
            }
            if (context.getContext(Map.class) instanceof Map<?, ?> names && names.containsKey(property)) {
                context.setPropertyResolved(true);
                return names.get(property);
            }
            Object found = "authenticatedUserId".equals(property)
                    ? Functions.currentUser()
                    : find((String) property, (VariableScope) context.getContext(VariableScope.class));
            context.setPropertyResolved(found != ABSENT);
            return found == ABSENT ? null : found;
        }

        @Override
        public void setValue(ELContext context, Object base, Object property, Object value) {
            if (base == null
                    && context.getContext(VariableScope.class) instanceof VariableScope scope
                    && scope.hasVariable((String) property)) {
                scope.setVariable((String) property, value);
                context.setPropertyResolved(true);
            }
        }

        @Override
        public boolean isReadOnly(ELContext context, Object base, Object property) {
            return base != null;
        }

        @Override
        public Class<?> getType(ELContext context, Object base, Object property) {
            return Object.class;
        }

        @Override
        public Class<?> getCommonPropertyType(ELContext context, Object base) {
            return Object.class;
        }

        @Override
        @SuppressWarnings("removal")
        public Iterator<java.beans.FeatureDescriptor> getFeatureDescriptors(ELContext context, Object base) {
            return Collections.emptyIterator();
        }
    }
}
