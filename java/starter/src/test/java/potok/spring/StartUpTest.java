package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.camunda.bpm.BpmPlatform;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.RepositoryService;
import org.camunda.bpm.engine.repository.Deployment;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.spring.boot.starter.annotation.EnableProcessApplication;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.asm.ClassWriter;
import org.springframework.asm.Opcodes;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.support.GenericApplicationContext;
import potok.test.PotokTestAutoConfiguration;
import potok.test.TestServer;

/** An application as its main method starts it, and not as a test's context. */
class StartUpTest {
    private final ApplicationContextRunner application = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(PotokAutoConfiguration.class, PotokTestAutoConfiguration.class));

    @TempDir
    Path classes;

    @EnableProcessApplication
    static class ProcessApplication {}

    private void write(String name, String text) throws IOException {
        Files.createDirectories(classes.resolve(name).getParent());
        Files.writeString(classes.resolve(name), text);
    }

    private static String model(String key) {
        return Bpmn.convertToString(
                Bpmn.createExecutableProcess(key).startEvent().endEvent().done());
    }

    @Test
    void processesXmlSaysWhatIsDeployed() throws IOException {
        write(
                "META-INF/processes.xml",
                """
                <process-application xmlns="http://www.camunda.org/schema/1.0/ProcessApplication">
                  <process-archive name="claims">
                    <resource>shared/pay.bpmn</resource>
                    <properties>
                      <property name="resourceRootPath">classpath:live/</property>
                      <property name="additionalResourceSuffixes">groovy</property>
                    </properties>
                  </process-archive>
                </process-application>""");
        write("live/claim.bpmn", model("claim"));
        write("live/fee.groovy", "1");
        write("shared/pay.bpmn", model("pay"));
        write("drafts/next.bpmn", model("next"));
        try (TestServer server = TestServer.start();
                URLClassLoader loader = new URLClassLoader(
                        new URL[] {classes.toUri().toURL()}, getClass().getClassLoader())) {
            ApplicationContextRunner claims = application
                    .withClassLoader(loader)
                    .withBean(ProcessApplication.class)
                    .withPropertyValues("potok.url=" + server.url(), "camunda.bpm.process-engine-name=claims");
            claims.run(
                    context -> assertThat(BpmPlatform.getProcessEngineService().getProcessEngine("claims"))
                            .isSameAs(context.getBean(ProcessEngine.class)));
            claims.run(context -> {
                RepositoryService repository = context.getBean(RepositoryService.class);
                Deployment once = repository.createDeploymentQuery().singleResult();
                assertThat(once.getName()).isEqualTo("claims");
                assertThat(Set.copyOf(repository.getDeploymentResourceNames(once.getId())))
                        .isEqualTo(Set.of("claim.bpmn", "fee.groovy", "shared/pay.bpmn"));
            });
        }
    }

    @Test
    void testLibraryStartsNoServerOutsideTests() {
        application.run(context -> assertThat(context).getFailure().hasStackTraceContaining("Set potok.url"));
    }

    @Test
    void oldStarterIsNamed() {
        GenericApplicationContext context = new GenericApplicationContext();
        context.setClassLoader(new ClassLoader() {
            @Override
            public Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                return name.endsWith(".CamundaBpmAutoConfiguration")
                        ? defineClass(name)
                        : super.loadClass(name, resolve);
            }

            private Class<?> defineClass(String name) {
                ClassWriter empty = new ClassWriter(0);
                empty.visit(Opcodes.V17, Opcodes.ACC_PUBLIC, name.replace('.', '/'), null, "java/lang/Object", null);
                byte[] code = empty.toByteArray();
                return defineClass(name, code, 0, code.length);
            }
        });
        assertThatThrownBy(() -> new OldStarterCheck().initialize(context)).hasMessageContaining("-webapp");
    }
}
