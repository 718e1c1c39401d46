package potok.peer;

import java.util.List;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.impl.context.Context;
import org.camunda.bpm.engine.impl.history.event.HistoricActivityInstanceEventEntity;
import org.camunda.bpm.engine.impl.history.event.HistoryEvent;
import org.camunda.bpm.engine.impl.history.event.HistoryEventTypes;
import org.camunda.bpm.engine.impl.history.handler.HistoryEventHandler;

/** Fails a transaction that loops without waiting, which would otherwise fill the heap. */
final class RunawayGuard implements HistoryEventHandler {
  private static final class Count {
    Object transaction;
    int activities;
  }

  private final ThreadLocal<Count> counts = ThreadLocal.withInitial(Count::new);
  private final int limit;

  RunawayGuard(int limit) {
    this.limit = limit;
  }

  @Override
  public void handleEvent(HistoryEvent event) {
    if (!(event instanceof HistoricActivityInstanceEventEntity)
        || !event.isEventOfType(HistoryEventTypes.ACTIVITY_INSTANCE_START)) {
      return;
    }
    Count count = counts.get();
    if (count.transaction != Context.getCommandContext()) {
      count.transaction = Context.getCommandContext();
      count.activities = 0;
    }
    if (++count.activities > limit) {
      throw new ProcessEngineException("runaway transaction: more than " + limit + " activities");
    }
  }

  @Override
  public void handleEvents(List<HistoryEvent> events) {
    events.forEach(this::handleEvent);
  }
}
