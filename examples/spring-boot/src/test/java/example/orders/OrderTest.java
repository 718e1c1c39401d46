package example.orders;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.camunda.bpm.engine.test.assertions.bpmn.BpmnAwareTests.assertThat;
import static org.camunda.bpm.engine.test.assertions.bpmn.BpmnAwareTests.complete;
import static org.camunda.bpm.engine.test.assertions.bpmn.BpmnAwareTests.execute;
import static org.camunda.bpm.engine.test.assertions.bpmn.BpmnAwareTests.job;
import static org.camunda.bpm.engine.test.assertions.bpmn.BpmnAwareTests.jobQuery;
import static org.camunda.bpm.engine.test.assertions.bpmn.BpmnAwareTests.task;

import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.runtime.ProcessInstance;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;

@SpringBootTest(properties = "camunda.bpm.job-execution.enabled=false")
class OrderTest {
    @Autowired
    RuntimeService runtime;

    @Autowired
    JdbcTemplate database;

    @AfterEach
    void resetClock() {
        ClockUtil.reset();
    }

    ProcessInstance order(String number, Item... items) {
        return runtime.startProcessInstanceByKey("order", number, Map.of("items", List.of(items)));
    }

    List<String> reservations(String number) {
        return database.queryForList("SELECT warehouse FROM reservations WHERE order_number = ?", String.class, number);
    }

    @Test
    void aSmallOrderIsReservedAndPaid() {
        ProcessInstance order = order("A-1", new Item("pen", 3, 150));
        assertThat(order)
                .isWaitingAt("payment")
                .isWaitingFor("paid")
                .variables()
                .containsEntry("total", 450L);
        assertThat(reservations("A-1")).containsExactly("north");

        runtime.correlateMessage("paid", "A-1");
        assertThat(order).isEnded().hasPassedInOrder("price", "reserve", "payment", "done");
    }

    @Test
    void aListenerRefusesTheCompletionAndTheTaskStays() {
        ProcessInstance order = order("A-2", new Item("desk", 2, 60_000));
        assertThat(order).isWaitingAt("approve").task().isAssignedTo("manager");

        assertThatThrownBy(() -> complete(task(), Map.of("discount", -1)))
                .hasRootCauseInstanceOf(IllegalArgumentException.class);
        assertThat(order).isWaitingAt("approve").variables().doesNotContainKey("discount");

        complete(task(), Map.of("discount", 10));
        assertThat(order).isWaitingAt("payment");
    }

    @Test
    void aBpmnErrorTakesTheBoundaryEvent() {
        assertThat(order("A-3", new Item("clip", 500, 1)))
                .isEnded()
                .hasPassed("refused")
                .hasNotPassed("payment");
    }

    @Test
    void anExceptionUndoesTheStartAndTheDelegatesOwnWrites() {
        assertThatThrownBy(() -> order("A-4"))
                .isInstanceOf(IllegalStateException.class)
                .hasMessage("The order is empty");
        assertThat(runtime.createProcessInstanceQuery()
                        .processInstanceBusinessKey("A-4")
                        .count())
                .isZero();
        assertThat(reservations("A-4")).isEmpty();
    }

    @Test
    void anUnpaidOrderLapsesAfterTwoWeeks() {
        ClockUtil.setCurrentTime(Date.from(Instant.parse("2030-01-01T12:00:00Z")));
        ProcessInstance order = order("A-5", new Item("pen", 1, 150));
        assertThat(order).job("overdue").hasDueDate(Date.from(Instant.parse("2030-01-15T12:00:00Z")));
        assertThat(jobQuery().processInstanceId(order.getId()).executable().count())
                .isZero();

        ClockUtil.setCurrentTime(Date.from(Instant.parse("2030-01-16T12:00:00Z")));
        execute(job(jobQuery().executable(), order));
        assertThat(order).isEnded().hasPassed("lapsed");
        assertThat(reservations("A-5")).isEmpty();
    }
}
