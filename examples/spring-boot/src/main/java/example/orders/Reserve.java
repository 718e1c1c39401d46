package example.orders;

import java.util.List;
import org.camunda.bpm.engine.delegate.BpmnError;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.Expression;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/** Reserves an order's items in the application's own database. */
@Component
public class Reserve implements JavaDelegate {
    private final JdbcTemplate database;
    private Expression warehouse;

    public Reserve(JdbcTemplate database) {
        this.database = database;
    }

    @Override
    public void execute(DelegateExecution execution) {
        List<?> items = (List<?>) execution.getVariable("items");
        if (items.stream().anyMatch(item -> ((Item) item).quantity() > 100)) {
            throw new BpmnError("sold-out");
        }
        database.update(
                "INSERT INTO reservations VALUES (?, ?)",
                execution.getProcessBusinessKey(),
                warehouse.getValue(execution));
        if (items.isEmpty()) {
            throw new IllegalStateException("The order is empty");
        }
    }

    public void release(String order) {
        database.update("DELETE FROM reservations WHERE order_number = ?", order);
    }
}
