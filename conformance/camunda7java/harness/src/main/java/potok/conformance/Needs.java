package potok.conformance;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;

/**
 * Finds in a test's bytecode whether it needs Camunda's internals or CMMN. It follows what the test, its set-up and its
 * tear-down call within the tests' jar, and the classes that they instantiate or that their models name.
 */
final class Needs {
    private static final Pattern INTERNAL =
            Pattern.compile("org/camunda/bpm/(engine|dmn|container|application)/(?!variable/)(.*/)?impl/.*");
    /** Classes and methods in those packages that work with the starter, and so excuse no test. */
    private static final Pattern HARMLESS = Pattern.compile(".*/("
            + String.join(
                    "|",
                    "(ClockUtil|CollectionUtil|IoUtil|StringUtil|ReflectUtil|DateTimeUtil|Base64|HistoryLevel|EventType)\\..*",
                    "(Authentication|ActivityInstanceImpl|TransitionInstanceImpl)\\..*",
                    "ProcessEngineConfigurationImpl\\.(|getHistory|getHistoryLevel|[gs]etBeans|get\\w+Service|getJobExecutor)",
                    "ProcessEngineConfigurationImpl\\.(HISTORYLEVEL_\\w+|setJavaSerializationFormatEnabled)",
                    "BpmnParse\\.CAMUNDA_BPMN_EXTENSIONS_NS",
                    "JobExecutor\\.(start|shutdown|getWaitTimeInMillis)",
                    "Context\\.getProcessEngineConfiguration",
                    "TestHelper\\.(getBpmnProcessDefinitionResource|waitForJobExecutorToProcessAllJobs|areJobsAvailable)")
            + ")");

    private static final Pattern OWN_ENGINE =
            Pattern.compile(".*/ProcessEngineConfiguration\\.(create\\w+|buildProcessEngine)");
    private static final Pattern CMMN =
            Pattern.compile("org/camunda/bpm/(model/cmmn/.*|engine/(\\w+/)?(Historic|Delegate)?Case\\w+\\..+)");
    private static final Pattern NAME = Pattern.compile("org[./]camunda[./][\\w./$-]+");
    private static final Pattern AROUND_EACH =
            Pattern.compile("Lorg/junit/(Before|After|BeforeClass|AfterClass|runners/Parameterized\\$Parameters);");
    private static final Set<String> REPLACED = Set.of(
            "org/camunda/bpm/engine/test/util/ProvidedProcessEngineRule",
            "org/camunda/bpm/engine/test/util/ProcessEngineBootstrapRule");

    private final ZipFile jar;
    private final Map<String, Optional<ClassNode>> classes = new HashMap<>();
    private final Set<Object> seen = new HashSet<>();
    private String found;

    Needs(ZipFile jar) {
        this.jar = jar;
    }

    /** Returns the first such need of a test, or null. */
    String of(Class<?> test, String method) {
        seen.clear();
        found = null;
        boolean overridden = false;
        for (ClassNode type : lineage(Type.getInternalName(test))) {
            deployments(type.visibleAnnotations, type.name);
            for (MethodNode one : type.methods) {
                boolean isTest = !overridden && one.name.equals(method);
                if (isTest) {
                    overridden = true;
                    deployments(one.visibleAnnotations, Type.getInternalName(test) + "." + method);
                }
                if (isTest
                        || one.name.startsWith("<")
                        || one.visibleAnnotations != null
                                && one.visibleAnnotations.stream()
                                        .anyMatch(
                                                a -> AROUND_EACH.matcher(a.desc).matches())) {
                    follow(one);
                }
            }
        }
        return found;
    }

    /** Returns a class and its superclasses, as far as they are in the jar. */
    private List<ClassNode> lineage(String name) {
        List<ClassNode> all = new ArrayList<>();
        for (Optional<ClassNode> type = load(name); type.isPresent(); type = load(type.get().superName)) {
            all.add(type.get());
        }
        return all;
    }

