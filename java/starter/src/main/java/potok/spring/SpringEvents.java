package potok.spring;

import java.util.Arrays;
import java.util.Collections;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.DelegateTask;
import org.camunda.bpm.engine.impl.history.event.HistoryEvent;
import org.camunda.bpm.spring.boot.starter.event.ExecutionEvent;
import org.camunda.bpm.spring.boot.starter.event.TaskEvent;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.EventListener;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ReflectionUtils;
import potok.engine.NotServedException;

/** Publishes the events of tasks and executions to methods marked with {@link EventListener}, if there are any. */
final class SpringEvents {
    private static final Set<Class<?>> OF_TASKS = Set.of(DelegateTask.class, TaskEvent.class);
    private static final Set<Class<?>> OF_EXECUTIONS = Set.of(DelegateExecution.class, ExecutionEvent.class);

    private SpringEvents() {}

    /** Returns null if nothing listens, as each event costs a round trip. */
    static Consumer<Object> publisher(ConfigurableApplicationContext context, CamundaProperties camunda) {
        Set<Class<?>> awaited = awaited(context.getBeanFactory());
        if (camunda.get("eventing.history", Boolean.class, true)
                && awaited.stream().anyMatch(HistoryEvent.class::isAssignableFrom)) {
            throw new NotServedException(
                    "an @EventListener for a HistoryEvent; listen to a DelegateExecution or a DelegateTask, or query the HistoryService");
        }
        boolean tasks = camunda.get("eventing.task", Boolean.class, true) && !Collections.disjoint(awaited, OF_TASKS);
        boolean executions =
                camunda.get("eventing.execution", Boolean.class, true) && !Collections.disjoint(awaited, OF_EXECUTIONS);
        return !tasks && !executions
                ? null
                : scope -> {
                    if (tasks && scope instanceof DelegateTask task) {
                        context.publishEvent(task);
                        context.publishEvent(new TaskEvent(task));
                    } else if (executions && scope instanceof DelegateExecution execution) {
                        context.publishEvent(execution);
                        context.publishEvent(new ExecutionEvent(execution));
                    }
                };
    }

    private static Set<Class<?>> awaited(ConfigurableListableBeanFactory beans) {
        return Arrays.stream(beans.getBeanDefinitionNames())
                .map(name -> beans.getType(name, false))
                .filter(type -> type != null && !type.getName().startsWith("org.springframework."))
                .flatMap(type -> Arrays.stream(ReflectionUtils.getAllDeclaredMethods(type)))
                .filter(method -> AnnotatedElementUtils.hasAnnotation(method, EventListener.class))
                .flatMap(method -> Arrays.stream(method.getParameterTypes()))
                .collect(Collectors.toSet());
    }
}
