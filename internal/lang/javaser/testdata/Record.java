// Writes objects.tsv: each object in Java's serialisation, and as Jackson writes it.
//
//   java -cp CLASSPATH Record.java
//
// CLASSPATH needs jackson-databind.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.math.*;
import java.text.SimpleDateFormat;
import java.util.*;
import java.util.concurrent.*;

public class Record {
  record Order(int price) implements Serializable {}

  public static void main(String[] args) throws Exception {
    var two = List.of("sales", "\u043a\u0430\u0434\u0440\u044b \u20ac");
    var pair = Map.of("a", 1);
    var shared = new ArrayList<>(two);
    Object[] objects = {
      shared, new LinkedList<>(two), new ArrayDeque<>(two), new HashSet<>(two), new LinkedHashSet<>(two),
      new TreeSet<>(two), new Vector<>(two), new CopyOnWriteArrayList<>(two), two, Set.of("a"), pair,
      two.stream().toList(), Arrays.asList("a", null), Collections.emptyList(), Collections.emptyMap(),
      Collections.singletonList("a"), Collections.singleton("a"), Collections.singletonMap("a", two),
      Collections.unmodifiableList(shared), Collections.synchronizedList(shared), Collections.unmodifiableMap(pair),
      new HashMap<>(pair), new LinkedHashMap<>(pair), new TreeMap<>(Map.of(2, "b", 1, "a")), new Hashtable<>(pair),
      new ConcurrentHashMap<>(pair), new String[] {"a", "a"}, new int[] {1, -2}, List.of(shared, shared),
      List.of(true, (byte) -1, 'c', (short) -2, -3, 9007199254740993L, 0.1f, 2.5, TimeUnit.DAYS, TimeUnit.DAYS),
      List.of(new BigDecimal("-1234.50"), BigInteger.TWO.pow(70), new Date(0), new UUID(-2, 5)),
      List.of(new Order(5)),
    };
    var format = new SimpleDateFormat("yyyy-MM-dd'T'HH:mm:ss.SSSX");
    format.setTimeZone(TimeZone.getTimeZone("UTC"));
    var json = new ObjectMapper().setDateFormat(format);
    try (var out = new PrintWriter("objects.tsv", "UTF-8")) {
      for (Object object : objects) {
        var bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(object);
        out.println(Base64.getEncoder().encodeToString(bytes.toByteArray()) + "\t" + json.writeValueAsString(object));
      }
    }
  }
}
