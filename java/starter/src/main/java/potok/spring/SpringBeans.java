package potok.spring;

import java.util.AbstractMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.camunda.bpm.engine.ArtifactFactory;
import org.springframework.beans.BeanUtils;
import org.springframework.context.ApplicationContext;

/** The application's beans: by name for expressions, and by class for delegates. */
final class SpringBeans extends AbstractMap<Object, Object> implements ArtifactFactory {
    private final ApplicationContext context;

    SpringBeans(ApplicationContext context) {
        this.context = context;
    }

    @Override
    public boolean containsKey(Object name) {
        return name instanceof String text && context.containsBean(text);
    }

    @Override
    public Object get(Object name) {
        return containsKey(name) ? context.getBean((String) name) : null;
    }

    @Override
    public Set<Map.Entry<Object, Object>> entrySet() {
        return new HashMap<Object, Object>(context.getBeansOfType(Object.class)).entrySet();
    }

    @Override
    public <T> T getArtifact(Class<T> type) {
        return context.getBeanProvider(type).getIfUnique(() -> BeanUtils.instantiateClass(type));
    }
}
