// Records what Camunda 7 makes of the cells in cells.tsv and the expressions in spellings.tsv.
// A cell tests the variable v, which takes each value of the first line in turn.
//
//   java -Duser.timezone=UTC -cp CLASSPATH RecordCells.java
//
// CLASSPATH is as for Record.java.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayInputStream;
import java.nio.file.*;
import java.util.*;
import org.camunda.bpm.dmn.engine.*;

public class RecordCells {
  static final DmnEngine ENGINE = DmnEngineConfiguration.createDefaultDmnEngineConfiguration().buildEngine();
  static final String MODEL = """
      <definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="m" name="m" namespace="m"
          xmlns:camunda="http://camunda.org/schema/1.0/dmn"><decision id="d" name="d"><decisionTable>
        <input id="i" camunda:inputVariable="v"><inputExpression><text/></inputExpression></input>
        <output id="o" name="o"/>
        <rule id="r"><inputEntry><text><![CDATA[%s]]></text></inputEntry>
          <outputEntry><text><![CDATA[%s]]></text></outputEntry></rule>
      </decisionTable></decision></definitions>""";

  public static void main(String[] args) throws Exception {
    List<String> cells = Files.readAllLines(Path.of("cells.tsv"));
    String[] inputs = cells.get(0).split("\t");
    for (int line = 1; line < cells.size(); line++) {
      String[] row = Arrays.copyOf(cells.get(line).split("\t"), inputs.length);
      for (int i = 1; i < inputs.length; i++) {
        row[i] = decide(row[0], "\"hit\"", new ObjectMapper().readValue(inputs[i], Object.class));
      }
      cells.set(line, String.join("\t", row));
    }
    Files.write(Path.of("cells.tsv"), cells);

    Path spellings = Path.of("spellings.tsv");
    Files.write(spellings, Files.readAllLines(spellings).stream().map(line -> line.split("\t")[0])
        .map(text -> text + "\t" + decide("-", "string(" + text + ")", 0)).toList());
  }

  static String decide(String cell, String output, Object input) {
    var variables = new HashMap<String, Object>(Map.of("limit", 3, "yes", true, "no", false));
    variables.put("v", input);
    try {
      var model = new ByteArrayInputStream(MODEL.formatted(cell, output).getBytes());
      var result = ENGINE.evaluateDecision("d", model, variables);
      return result.isEmpty() ? "miss" : String.valueOf(result.getSingleResult().get("o"));
    } catch (RuntimeException e) {
      return "error";
    }
  }
}
