package potok.engine.api;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.camunda.commons.utils.IoUtil;

/** Adds Camunda's words to the errors that applications know by them. */
final class Wordings {
    private static final String ELEMENT = "(?:\"[^\"]*\" \\()?([^\\s:()]+)\\)?";
    private static final Map<Pattern, String> KINDS = load();

    private Wordings() {}

    private static Map<Pattern, String> load() {
        List<String> lines = IoUtil.inputStreamAsString(Wordings.class.getResourceAsStream("wordings.txt"))
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .toList();
        Map<Pattern, String> kinds = new LinkedHashMap<>();
        for (int i = 0; i < lines.size(); i += 2) {
            kinds.put(
                    Pattern.compile(lines.get(i).replace("{id}", ELEMENT)),
                    lines.get(i + 1).strip());
        }
        return kinds;
    }

    /** Returns a message of Potok's, with Camunda's before it if its kind is known. */
    static String of(String message) {
        for (Map.Entry<Pattern, String> kind : KINDS.entrySet()) {
            Matcher found = kind.getKey().matcher(message);
            if (found.find()) {
                StringBuilder words = new StringBuilder();
                found.appendReplacement(words, kind.getValue());
                return words.substring(found.start()) + " (" + message + ")";
            }
        }
        return message;
    }
}
