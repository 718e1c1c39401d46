package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.camunda.bpm.engine.form.FormField;
import org.camunda.bpm.engine.form.FormFieldValidationConstraint;
import org.camunda.bpm.engine.form.FormType;
import org.camunda.bpm.engine.form.StartFormData;
import org.camunda.bpm.engine.form.TaskFormData;
import org.camunda.bpm.engine.runtime.ProcessInstance;
import org.camunda.bpm.engine.variable.VariableMap;
import org.camunda.bpm.engine.variable.value.TypedValue;
import org.camunda.bpm.model.bpmn.instance.BaseElement;
import org.camunda.bpm.model.bpmn.instance.StartEvent;
import org.camunda.bpm.model.bpmn.instance.UserTask;
import org.camunda.bpm.model.bpmn.instance.camunda.CamundaFormData;
import org.camunda.bpm.model.bpmn.instance.camunda.CamundaFormField;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** Serves {@link FormService}. */
public final class Forms extends Service {
    private static final String START = "/process-definition/{processDefinitionId}/";
    private static final String TASK = "/task/{taskId}/";

    public Forms(Api api) {
        super(api);
    }

    public ProcessInstance submitStartForm(String definition, String businessKey, Map<String, Object> answers) {
        return api.record(
                ProcessInstance.class,
                api.at("POST " + START + "submit-form", definition)
                        .body(api.body("businessKey", businessKey, "variables", answers))
                        .send());
    }

    public ProcessInstance submitStartFormData(String definition, String businessKey, Map<String, Object> answers) {
        return submitStartForm(definition, businessKey, answers);
    }

    public void submitTaskForm(String task, Map<String, Object> answers) {
        api.at("POST " + TASK + "submit-form", task)
                .body(api.body("variables", answers))
                .send();
    }

    public void submitTaskFormData(String task, Map<String, Object> answers) {
        submitTaskForm(task, answers);
    }

    public VariableMap submitTaskFormWithVariablesInReturn(
            String task, Map<String, Object> answers, boolean deserialize) {
        return api.values()
                .readAll(
                        api.at("POST " + TASK + "submit-form", task)
                                .body(api.body("variables", answers, "withVariablesInReturn", true))
                                .send(),
                        deserialize);
    }

    private VariableMap variables(String owner, String id, Collection<String> names, boolean deserialize) {
        ObjectNode all = (ObjectNode) api.at("GET " + owner + "form-variables", id)
                .with("deserializeValues", false)
                .send();
        return api.values().readAll(names == null ? all : all.retain(names), deserialize);
    }

    public VariableMap getStartFormVariables(String definition) {
        return variables(START, definition, null, true);
    }

    public VariableMap getStartFormVariables(String definition, Collection<String> names, boolean deserialize) {
        return variables(START, definition, names, deserialize);
    }

    public VariableMap getTaskFormVariables(String task) {
        return variables(TASK, task, null, true);
    }

    public VariableMap getTaskFormVariables(String task, Collection<String> names, boolean deserialize) {
        return variables(TASK, task, names, deserialize);
    }

    public String getStartFormKey(String definition) {
        return api.at("GET " + START + "startForm", definition)
                .send()
                .path("key")
                .textValue();
    }

    public String getTaskFormKey(String definition, String taskKey) {
        return api.model(definition).getModelElementById(Api.required("taskDefinitionKey", taskKey))
                        instanceof UserTask task
                ? task.getCamundaFormKey()
                : null;
    }

    public InputStream getDeployedStartForm(String definition) {
        return api.at("GET " + START + "deployed-start-form", definition).stream();
    }

    public InputStream getDeployedTaskForm(String task) {
        return api.at("GET " + TASK + "deployed-form", task).stream();
    }

    public Object getRenderedStartForm(String definition) {
        return rendered(START, "startForm", definition);
    }

    public Object getRenderedTaskForm(String task) {
        return rendered(TASK, "form", task);
    }

    /** Returns null if the model gives no fields. */
    private String rendered(String owner, String description, String id) {
        Frame form = api.at("GET " + owner + "rendered-form", id).send(true);
        if (form == null) {
            api.at("GET " + owner + description, id).send(); // it throws if the owner is what is missing
            return null;
        }
        return new String(form.body(), StandardCharsets.UTF_8);
    }

