// Prints the results of Camunda 7's FEEL in Java's serialisation, and as Jackson writes them.
//
//   java -cp camunda7.jar RecordFeel.java > feel.tsv
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.ObjectOutputStream;
import java.util.Base64;
import java.util.List;
import org.camunda.bpm.dmn.feel.impl.scala.ScalaFeelEngine;
import org.camunda.bpm.engine.variable.Variables;

public class RecordFeel {
  public static void main(String[] args) throws Exception {
    var feel = new ScalaFeelEngine(List.of());
    for (String expression : List.of(
        "[]", "[\"Seafood\", \"Halal\"]", "[1, 2.5, true, null]", "[[1], [], [2, 3]]", "for i in 1..3 return i * i",
        "split(\"a,b\", \",\")", "{}", "{a: 1}", "{b: 1, a: [\"x\"], c: {d: null}, e: \"f\"}",
        "{a: 1, b: 2, c: 3, d: 4, e: 5, f: 6}", "[{a: 1}, {a: 2}]", "get entries({a: 1})")) {
      Object result = feel.evaluateSimpleExpression(expression, Variables.emptyVariableContext());
      var bytes = new ByteArrayOutputStream();
      try (var out = new ObjectOutputStream(bytes)) {
        out.writeObject(result);
      }
      String json = new ObjectMapper().writeValueAsString(result);
      System.out.println(Base64.getEncoder().encodeToString(bytes.toByteArray()) + "\t" + json);
    }
  }
}
