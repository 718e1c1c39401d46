package potok.peer;

import java.io.FilePermission;
import java.net.InetAddress;
import java.net.SocketPermission;
import java.net.URI;
import java.nio.file.LinkPermission;
import java.nio.file.Path;
import java.security.Permission;
import java.util.List;
import java.util.Set;

/**
 * Keeps a model's scripts and expressions, which can call any Java method, away from the machine:
 * no programs, no connections but the database's, no files but the JVM's own.
 */
@SuppressWarnings("removal")
final class Sandbox extends SecurityManager {
  private static final Set<String> LOOPBACK = Set.of("localhost", "127.0.0.1");

  private final Path scratch;
  private final List<Path> readable;
  private final int databasePort;

  private Sandbox(Path scratch, int databasePort) {
    this.scratch = scratch;
    this.databasePort = databasePort;
    this.readable = List.of(
        scratch,
        absolute(System.getProperty("java.home")),
        absolute(System.getProperty("java.class.path")),
        absolute("/dev/random"),
        absolute("/dev/urandom"),
        absolute("/sys/fs/cgroup"));
  }

  /** Applies the sandbox for good. It throws on a JVM that has no security manager (24 and later). */
  static void enter(Path scratch, String jdbcUrl) {
    int databasePort = -1;
    if (jdbcUrl.startsWith("jdbc:postgresql:")) {
      int port = URI.create(jdbcUrl.substring("jdbc:".length())).getPort();
      databasePort = port < 0 ? 5432 : port;
    } else if (jdbcUrl.startsWith("jdbc:mysql:")) {
      int port = URI.create(jdbcUrl.substring("jdbc:".length())).getPort();
      databasePort = port < 0 ? 3306 : port;
    }
    InetAddress.getLoopbackAddress(); // loads the network library while that is still allowed
    System.setSecurityManager(new Sandbox(scratch, databasePort));
  }

  private static Path absolute(String path) {
    return Path.of(path).toAbsolutePath().normalize();
  }

  @Override
  public void checkPermission(Permission p) {
    if (!allows(p)) {
      throw new SecurityException("the sandbox denies " + p);
    }
  }

  @Override
  public void checkPermission(Permission p, Object context) {
    checkPermission(p);
  }

  @Override
  public void checkConnect(String host, int port) {
    // Port -1 is a name look-up.
    if (!LOOPBACK.contains(host) || (port != -1 && port != databasePort)) {
      throw new SecurityException("the sandbox denies a connection to " + host + ":" + port);
    }
  }

  @Override
  public void checkAccept(String host, int port) {
    // The only listener is on loopback.
  }

  @Override
  public void checkPackageAccess(String name) {
    // Modules guard the JDK's internals, and the inherited check slows every class load.
  }

  private boolean allows(Permission p) {
    if (p instanceof FilePermission) {
      Path path = absolute(p.getName());
      return switch (p.getActions()) {
        case "read", "readlink" -> readable.stream().anyMatch(path::startsWith);
        case "write", "delete" -> path.startsWith(scratch);
        default -> false;
      };
    }
    if (p instanceof RuntimePermission) {
      String name = p.getName();
      return !(name.equals("setSecurityManager") || name.equals("manageProcess") || name.startsWith("exitVM"));
    }
    return !(p instanceof SocketPermission || p instanceof LinkPermission);
  }
}
