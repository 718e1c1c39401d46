// Rewrites camunda7.tsv with what Camunda 7's own JUEL, Spin and Joda-Time give
// for the expression in the first column. With their jars on the class path:
//
//   java Record.java camunda7.tsv variables.json
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.*;
import java.util.*;
import org.camunda.bpm.impl.juel.*;
import org.camunda.spin.Spin;
import org.camunda.spin.json.SpinJsonNode;
import org.joda.time.DateTime;

public class Record {
  public static Date now() { return new Date(1774699530250L); } // 2026-03-28T12:05:30.250Z
  public static DateTime dateTime() { return new DateTime(now()); }

  public static void main(String[] args) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone("Europe/Berlin"));
    Locale.setDefault(Locale.US);
    var factory = new ExpressionFactoryImpl();
    var lines = new ArrayList<String>();
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      String source = line.split("\t")[0], result;
      var context = new SimpleContext();
      Map<String, Object> variables = new ObjectMapper().readValue(Path.of(args[1]).toFile(), Map.class);
      variables.put("json", Spin.JSON(variables.get("order")));
      variables.forEach((name, x) -> context.setVariable(name, factory.createValueExpression(x, Object.class)));
      for (String name : List.of("now", "dateTime")) context.setFunction("", name, Record.class.getMethod(name));
      for (String name : List.of("S", "JSON")) context.setFunction("", name, Spin.class.getMethod(name, Object.class));
      try {
        Object x = factory.createValueExpression(context, source, Object.class).getValue(context);
        result = x == null ? "null" : type(x) + " " + x;
      } catch (RuntimeException e) {
        result = "error";
      }
      lines.add(source + "\t" + result);
    }
    Files.write(Path.of(args[0]), lines);
  }

  static String type(Object x) {
    if (x instanceof SpinJsonNode) return "Json";
    if (x instanceof Collection) return "List";
    if (x instanceof Map) return "Map";
    return x instanceof Character ? "String" : x.getClass().getSimpleName();
  }
}
