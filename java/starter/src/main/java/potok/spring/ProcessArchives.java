package potok.spring;

import static org.camunda.bpm.application.impl.metadata.spi.ProcessArchiveXml.PROP_ADDITIONAL_RESOURCE_SUFFIXES;
import static org.camunda.bpm.application.impl.metadata.spi.ProcessArchiveXml.PROP_IS_DEPLOY_CHANGED_ONLY;
import static org.camunda.bpm.application.impl.metadata.spi.ProcessArchiveXml.PROP_IS_SCAN_FOR_PROCESS_DEFINITIONS;
import static org.camunda.bpm.application.impl.metadata.spi.ProcessArchiveXml.PROP_RESOURCE_ROOT_PATH;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Collections;
import java.util.Map;
import java.util.function.Supplier;
import org.camunda.bpm.application.impl.metadata.ProcessesXmlParser;
import org.camunda.bpm.application.impl.metadata.spi.ProcessArchiveXml;
import org.camunda.bpm.application.impl.metadata.spi.ProcessesXml;
import org.camunda.bpm.container.impl.deployment.scanning.ProcessApplicationScanningUtil;
import org.camunda.bpm.container.impl.metadata.PropertyHelper;
import org.camunda.bpm.engine.impl.util.StringUtil;
import org.camunda.bpm.engine.repository.DeploymentBuilder;
import org.camunda.bpm.engine.repository.ProcessApplicationDeployment;
import org.springframework.util.StringUtils;
import potok.engine.NotServedException;

/** Deploys what the processes.xml files of a process application describe, with Camunda's own parser and scanner. */
final class ProcessArchives {
    private static final String DESCRIPTOR = "META-INF/processes.xml";

    private final ClassLoader classLoader;

    ProcessArchives(ClassLoader classLoader) {
        this.classLoader = classLoader;
    }

    boolean exist() {
        return classLoader.getResource(DESCRIPTOR) != null;
    }

    void deploy(Supplier<DeploymentBuilder> deployments) throws IOException {
        for (URL descriptor : Collections.list(classLoader.getResources(DESCRIPTOR))) {
            ProcessesXml described = parse(descriptor);
            if (!described.getProcessEngines().isEmpty()) {
                throw new NotServedException("the process engines that " + descriptor + " defines");
            }
            for (ProcessArchiveXml archive : described.getProcessArchives()) {
                deploy(deployments.get(), archive, descriptor);
            }
        }
    }

    private static ProcessesXml parse(URL descriptor) throws IOException {
        try (InputStream content = descriptor.openStream()) {
            if (new String(content.readAllBytes()).isBlank()) {
                return ProcessesXml.EMPTY_PROCESSES_XML;
            }
        }
        return new ProcessesXmlParser()
                .createParse()
                .sourceUrl(descriptor)
                .execute()
                .getProcessesXml();
    }

    private void deploy(DeploymentBuilder deployment, ProcessArchiveXml archive, URL descriptor) {
        Map<String, String> properties = archive.getProperties();
        archive.getProcessResourceNames().forEach(deployment::addClasspathResource);
        if (PropertyHelper.getBooleanProperty(properties, PROP_IS_SCAN_FOR_PROCESS_DEFINITIONS, true)) {
            String[] suffixes = StringUtil.split(properties.get(PROP_ADDITIONAL_RESOURCE_SUFFIXES), ",");
            ProcessApplicationScanningUtil.findResources(
                            classLoader, properties.get(PROP_RESOURCE_ROOT_PATH), descriptor, suffixes)
                    .forEach((name, content) -> deployment.addInputStream(name, new ByteArrayInputStream(content)));
        }
        if (StringUtils.hasText(archive.getName())) {
            deployment.name(archive.getName());
        }
        if (StringUtils.hasText(archive.getTenantId())) {
            deployment.tenantId(archive.getTenantId());
        }
        if (!deployment.getResourceNames().isEmpty()) {
            deployment
                    .source(ProcessApplicationDeployment.PROCESS_APPLICATION_DEPLOYMENT_SOURCE)
                    .enableDuplicateFiltering(
                            PropertyHelper.getBooleanProperty(properties, PROP_IS_DEPLOY_CHANGED_ONLY, false))
                    .deploy();
        }
    }
}
