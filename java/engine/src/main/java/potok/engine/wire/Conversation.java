package potok.engine.wire;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.camunda.bpm.engine.ProcessEngineException;
import potok.engine.Transactions;

/** One request on one thread, with the invocations that it causes and the requests that those make. */
public final class Conversation {
    private final WebSocket socket;
    private final Client.Handler handler;
    private final Transactions transactions;
    private final List<Throwable> thrown = new ArrayList<>();
    private Consumer<Boolean> transaction;
    private Pending pending;

    /** What the running Java code has changed and not yet sent. */
    public interface Pending {
        /** Adds the changes to a frame that is about to be sent. */
        void flush(Frame frame);

        /** Forgets what was read, because a request may have changed it. */
        void forget();
    }

    Conversation(WebSocket socket, Client.Handler handler, Transactions transactions) {
        this.socket = socket;
        this.handler = handler;
        this.transactions = transactions;
    }

    /** Makes pending the one whose changes precede each frame, and returns the one before it. */
    public Pending enter(Pending next) {
        Pending outer = pending;
        pending = next;
        return outer;
    }

    /** Begins the application's transaction, unless this conversation has. */
    public void beginTransaction() {
        if (transaction == null) {
            transaction = transactions.begin();
        }
    }

    /** Keeps an unchecked exception, and returns the number by which a response may name it as its cause. */
    public int remember(Throwable exception) {
        thrown.add(exception);
        return thrown.size();
    }

    /** Sends a request from Java code inside the step. */
    Frame request(Frame request) {
        Frame response = exchange(request);
        pending.forget();
        return response;
    }

    /** Throws the application's own exception, if that is why the request failed. */
    Frame unlessThrown(Frame response) {
        int number = response.head().path("exception").asInt();
        if (number == 0) {
            return response;
        } else if (thrown.get(number - 1) instanceof Error error) {
            throw error;
        }
        throw (RuntimeException) thrown.get(number - 1);
    }

    /** Sends a frame, serves the invocations that follow, and returns the first frame that is none. */
    public Frame exchange(Frame frame) {
        if (pending != null) {
            pending.flush(frame);
        }
        try {
            socket.send(frame);
            Frame next = socket.receive();
            for (; next.is("invoke"); next = socket.receive()) {
                socket.send(handler.invoke(this, next.head()));
            }
            return next;
        } catch (IOException e) {
            socket.close();
            throw new ProcessEngineException(
                    "The connection to Potok ended (" + e + "), so it is not known whether the call took effect", e);
        }
    }

    /** Ends the application's transaction as the last frame says, which is null if the connection broke. */
    void finish(Frame last) {
        if (last == null) {
            socket.close();
        }
        boolean succeeded = last != null && last.head().path("succeeded").asBoolean();
        if (succeeded && last.head().has("instances")) {
            transactions.committed(Json.list(last.head().get("instances"), JsonNode::asText));
        }
        if (transaction != null) {
            transaction.accept(succeeded);
        }
    }
}
