package potok.engine;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.camunda.bpm.engine.ProcessEngineException;

/** Says that Potok does not serve a method of Camunda's API, and names it. */
public class NotServedException extends ProcessEngineException {
    private static final long serialVersionUID = 1L;

    public NotServedException(String what) {
        super("Potok does not serve " + what);
    }

    public NotServedException(Method method) {
        this(method.getDeclaringClass().getSimpleName() + "." + method.getName()
                + Arrays.stream(method.getParameterTypes())
                        .map(Class::getSimpleName)
                        .collect(Collectors.joining(", ", "(", ")")));
    }
}
