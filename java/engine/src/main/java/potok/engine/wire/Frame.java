package potok.engine.wire;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** One message of the protocol that docs/java-protocol.md describes: a line of JSON, and then any bytes. */
public record Frame(ObjectNode head, byte[] body) {
    private static final byte[] EMPTY = {};

    public static Frame of(String type) {
        return of(type, EMPTY);
    }

    public static Frame of(String type, byte[] body) {
        return new Frame(Json.object().put("type", type), body);
    }

    static Frame parse(byte[] bytes) throws IOException {
        int end = 0;
        while (end < bytes.length && bytes[end] != '\n') {
            end++;
        }
        return new Frame(
                (ObjectNode) Json.MAPPER.readTree(bytes, 0, end),
                Arrays.copyOfRange(bytes, Math.min(end + 1, bytes.length), bytes.length));
    }

    boolean is(String type) {
        return type.equals(head.path("type").textValue());
    }

    byte[] bytes() {
        byte[] line = Json.bytes(head);
        return ByteBuffer.allocate(line.length + 1 + body.length)
                .put(line)
                .put((byte) '\n')
                .put(body)
                .array();
    }
}