    public StartFormData getStartFormData(String id) {
        JsonNode definition =
                api.at("GET /process-definition/{processDefinitionId}", id).send();
        List<StartEvent> starts = List.copyOf(api.model(id)
                .getModelElementById(definition.get("key").asText())
                .getChildElementsByType(StartEvent.class));
        BaseElement start = starts.stream()
                .filter(event -> event.getEventDefinitions().isEmpty())
                .findFirst()
                .orElse(starts.get(0));
        ObjectNode json = describe(api.at("GET " + START + "startForm", id).send(), definition)
                .set("processDefinition", definition);
        return Facade.of(
                StartFormData.class, new Data(api, StartFormData.class, json, start, getStartFormVariables(id)));
    }

    public TaskFormData getTaskFormData(String id) {
        JsonNode task = api.at("GET /task/{taskId}", id).send();
        String definition = task.get("processDefinitionId").textValue();
        if (definition == null) {
            return null;
        }
        ObjectNode json = describe(
                        api.at("GET " + TASK + "form", id).send(),
                        api.at("GET /process-definition/{processDefinitionId}", definition)
                                .send())
                .set("task", task);
        BaseElement element = api.model(definition)
                .getModelElementById(task.get("taskDefinitionKey").asText());
        return Facade.of(
                TaskFormData.class, new Data(api, TaskFormData.class, json, element, getTaskFormVariables(id)));
    }

    private static ObjectNode describe(JsonNode form, JsonNode definition) {
        return Json.object(
                "formKey",
                form.get("key"),
                "camundaFormRef",
                form.get("camundaFormRef"),
                "deploymentId",
                definition.get("deploymentId"));
    }

    /** A form whose fields are read from the model, with the values that the server gives them. */
    static final class Data extends Record {
        private final BaseElement owner;
        private final VariableMap values;

        Data(Api api, Class<?> type, ObjectNode json, BaseElement owner, VariableMap values) {
            super(api, type, json);
            this.owner = owner;
            this.values = values;
        }

        public List<FormField> getFormFields() {
            return Stream.ofNullable(owner.getExtensionElements())
                    .flatMap(extensions -> extensions.getChildElementsByType(CamundaFormData.class).stream())
                    .flatMap(form -> form.getCamundaFormFields().stream())
                    .map(field -> Facade.of(
                            FormField.class, new Field(api, field, values.getValueTyped(field.getCamundaId()))))
                    .collect(Collectors.toList());
        }
    }

    /** Serves {@link FormField} and its {@link FormType}. */
    record Field(Api api, CamundaFormField field, TypedValue value) {
        public String getId() {
            return field.getCamundaId();
        }

        public String getLabel() {
            return field.getCamundaLabel();
        }

        public FormType getType() {
            return Facade.of(FormType.class, this);
        }

        public String getTypeName() {
            return field.getCamundaType();
        }

        public String getName() {
            return getTypeName();
        }

        public TypedValue getValue() {
            return value;
        }

        public Object getDefaultValue() {
            return value == null ? null : value.getValue();
        }

        public boolean isBusinessKey() {
            return getId().equals(field.getParentElement().getAttributeValue("businessKey"));
        }

        public Object getInformation(String key) {
            Map<String, String> options = new LinkedHashMap<>();
            field.getCamundaValues().forEach(option -> options.put(option.getCamundaId(), option.getCamundaName()));
            return switch (getTypeName() + "." + key) {
                case "enum.values" -> options;
                case "date.datePattern" -> Objects.toString(field.getCamundaDatePattern(), "dd/MM/yyyy");
                default -> null;
            };
        }

        public Map<String, String> getProperties() {
            Map<String, String> properties = new LinkedHashMap<>();
            Stream.ofNullable(field.getCamundaProperties())
                    .flatMap(all -> all.getCamundaProperties().stream())
                    .forEach(property -> properties.put(property.getCamundaId(), property.getCamundaValue()));
            return properties;
        }

        public List<FormFieldValidationConstraint> getValidationConstraints() {
            return Stream.ofNullable(field.getCamundaValidation())
                    .flatMap(validation -> validation.getCamundaConstraints().stream())
                    .map(rule -> api.record(
                            FormFieldValidationConstraint.class,
                            Json.object("name", rule.getCamundaName()).put("configuration", rule.getCamundaConfig())))
                    .collect(Collectors.toList());
        }
    }
}
