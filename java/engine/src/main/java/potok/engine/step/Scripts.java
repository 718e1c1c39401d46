package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.AbstractMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.script.Bindings;
import javax.script.Compilable;
import javax.script.CompiledScript;
import javax.script.ScriptContext;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.script.ScriptException;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.ScriptCompilationException;
import org.camunda.bpm.engine.ScriptEvaluationException;
import org.camunda.bpm.engine.delegate.BpmnError;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.exception.NullValueException;
import potok.engine.api.Api;
import potok.engine.value.SpinSupport;
import potok.engine.value.Values;

/** Runs scripts and templates in the JSR 223 engines on the class path. */
final class Scripts {
    private static final int MAX_COMPILED = 1_000;

    private final Api api;
    private final ScriptEngineManager manager = new ScriptEngineManager();
    private final Map<String, ScriptEngine> shared = new ConcurrentHashMap<>();
    private final Map<List<String>, CompiledScript> compiled = new ConcurrentHashMap<>();

    Scripts(Api api) {
        this.api = api;
    }

    boolean supports(String language) {
        return "juel".equalsIgnoreCase(language) || engine(language) != null;
    }

    /** Returns an engine, which is shared if it says that threads can share it, or null. */
    private ScriptEngine engine(String language) {
        ScriptEngine engine = shared.get(language);
        if (engine == null) {
            engine = manager.getEngineByName(language.toLowerCase(Locale.ROOT));
            if (engine != null && engine.getFactory().getParameter("THREADING") != null) {
                shared.put(language, engine);
            } else if (engine != null && engine.getFactory().getEngineName().startsWith("Graal")) {
                engine.getContext().setAttribute("polyglot.js.allowHostAccess", true, ScriptContext.ENGINE_SCOPE);
                engine.getContext().setAttribute("polyglot.js.allowHostClassLookup", true, ScriptContext.ENGINE_SCOPE);
            }
        }
        return engine;
    }

    Object run(JsonNode call, Scope scope) {
        String language = call.path("language").asText();
        String source = source(call, scope);
        if ("juel".equalsIgnoreCase(language)) {
            return api.expressions().evaluate(source, scope);
        }
        ScriptEngine engine = engine(language);
        if (engine == null) {
            throw new NullValueException(
                    "Can't find scripting engine for '" + language + "'; add it to the application's class path");
        }
        Bindings bindings = new ScopeBindings(scope, engine.createBindings());
        try {
            String prelude = Values.HAS_SPIN ? SpinSupport.prelude(language) : null;
            if (prelude != null) {
                evaluate(engine, language, prelude, bindings);
            }
            return evaluate(engine, language, source, bindings);
        } catch (ScriptException e) {
            if (e.getCause() instanceof BpmnError error) {
                throw error;
            }
            throw new ScriptEvaluationException(
                    "Unable to evaluate script while executing activity '" + scope.fixed("element")
                            + "' in the process definition with id '" + scope.getProcessDefinitionId() + "': "
                            + e.getMessage(),
                    e);
        }
    }

    private Object evaluate(ScriptEngine engine, String language, String source, Bindings bindings)
            throws ScriptException {
        if (!(engine instanceof Compilable compiler) || shared.get(language) == null) {
            return engine.eval(source, bindings);
        }
        if (compiled.size() > MAX_COMPILED) {
            compiled.clear();
        }
        CompiledScript script = compiled.computeIfAbsent(List.of(language, source), key -> {
            try {
                return compiler.compile(source);
            } catch (ScriptException e) {
                throw new ScriptCompilationException("Unable to compile script: " + e.getMessage(), e);
            }
        });
        return script.eval(bindings);
    }

    /** The source, or the name of the resource that holds it, may itself be an expression. */
    private String source(JsonNode call, Scope scope) {
        boolean external = call.has("resource");
        String text = call.path(external ? "resource" : "source").asText();
        String language = call.path("language").asText();
        if (text.matches("(?s)[$#]\\{.*") && (external || !"juel".equalsIgnoreCase(language))) {
            text = String.valueOf(api.expressions().evaluate(text, scope));
        }
        return external ? load(text, scope) : text;
    }

    private String load(String resource, Scope scope) {
        String name = resource.replaceFirst("^(classpath|deployment)://", "");
        try (InputStream in = resource.startsWith("deployment://")
                ? scope.getProcessEngine().getRepositoryService().getResourceAsStream(scope.fixed("deployment"), name)
                : Thread.currentThread().getContextClassLoader().getResourceAsStream(name)) {
            if (in == null) {
                throw new FileNotFoundException(name);
            }
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException | ProcessEngineException e) {
            throw new NotFoundException("ENGINE-09024 Unable to find resource at path " + resource, e);
        }
    }

    /** A script's own names, before those of its scope and the beans. */
    private final class ScopeBindings extends AbstractMap<String, Object> implements Bindings {
        private final Scope scope;
        private final Bindings own;

        ScopeBindings(Scope scope, Bindings own) {
            this.scope = scope;
            this.own = own;
        }

        @Override
        public boolean containsKey(Object name) {
            return own.containsKey(name) || api.expressions().knows((String) name, scope);
        }

        @Override
        public Object get(Object name) {
            return own.containsKey(name) ? own.get(name) : api.expressions().lookUp((String) name, scope);
        }

        @Override
        public Object put(String name, Object value) {
            return own.put(name, value);
        }

        @Override
        public Object remove(Object name) {
            return own.remove(name);
        }

        @Override
        public Set<Map.Entry<String, Object>> entrySet() {
            Map<String, Object> all = new HashMap<>(scope.getVariables());
            all.put(scope.getVariableScopeKey(), scope);
            all.putAll(own);
            return all.entrySet();
        }
    }
}
