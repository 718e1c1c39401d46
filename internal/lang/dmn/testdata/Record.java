// Records what Camunda 7 answers for the cases in camunda7.tsv, whose columns are a
// decision of camunda7.dmn, its variables, and the rows of the result or "error".
//
//   java -Duser.timezone=UTC -cp CLASSPATH Record.java
//
// CLASSPATH needs camunda-engine-dmn 7.24 with its dependencies, and jackson-databind.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.FileInputStream;
import java.nio.file.*;
import java.util.*;
import org.camunda.bpm.dmn.engine.*;

public class Record {
  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Exception {
    DmnEngine engine = DmnEngineConfiguration.createDefaultDmnEngineConfiguration().buildEngine();
    var model = engine.parseDecisionRequirementsGraph(new FileInputStream("camunda7.dmn"));
    Path file = Path.of("camunda7.tsv");
    List<String> lines = new ArrayList<>();
    for (String line : Files.readAllLines(file)) {
      String[] column = line.split("\t");
      Map<String, Object> variables = new ObjectMapper().readValue(column[1], Map.class);
      String answer;
      try {
        answer = engine.evaluateDecision(model.getDecision(column[0]), variables).getResultList()
            .stream().map(Record::show).toList().toString();
      } catch (RuntimeException e) {
        answer = "error";
      }
      lines.add(column[0] + "\t" + column[1] + "\t" + answer);
    }
    Files.write(file, lines);
  }

  static String show(Map<String, Object> row) {
    var shown = new TreeMap<String, Object>();
    row.forEach((name, v) -> shown.put(name,
        v instanceof Date d ? "Date " + d.toInstant()
        : v instanceof Number n ? n.getClass().getSimpleName() + " "
            + new java.math.BigDecimal(n.toString()).stripTrailingZeros().toPlainString()
        : v));
    return shown.toString();
  }
}
