package potok.engine.wire;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.impl.identity.Authentication;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import potok.engine.Transactions;
import potok.engine.value.Values;

/** Sends requests to Potok. While one is under way, its thread runs the Java code that the step needs. */
public final class Client implements AutoCloseable {
    private static final int MAX_IDLE = 256;
    /** A connection that has been idle this long is tried before it carries a request. */
    private static final long DOUBT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** Where and as what to connect. */
    public record Settings(String urls, String key, String application, boolean sendsClock) {}

    /** Runs the Java code that an invocation names, and returns the frame with its result. */
    public interface Handler {
        Frame invoke(Conversation conversation, ObjectNode invocation);
    }

    private record Idle(WebSocket socket, long since) {}

    private final Settings settings;
    private final Transactions transactions;
    private final List<URI> nodes;
    private final AtomicInteger turn = new AtomicInteger();
    private final BlockingDeque<Idle> idle = new LinkedBlockingDeque<>(MAX_IDLE);
    private final ThreadLocal<Conversation> current = new ThreadLocal<>();
    private final ThreadLocal<Authentication> authentication = new ThreadLocal<>();
    private Handler handler;
    private volatile boolean closed;

    public Client(Settings settings, Transactions transactions) {
        this.settings = settings;
        this.transactions = transactions;
        nodes = Arrays.stream(settings.urls().split(",")).map(this::endpoint).toList();
    }

    private URI endpoint(String url) {
        String base = url.strip().replaceFirst("(/engine-rest)?/*$", "");
        if (!base.matches("(?i)https?://[^/\\s]+(/\\S*)?")) {
            throw new ProcessEngineException(
                    "Potok's address is '" + url + "'; write it as http://host:port or https://host");
        }
        return URI.create(base + "/engine-rest/application?protocol=1&name="
                + URLEncoder.encode(settings.application(), StandardCharsets.UTF_8));
    }

    public void setHandler(Handler handler) {
        this.handler = handler;
    }

    /** Holds the user on whose behalf each thread calls. */
    public ThreadLocal<Authentication> authentication() {
        return authentication;
    }

    /** Sends a request. From Java code inside a step, it becomes a part of that step. */
    public Frame request(Frame request) {
        Authentication user = authentication.get();
        if (user != null) {
            request.head().setAll(Json.object("user", user.getUserId(), "groups", user.getGroupIds()));
        }
        if (settings.sendsClock()) {
            long now = ClockUtil.getCurrentTime().getTime();
            request.head().put("clock", now);
        }
        Conversation outer = current.get();
        if (outer != null) {
            return outer.unlessThrown(outer.request(request));
        }
        WebSocket socket = take();
        Conversation conversation = new Conversation(socket, handler, transactions);
        return conversation.unlessThrown(converse(conversation, request, () -> {
            if (closed || !idle.offerFirst(new Idle(socket, System.nanoTime()))) {
                socket.close();
            }
        }));
    }

    /** Runs a step for another caller, on a connection that the server has just borrowed. */
    void serve(WebSocket socket) {
        converse(new Conversation(socket, handler, transactions), Frame.of("ready"), () -> {});
    }

    /** Exchanges frames until one says whether Potok has committed, and then ends the application's transaction. */
    private Frame converse(Conversation conversation, Frame first, Runnable release) {
        current.set(conversation);
        Frame last = null;
        try {
            last = conversation.exchange(first);
            release.run();
            return last;
        } finally {
            current.remove();
            Values.forgetReferences();
            conversation.finish(last);
        }
    }

    private WebSocket take() {
        if (closed) {
            throw new ProcessEngineException("The process engine is closed");
        }
        for (Idle one = idle.pollFirst(); one != null; one = idle.pollFirst()) {
            if (System.nanoTime() - one.since() < DOUBT_NANOS || answers(one.socket())) {
                return one.socket();
            }
            one.socket().close();
        }
        return connect();
    }

    private static boolean answers(WebSocket socket) {
        try {
            socket.send(Frame.of("ready"));
            return socket.receive().is("ready");
        } catch (IOException e) {
            return false;
        }
    }

    /** Connects to the next node that answers. */
    WebSocket connect() {
        ProcessEngineException failure = null;
        int first = turn.getAndIncrement();
        for (int i = 0; i < nodes.size(); i++) {
            URI node = nodes.get(Math.floorMod(first + i, nodes.size()));
            try {
                return WebSocket.open(node, settings.key());
            } catch (IOException e) {
                failure = new ProcessEngineException("Potok at " + node.getAuthority() + explain(e), e);
            }
        }
        throw failure;
    }

    private static String explain(IOException e) {
        if (!(e instanceof WebSocket.Refused)) {
            return " cannot be reached: " + e.getMessage();
        }
        String advice = e.getMessage().matches("(?s)\\S+ 40[13]\\b.*")
                ? ". Set potok.key to an API key of a user with the roles modeller and operator"
                : "";
        return " refused the application: " + e.getMessage().strip() + advice;
    }

    @Override
    public void close() {
        closed = true;
        for (Idle one = idle.poll(); one != null; one = idle.poll()) {
            one.socket().close();
        }
    }
}
