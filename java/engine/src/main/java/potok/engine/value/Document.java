package potok.engine.value;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.module.SimpleModule;
import java.io.IOException;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.Temporal;
import java.time.temporal.TemporalAmount;
import java.util.ArrayList;
import java.util.Date;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.camunda.bpm.engine.ProcessEngineException;

/**
 * An object as a decision reads it.
 *
 * @param dates the paths of the texts in the JSON that stand for dates, times and durations; "*" is any item
 */
public record Document(String json, Set<List<String>> dates) {
    private static final ObjectMapper MAPPER = new ObjectMapper()
            .disable(SerializationFeature.FAIL_ON_EMPTY_BEANS)
            .registerModule(new SimpleModule()
                    .addSerializer(Date.class, new Dates())
                    .addSerializer(Temporal.class, new Dates())
                    .addSerializer(TemporalAmount.class, new Dates())
                    .addSerializer(Optional.class, new Optionals()));

    public static Document of(Object value) {
        Set<List<String>> dates = new LinkedHashSet<>();
        try {
            Document paths = new Document(null, dates);
            return new Document(
                    MAPPER.writer().withAttribute(Document.class, paths).writeValueAsString(value), dates);
        } catch (JsonProcessingException e) {
            throw new ProcessEngineException(
                    "A decision cannot read this " + value.getClass().getName() + ": " + e.getOriginalMessage(), e);
        }
    }

    private static final class Optionals extends JsonSerializer<Object> {
        @Override
        public void serialize(Object value, JsonGenerator out, SerializerProvider provider) throws IOException {
            provider.defaultSerializeValue(((Optional<?>) value).orElse(null), out);
        }
    }

    private static final class Dates extends JsonSerializer<Object> {
        @Override
        public void serialize(Object value, JsonGenerator out, SerializerProvider provider) throws IOException {
            List<String> path = new ArrayList<>();
            for (JsonStreamContext at = out.getOutputContext(); !at.inRoot(); at = at.getParent()) {
                path.add(0, at.inArray() ? "*" : at.getCurrentName());
            }
            ((Document) provider.getAttribute(Document.class)).dates().add(path);
            out.writeString(text(value));
        }

        /** Returns FEEL's notation. Text with an offset is read as a java.util.Date, so any other names its zone. */
        private static String text(Object value) {
            if (value instanceof Date date) {
                return new Date(date.getTime()).toInstant().toString();
            } else if (value instanceof OffsetDateTime time) {
                return text(time.toZonedDateTime());
            } else if (value instanceof ZonedDateTime time) {
                return time.getZone() instanceof ZoneOffset
                        ? text(time.withZoneSameInstant(ZoneOffset.UTC).toLocalDateTime()) + "@Etc/UTC"
                        : text(time.toLocalDateTime()) + "@" + time.getZone();
            } else if (value instanceof LocalDateTime time) {
                return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
            }
            return value instanceof LocalTime time ? DateTimeFormatter.ISO_LOCAL_TIME.format(time) : value.toString();
        }
    }
}
