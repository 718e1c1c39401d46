package potok.spring;

import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/** The settings that begin with "camunda.bpm". It remembers which were read, so that the others can be named. */
final class CamundaProperties {
    private static final String PREFIX = "camunda.bpm";

    private final Binder binder;
    private final Set<String> read = new HashSet<>();

    CamundaProperties(Environment environment) {
        binder = Binder.get(environment);
    }

    <T> T get(String name, Class<T> type, T otherwise) {
        read.add(letters(name));
        return binder.bind(PREFIX + "." + name, type).orElse(otherwise);
    }

    List<String> unread() {
        return binder.bind(PREFIX, Bindable.mapOf(String.class, String.class)).orElse(Map.of()).keySet().stream()
                .filter(name -> !read.contains(letters(name)))
                .map(name -> PREFIX + "." + name)
                .sorted()
                .toList();
    }

    /** Spring takes several spellings of a name for the same. */
    private static String letters(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^a-z]", "");
    }
}
