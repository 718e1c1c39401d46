package potok.peer;

import java.util.Set;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.ProcessEngines;
import org.camunda.bpm.engine.rest.spi.ProcessEngineProvider;

/** Tells the REST API where the engine is. */
public final class Engines implements ProcessEngineProvider {
  @Override
  public ProcessEngine getDefaultProcessEngine() {
    return getProcessEngine(ProcessEngines.NAME_DEFAULT);
  }

  @Override
  public ProcessEngine getProcessEngine(String name) {
    return ProcessEngines.getProcessEngines().get(name);
  }

  @Override
  public Set<String> getProcessEngineNames() {
    return ProcessEngines.getProcessEngines().keySet();
  }
}
