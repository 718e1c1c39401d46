package potok.engine.value;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.util.Base64;
import org.camunda.bpm.engine.ProcessEngineException;

/** Java's own serialisation, in base64, with the application's class loader. */
public final class JavaSerialization {
    /** What a stream from somebody other than the application may hold, as any other class could run code. */
    private static final ObjectInputFilter PLAIN_VALUES = ObjectInputFilter.Config.createFilter(
            "maxdepth=50;maxarray=1000000;java.lang.*;java.util.*;java.math.*;java.time.*;!*");

    private JavaSerialization() {}

    public static Class<?> load(String name) throws ClassNotFoundException {
        try {
            return Class.forName(name, false, Thread.currentThread().getContextClassLoader());
        } catch (ClassNotFoundException e) {
            return Class.forName(name, false, JavaSerialization.class.getClassLoader());
        }
    }

    static boolean exists(String name) {
        return JavaSerialization.class.getResource("/" + name.replace('.', '/') + ".class") != null;
    }

    static String write(Object value) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        } catch (IOException e) {
            throw new ProcessEngineException("Cannot serialize object of " + value.getClass() + ": " + e, e);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    static Object read(String text, boolean trusted) throws IOException, ClassNotFoundException {
        try (ObjectInputStream in =
                new ObjectInputStream(
                        new ByteArrayInputStream(Base64.getMimeDecoder().decode(text))) {
                    @Override
                    protected Class<?> resolveClass(ObjectStreamClass type) throws IOException, ClassNotFoundException {
                        try {
                            return load(type.getName());
                        } catch (ClassNotFoundException e) {
                            return super.resolveClass(type);
                        }
                    }
                }) {
            if (!trusted) {
                in.setObjectInputFilter(PLAIN_VALUES);
            }
            return in.readObject();
        } catch (InvalidClassException e) {
            throw trusted
                    ? e
                    : new IOException(
                            "Java serialization format is prohibited for an object that a REST client sent; send it as JSON",
                            e);
        }
    }
}
