package potok.test;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A Potok on a free port of this machine, with an empty store and no authentication. */
public final class TestServer implements AutoCloseable {
    private static final String READY = "Potok listening on ";

    private final Path folder;
    private final Process process;
    private final String url;

    private TestServer(String binary, List<String> flags) throws IOException {
        folder = Files.createTempDirectory("potok-test-");
        Path log = folder.resolve("log");
        List<String> command = new ArrayList<>(List.of(
                binary,
                "serve",
                "--listen=127.0.0.1:0",
                "--grpc-listen=off",
                "--no-auth",
                "--data=" + folder.resolve("data"),
                "--time-zone=" + zone()));
        command.addAll(flags);
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(log.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("POTOK_")); // they could name a real database
        process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(this::close));
        Optional<String> ready = process.inputReader()
                .lines()
                .filter(line -> line.startsWith(READY))
                .findFirst();
        if (ready.isEmpty()) {
            throw new IOException(Files.readString(log));
        }
        url = ready.get().substring(READY.length());
    }

    /** Starts the program that the property potok.binary or the variable POTOK_BINARY names, or else "potok". */
    public static TestServer start(String... flags) {
        String binary = System.getProperty("potok.binary", System.getenv().getOrDefault("POTOK_BINARY", "potok"));
        try {
            return new TestServer(binary, List.of(flags));
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot start " + binary + "; put it on the PATH, or set POTOK_BINARY: " + e.getMessage(), e);
        }
    }

    private static String zone() {
        String id = ZoneId.systemDefault().getId();
        return ZoneId.getAvailableZoneIds().contains(id) ? id : "UTC";
    }

    public String url() {
        return url;
    }

    @Override
    public synchronized void close() {
        process.destroyForcibly().onExit().join();
        try (Stream<Path> files = Files.exists(folder) ? Files.walk(folder) : Stream.empty()) {
            files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
