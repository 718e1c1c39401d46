package potok.spring;

import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.camunda.bpm.engine.repository.DeploymentBuilder;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.ResourcePatternResolver;

/** Deploys the models on the class path, unless they are as they were. */
final class AutoDeployment {
    static final String[] PATTERNS = Stream.of("bpmn", "bpmn20.xml", "dmn", "dmn11.xml", "form", "cmmn")
            .map(suffix -> "classpath*:**/*." + suffix)
            .toArray(String[]::new);

    private final ResourcePatternResolver resolver;

    AutoDeployment(ResourcePatternResolver resolver) {
        this.resolver = resolver;
    }

    void deploy(DeploymentBuilder deployment, String[] patterns) throws IOException {
        List<String> roots = new ArrayList<>();
        for (Resource root : resolver.getResources("classpath*:")) {
            roots.add(path(root));
        }
        for (String pattern : patterns) {
            for (Resource model : resolver.getResources(pattern)) {
                try (InputStream content = model.getInputStream()) {
                    deployment.addInputStream(name(path(model), roots), content);
                }
            }
        }
        if (!deployment.getResourceNames().isEmpty()) {
            deployment.enableDuplicateFiltering(false).deploy();
        }
    }

    private static String path(Resource resource) throws IOException {
        return URLDecoder.decode(resource.getURL().getPath().replace("+", "%2B"), StandardCharsets.UTF_8);
    }

    /** Returns the place on the class path, which is the same wherever the application is installed. */
    private static String name(String path, List<String> roots) {
        if (path.contains("!/")) {
            return path.substring(path.lastIndexOf("!/") + 2);
        }
        return roots.stream()
                .filter(path::startsWith)
                .map(root -> path.substring(root.length()))
                .min(Comparator.comparingInt(String::length))
                .orElse(path.substring(path.lastIndexOf('/') + 1));
    }
}
