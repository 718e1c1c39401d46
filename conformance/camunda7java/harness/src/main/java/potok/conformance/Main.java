package potok.conformance;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import potok.engine.wire.Json;

/**
 * Runs tests of Camunda's jar, and prints a line of JSON for each. The arguments are the jar, and a file whose lines
 * are packages, classes or "class#test".
 */
public final class Main {
    private static final long PATIENCE_MILLIS = 120_000;

    private final PrintStream out;
    private final Needs needs;
    private final Set<String> wanted;
    private volatile long lastProgress;

    private Main(PrintStream out, Needs needs, Set<String> wanted) {
        this.out = out;
        this.needs = needs;
        this.wanted = wanted;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        PrintStream out = System.out;
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        try (ZipFile jar = new ZipFile(args[0])) {
            Main main = new Main(out, new Needs(jar), Set.copyOf(Files.readAllLines(Path.of(args[1]))));
            for (String name : jar.stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.endsWith("Test.class"))
                    .sorted()
                    .toList()) {
                main.runClass(name.replace(".class", "").replace('/', '.'));
            }
        }
        System.exit(0);
    }

    private boolean hasAll(String className) {
        return wanted.stream().anyMatch(one -> (className + ".").startsWith(one + "."));
    }

    private void runClass(String name) throws InterruptedException {
        if (!hasAll(name) && wanted.stream().noneMatch(one -> one.startsWith(name + "#"))) {
            return;
        }
        Map<String, String> pending = new ConcurrentSkipListMap<>();
        Thread runner = new Thread(() -> {
            try {
                run(Class.forName(name, false, Main.class.getClassLoader()), pending);
            } catch (ClassNotFoundException | LinkageError e) {
                pending.put(name, e.toString());
            }
        });
        lastProgress = System.currentTimeMillis();
        runner.start();
        while (runner.isAlive() && System.currentTimeMillis() - lastProgress < PATIENCE_MILLIS) {
            runner.join(1_000);
        }
        pending.forEach((test, reason) -> report(test, "failed", reason, null));
    }

    /** Runs a class. What is left in pending has not finished, for the reason that it gives. */
    private void run(Class<?> type, Map<String, String> pending) {
        if (Modifier.isAbstract(type.getModifiers())
                || Arrays.stream(type.getMethods())
                        .noneMatch(method -> method.isAnnotationPresent(org.junit.Test.class))) {
            return;
        }
        Request all = Request.aClass(type);
        leaves(all.getRunner().getDescription())
                .filter(test -> hasAll(type.getName()) || wanted.contains(name(test)))
                .forEach(test -> {
                    String need = needs.of(type, test.getMethodName().replaceFirst("(?s)\\[.*", ""));
                    if (need == null) {
                        pending.put(name(test), "it did not end, or a test before it did not");
                    } else {
                        report(
                                name(test),
                                "skipped",
                                "CMMN".equals(need) ? "needs CMMN" : "needs Camunda's internals",
                                need);
                    }
                });
        if (pending.isEmpty()) {
            return;
        }
        JUnitCore junit = new JUnitCore();
        junit.addListener(new Outcomes(pending));
        Set<String> chosen = Set.copyOf(pending.keySet());
        junit.run(all.filterWith(new Filter() {
            @Override
            public boolean shouldRun(Description description) {
                return leaves(description).anyMatch(test -> chosen.contains(name(test)));
            }

            @Override
            public String describe() {
                return "the chosen tests";
            }
        }));
    }

    private static Stream<Description> leaves(Description description) {
        return description.getMethodName() != null
                ? Stream.of(description)
                : description.getChildren().stream().flatMap(Main::leaves);
    }

    private static String name(Description test) {
        return test.getClassName() + "#" + String.valueOf(test.getMethodName()).replaceAll("@\\p{XDigit}+|\\s+", "");
    }

    private void report(String test, String outcome, String reason, String detail) {
        lastProgress = System.currentTimeMillis();
        out.println(Json.object("test", test, "outcome", outcome, "reason", reason, "detail", detail));
    }

    private final class Outcomes extends RunListener {
        private final Map<String, String> pending;

        Outcomes(Map<String, String> pending) {
            this.pending = pending;
        }

        private void end(Description test, String outcome, String reason, String detail) {
            if (pending.remove(name(test)) != null) {
                report(name(test), outcome, reason, detail);
            }
        }

        @Override
        public void testFailure(Failure failure) {
            Throwable thrown = failure.getException();
            String reason = thrown.getClass().getSimpleName() + ": " + thrown.getMessage();
            String place = Arrays.stream(thrown.getStackTrace())
                    .filter(frame -> frame.getClassName().startsWith("org.camunda.bpm.engine.test."))
                    .limit(3)
                    .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                    .collect(Collectors.joining(" "));
            leaves(failure.getDescription()).forEach(test -> end(test, "failed", reason, place));
        }

        /** Such a test is run on Camunda too, as any that does not pass. */
        @Override
        public void testAssumptionFailure(Failure failure) {
            testFailure(failure);
        }

        /** Camunda has turned this test off, so it is not counted. */
        @Override
        public void testIgnored(Description description) {
            pending.keySet().removeIf(test -> description.getMethodName() == null || test.equals(name(description)));
        }

        @Override
        public void testFinished(Description test) {
            end(test, "passed", null, null);
        }
    }
}
