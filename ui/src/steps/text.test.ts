import { expect, test } from "vitest";
import { insertion, namesIn, sourceOf, textOf } from "./text";

test.each([
  ["text", 'Привет, "{{name}}"!\n', '="Привет, \\"" + string(get or else(name, "")) + "\\"!\\n"'],
  ["body", '{"a": {"b": "{{x.y}}"}}', '="{\\"a\\": {\\"b\\": \\"" + string(get or else(x.y, "")) + "\\"}}"'],
  ["url", "https://h/{{id}}?k={{secrets.K}}", '="https://h/" + string(id) + "?k={{secrets.K}}"'],
  ["fields.a", "{{cost centre}}", "=`cost centre`"],
  ["authentication.token", "{{secrets.K}}", "{{secrets.K}}"],
  ["text", '=if a then "b" else string(c)', '=if a then "b" else string(c)'],
  ["text", "=a + 1", "=a + 1"],
  ["internal", "=true", "=true"],
])("the input %s keeps %j in FEEL", (input, text, source) => {
  expect(sourceOf(input, text, "feel")).toBe(source);
  expect(textOf(input, source, "feel")).toBe(text);
});

test("Camunda 7 gets JUEL, and keeps its other expressions", () => {
  const source = `Hi \${name}, \${a + 1} {{secrets.K}}`;
  const text = `Hi {{name}}, \${a + 1} {{secrets.K}}`;
  expect([sourceOf("text", text, "juel"), textOf("text", source, "juel")]).toEqual([source, text]);
});

test("slips give the same model as clean text", () => {
  expect(sourceOf("url", " https://h/a/ {{ id }} ", "feel")).toBe('="https://h/a/" + string(id)');
  expect(sourceOf("authentication.token", "{{ Secret.K }}", "feel")).toBe("{{secrets.K}}");
  expect(sourceOf("to", "{{email}} ", "feel")).toBe("=email");
});

test("a trial asks for each variable, known or not", () => {
  expect(namesIn("{{nmae}} {{a.b}} {{secret.K}}", "feel", ["name"])).toEqual(["nmae", "a"]);
  expect(namesIn('="name" + role', "feel", ["name", "role"])).toEqual(["role"]);
});

test("an insertion fits the place of the cursor", () => {
  const at = (before: string) => insertion(before, "name", "feel");
  expect(["Hi ", "={a: ", '="Hi ', '="Hi "'].map(at)).toEqual(["{{name}}", "name", '" + string(name) + "', " + string(name)"]);
});
