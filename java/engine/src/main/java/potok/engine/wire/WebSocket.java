package potok.engine.wire;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;

/**
 * The client's side of RFC 6455, on a blocking socket. The JDK's client reads on threads of its own, and the changes of
 * thread would cost more than a short delegate does.
 */
final class WebSocket implements Closeable {
    private static final int TEXT = 1;
    private static final int BINARY = 2;
    private static final int CLOSE = 8;
    private static final int PING = 9;
    private static final int PONG = 10;
    private static final int FINAL = 0x80;
    private static final int MASKED = 0x80;
    private static final int CONNECT_MILLIS = 10_000;
    /** The server pings every 20 seconds, so a longer silence means that it is gone. */
    private static final int SILENCE_MILLIS = 70_000;

    private final Socket socket;
    private final DataInputStream in;
    private final OutputStream out;

    private WebSocket(Socket socket) throws IOException {
        this.socket = socket;
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        out = socket.getOutputStream();
    }

    /** The server answered the handshake with an error. */
    static final class Refused extends IOException {
        private static final long serialVersionUID = 1L;

        Refused(String message) {
            super(message);
        }
    }

    static WebSocket open(URI uri, String key) throws IOException {
        boolean secure = "https".equalsIgnoreCase(uri.getScheme());
        int port = uri.getPort() >= 0 ? uri.getPort() : secure ? 443 : 80;
        Socket socket = new Socket();
        try {
            socket.connect(new InetSocketAddress(uri.getHost(), port), CONNECT_MILLIS);
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(SILENCE_MILLIS);
            WebSocket opened = new WebSocket(secure ? secure(socket, uri.getHost(), port) : socket);
            opened.handshake(uri, key);
            return opened;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    private static Socket secure(Socket plain, String host, int port) throws IOException {
        SSLSocket socket =
                (SSLSocket) ((SSLSocketFactory) SSLSocketFactory.getDefault()).createSocket(plain, host, port, true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        socket.setSSLParameters(parameters);
        return socket;
    }

    private void handshake(URI uri, String key) throws IOException {
        byte[] nonce = new byte[16];
        ThreadLocalRandom.current().nextBytes(nonce);
        String request = "GET " + uri.getRawPath() + "?" + uri.getRawQuery() + " HTTP/1.1\r\n"
                + "Host: " + uri.getRawAuthority() + "\r\n"
                + "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                + "Sec-WebSocket-Key: " + Base64.getEncoder().encodeToString(nonce) + "\r\n"
                + (key == null || key.isBlank() ? "" : "Authorization: Bearer " + key.strip() + "\r\n")
                + "\r\n";
        out.write(request.getBytes(StandardCharsets.UTF_8));
        String status = line();
        int length = 0;
        for (String header = line(); !header.isEmpty(); header = line()) {
            if (header.toLowerCase(Locale.ROOT).matches("content-length: *\\d{1,4}")) {
                length = Integer.parseInt(header.replaceAll("\\D", ""));
            }
        }
        if (!status.startsWith("HTTP/1.1 101")) {
            throw new Refused(status + " " + new String(in.readNBytes(length), StandardCharsets.UTF_8));
        }
    }

    private String line() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int c = in.readUnsignedByte(); c != '\n'; c = in.readUnsignedByte()) {
            line.append((char) c);
        }
        return line.toString().strip();
    }

    void send(Frame frame) throws IOException {
        send(BINARY, frame.bytes());
    }

    private void send(int opcode, byte[] payload) throws IOException {
        ByteBuffer frame = ByteBuffer.allocate(payload.length + 14).put((byte) (FINAL | opcode));
        if (payload.length < 126) {
            frame.put((byte) (MASKED | payload.length));
        } else if (payload.length <= 0xffff) {
            frame.put((byte) (MASKED | 126)).putShort((short) payload.length);
        } else {
            frame.put((byte) (MASKED | 127)).putLong(payload.length);
        }
        int mask = frame.position();
        frame.putInt(ThreadLocalRandom.current().nextInt());
        byte[] bytes = frame.array();
        for (int i = 0; i < payload.length; i++) {
            bytes[mask + 4 + i] = (byte) (payload[i] ^ bytes[mask + (i & 3)]);
        }
        out.write(bytes, 0, mask + 4 + payload.length);
    }

    Frame receive() throws IOException {
        ByteArrayOutputStream message = new ByteArrayOutputStream(0);
        while (true) {
            int first = in.readUnsignedByte();
            int size = in.readUnsignedByte();
            byte[] payload = new byte
                    [size == 126 ? in.readUnsignedShort() : size == 127 ? Math.toIntExact(in.readLong()) : size];
            in.readFully(payload);
            switch (first & 0x0f) {
                case CLOSE -> throw new EOFException("the server closed the connection");
                case PING -> send(PONG, payload);
                case 0, TEXT, BINARY -> {
                    message.writeBytes(payload);
                    if ((first & FINAL) != 0) {
                        return Frame.parse(message.toByteArray());
                    }
                }
                default -> {
                    /* A pong needs no answer. */
                }
            }
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException ignored) {
            // Nothing more is read or written.
        }
    }
}