    private Optional<ClassNode> load(String name) {
        return classes.computeIfAbsent(name, key -> read(key + ".class")
                .filter(bytes -> !REPLACED.contains(key))
                .map(bytes -> {
                    ClassNode type = new ClassNode();
                    new ClassReader(bytes).accept(type, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
                    return type;
                }));
    }

    private Optional<byte[]> read(String name) {
        ZipEntry entry = jar.getEntry(name);
        try (InputStream in = entry == null ? null : jar.getInputStream(entry)) {
            return in == null ? Optional.empty() : Optional.of(in.readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void deployments(List<AnnotationNode> annotations, String defaultName) {
        for (AnnotationNode annotation : annotations == null ? List.<AnnotationNode>of() : annotations) {
            if (annotation.desc.endsWith("/test/Deployment;") && annotation.values != null) {
                ((List<?>) annotation.values.get(1)).forEach(resource -> named((String) resource));
            } else if (annotation.desc.endsWith("/test/Deployment;")) {
                Stream.of(".bpmn20.xml", ".bpmn", ".cmmn", ".dmn").forEach(suffix -> named(defaultName + suffix));
            }
        }
    }

    /** Follows text that is the name of a class or of a model. */
    private void named(String name) {
        if (!seen.add(name)) {
            return;
        }
        whole(name.replace('.', '/'));
        if (name.matches(".*\\.(cmmn(1\\d\\.xml)?)") && jar.getEntry(name) != null) {
            note("CMMN");
        } else if (name.matches(".*\\.(bpmn20\\.xml|bpmn|cfg\\.xml)")) {
            read(name).ifPresent(bytes -> NAME.matcher(new String(bytes, StandardCharsets.UTF_8))
                    .results()
                    .forEach(match -> whole(match.group().replace('.', '/'))));
        }
    }

    /** Follows every method of a class that the engine may call. Tests and their rules are called only by JUnit. */
    private void whole(String name) {
        List<ClassNode> lineage = lineage(name);
        if (lineage.isEmpty() || name.endsWith("Test") || name.endsWith("Rule")) {
            return;
        }
        for (ClassNode type : lineage) {
            Stream.concat(Stream.of(type.superName), type.interfaces.stream()).forEach(parent -> use(parent, ""));
            type.methods.forEach(this::follow);
        }
    }

    private void follow(MethodNode method) {
        if (!seen.add(method)) {
            return;
        }
        for (AbstractInsnNode instruction : method.instructions) {
            if (instruction instanceof MethodInsnNode call) {
                call(call.owner, call.name, call.desc);
            } else if (instruction instanceof FieldInsnNode field) {
                call(field.owner, field.name, field.desc);
            } else if (instruction instanceof TypeInsnNode type) {
                use(type.desc, "");
                if (type.getOpcode() == Opcodes.NEW) {
                    whole(type.desc);
                }
            } else if (instruction instanceof LdcInsnNode constant
                    && constant.cst instanceof Type type
                    && type.getSort() == Type.OBJECT) {
                whole(type.getInternalName());
            } else if (instruction instanceof LdcInsnNode constant
                    && constant.cst instanceof String text
                    && NAME.matcher(text).matches()) {
                named(text);
            } else if (instruction instanceof InvokeDynamicInsnNode lambda
                    && lambda.bsmArgs.length > 1
                    && lambda.bsmArgs[1] instanceof Handle body) {
                call(body.getOwner(), body.getName(), body.getDesc());
            }
        }
    }

    private void call(String owner, String name, String descriptor) {
        use(owner, name);
        lineage(owner).stream()
                .flatMap(type -> type.methods.stream())
                .filter(method ->
                        "<clinit>".equals(method.name) || method.name.equals(name) && method.desc.equals(descriptor))
                .forEach(this::follow);
    }

    private void use(String owner, String member) {
        String reference = owner + "." + member;
        if (CMMN.matcher(reference).matches()) {
            note("CMMN");
        } else if (INTERNAL.matcher(owner).matches()
                        && load(owner).isEmpty()
                        && !HARMLESS.matcher(reference).matches()
                || OWN_ENGINE.matcher(reference).matches()) {
            note(reference.substring(owner.lastIndexOf('/') + 1).replaceFirst("\\.$", ""));
        }
    }

    private void note(String need) {
        found = found == null ? need : found;
    }
}
