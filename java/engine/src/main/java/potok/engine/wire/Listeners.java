package potok.engine.wire;

import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps connections open on which Potok can run Java code for timers, asynchronous steps and other callers. */
public final class Listeners {
    private static final Logger LOG = LoggerFactory.getLogger(Listeners.class);
    /** The connections that wait, beside those that are busy. */
    private static final int MIN_SPARE = 2;

    private static final int MAX_SPARE = 16;
    private static final long RETRY_MILLIS = 1_000;
    private static final long STOP_MILLIS = 30_000;

    private final Client client;
    private final int maxThreads;
    private final ClassLoader classLoader = Thread.currentThread().getContextClassLoader();
    private final Set<WebSocket> waiting = new HashSet<>();
    private int threads;
    private int busy;
    private boolean running;
    private volatile boolean warned;

    public Listeners(Client client, int maxThreads) {
        this.client = client;
        this.maxThreads = maxThreads;
    }

    public synchronized void start() {
        running = true;
        replenish();
    }

    public synchronized void stop() {
        running = false;
        waiting.forEach(WebSocket::close);
        notifyAll();
        long end = System.currentTimeMillis() + STOP_MILLIS;
        while (busy > 0
                && System.currentTimeMillis() < end
                && !Thread.currentThread().isInterrupted()) {
            pause();
        }
    }

    private void replenish() {
        for (; running && threads - busy < MIN_SPARE && threads < maxThreads; threads++) {
            Thread thread = new Thread(this::run, "potok-step");
            thread.setContextClassLoader(classLoader);
            thread.start();
        }
    }

    private void run() {
        WebSocket socket = null;
        while (isNeeded()) {
            try {
                socket = socket == null ? client.connect() : socket;
                warned = false;
                awaitStep(socket);
                serve(socket);
            } catch (IOException | RuntimeException e) {
                if (socket != null) {
                    socket.close();
                    socket = null;
                }
                recover(e);
            }
        }
        if (socket != null) {
            socket.close();
        }
    }

    private synchronized boolean isNeeded() {
        boolean needed = running && threads - busy <= MAX_SPARE;
        threads -= needed ? 0 : 1;
        return needed;
    }

    private void awaitStep(WebSocket socket) throws IOException {
        synchronized (this) {
            if (!running) {
                throw new IOException("the application is stopping");
            }
            waiting.add(socket);
        }
        try {
            socket.send(Frame.of("listen"));
            socket.receive();
        } finally {
            synchronized (this) {
                waiting.remove(socket);
            }
        }
    }

    private void serve(WebSocket socket) {
        synchronized (this) {
            busy++;
            replenish();
        }
        try {
            client.serve(socket);
        } finally {
            client.authentication().remove();
            synchronized (this) {
                busy--;
                notifyAll();
            }
        }
    }

    private synchronized void recover(Exception cause) {
        if (running) {
            if (!warned) {
                warned = true;
                LOG.warn(
                        "A connection for timers and other callers failed, and will be opened again: {}",
                        cause.toString());
            }
            pause();
        }
    }

    private void pause() {
        try {
            wait(RETRY_MILLIS);
        } catch (InterruptedException e) {
            running = false;
            Thread.currentThread().interrupt();
        }
    }
}
