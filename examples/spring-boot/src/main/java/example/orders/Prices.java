package example.orders;

import java.util.List;
import org.springframework.stereotype.Component;

/** A bean that the model's expressions call. */
@Component
public class Prices {
    public long total(List<Item> items) {
        return items.stream().mapToLong(item -> item.quantity() * item.cents()).sum();
    }

    public boolean isLarge(long cents) {
        return cents >= 100_000;
    }
}
