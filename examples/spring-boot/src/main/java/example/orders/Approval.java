package example.orders;

import org.camunda.bpm.engine.delegate.DelegateTask;
import org.camunda.bpm.engine.delegate.TaskListener;
import org.springframework.stereotype.Component;

/** Assigns an approval, and refuses to complete it with a discount that is out of range. */
@Component
public class Approval implements TaskListener {
    @Override
    public void notify(DelegateTask task) {
        if (EVENTNAME_CREATE.equals(task.getEventName())) {
            task.setAssignee("manager");
        } else if (task.getVariable("discount") instanceof Integer percent && (percent < 0 || percent > 50)) {
            throw new IllegalArgumentException("A discount is 0 to 50 per cent");
        }
    }
}
