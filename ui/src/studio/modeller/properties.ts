import { isTextFieldEntryEdited, SelectEntry, TextFieldEntry } from "@bpmn-io/properties-panel";
import type BpmnFactory from "bpmn-js/lib/features/modeling/BpmnFactory";
import type Modeling from "bpmn-js/lib/features/modeling/Modeling";
import type { Element, ModdleElement } from "bpmn-js/lib/model/Types";
import { getBusinessObject, is, isAny } from "bpmn-js/lib/util/ModelUtil";
import { type Dialect, namespaces } from "./dialect";
import { m } from "./messages";

/** A line of text in the properties panel. */
interface Property {
  id: keyof typeof m.properties;
  get(): string | undefined;
  set(value: string | undefined): void;
  /** The labels of its values, if it is a choice. */
  options?: Record<string, string>;
}

interface Group {
  id: string;
  label: string;
  entries: object[];
}

const attributes = (type: string, names: string) => ({
  name: `${type}Attributes`,
  isAbstract: true,
  extends: [`bpmn:${type}`],
  properties: names.split(" ").map((name) => ({ name, isAttr: true, type: "String" })),
});

const extension = (name: string, names: string) => ({ name, superClass: ["Element"], properties: attributes(name, names).properties });

/** Potok's own attributes, which say in a plain BPMN model what the standard leaves open. */
export const potokModdle = {
  name: "Potok",
  prefix: "potok",
  uri: namespaces.bpmn,
  // An element is written in the style of the last package that extends its type.
  xml: { tagAlias: "lowerCase" },
  types: [
    attributes(
      "FlowNode",
      "status outcome waiting workingHours approval approvalReason approvalReminder jobType retries decision resultVariable assignee candidateUsers candidateGroups form",
    ),
    attributes("Message", "correlationKey"),
    extension("Input", "target source"),
    extension("Header", "key value"),
  ],
};

/** Reads and writes the properties of one element. */
class Properties {
  private readonly object: ModdleElement;

  constructor(
    private readonly element: Element,
    private readonly modeling: Modeling,
    private readonly factory: BpmnFactory,
  ) {
    this.object = getBusinessObject(element);
  }

  private update(object: ModdleElement, values: object) {
    this.modeling.updateModdleProperties(this.element, object, values);
  }

  private create(type: string, parent: ModdleElement, values: object): ModdleElement {
    return Object.assign(this.factory.create(type, values), { $parent: parent });
  }

  attribute(id: Property["id"], object = this.object, name = `potok:${id}`): Property {
    return { id, get: () => object.get(name), set: (value) => this.update(object, { [name]: value }) };
  }

  expression(id: Property["id"], object: ModdleElement, name: string = id): Property {
    return {
      id,
      get: () => object.get(name)?.body,
      set: (body) => this.update(object, { [name]: body ? this.create("bpmn:FormalExpression", object, { body }) : undefined }),
    };
  }

  /** An extension property. One command writes it, so that one undo takes it back. */
  vendorProperty(id: Property["id"], prefix: string, list: string): Property {
    const extensions = (): ModdleElement[] => this.object.extensionElements?.get("values") ?? [];
    const isHolder = (extension: ModdleElement) => is(extension, `${prefix}:Properties`);
    const all = (): ModdleElement[] => extensions().find(isHolder)?.get(list) ?? [];
    return {
      id,
      get: () => all().find((property) => property.name === id)?.value,
      set: (value) => {
        const container = this.create("bpmn:ExtensionElements", this.object, {});
        const holder = this.create(`${prefix}:Properties`, container, { [list]: all().filter((property) => property.name !== id) });
        if (value) holder.get(list).push(this.create(`${prefix}:Property`, holder, { name: id, value }));
        container.values = [...extensions().filter((extension) => !isHolder(extension)), ...(holder.get(list).length ? [holder] : [])];
        this.update(this.object, { extensionElements: container.values.length ? container : undefined });
      },
    };
  }

  /** What an element means for a ticket. */
  ticket(dialect: Dialect): Property[] {
    if (!is(this.element, "bpmn:FlowNode")) return [];
    const property = {
      bpmn: (id: Property["id"]) => this.attribute(id),
      camunda7: (id: Property["id"]) => this.vendorProperty(id, "camunda", "values"),
      camunda8: (id: Property["id"]) => this.vendorProperty(id, "zeebe", "properties"),
    }[dialect];
    const holdsTokens = isAny(this.element, ["bpmn:Activity", "bpmn:IntermediateCatchEvent", "bpmn:EventBasedGateway"]);
    const startsProcess = is(this.element, "bpmn:StartEvent") && !this.object.$parent?.triggeredByEvent;
    const isTimer = is(this.object.eventDefinitions?.[0], "bpmn:TimerEventDefinition") && !startsProcess;
    // A mark that has stayed on a replaced element can still be taken off.
    const optional = (fits: boolean, entry: Property) => (fits || entry.get() ? [entry] : []);
    return [
      property("status"),
      ...(is(this.element, "bpmn:EndEvent") ? [{ ...property("outcome"), options: m.outcomes }] : []),
      ...optional(holdsTokens, { ...property("waiting"), options: m.waits }),
      ...optional(is(this.element, "bpmn:UserTask"), { ...property("approval"), options: m.approvals }),
      ...optional(!!property("approval").get(), { ...property("approvalReason"), options: m.reasons }),
      ...optional(!!property("approval").get(), property("approvalReminder")),
      ...optional(isTimer, property("workingHours")),
    ];
  }

  /** What runs an element of a plain model. */
  execution(): Property[] {
    const { element, object } = this;
    const own = (...ids: Property["id"][]) => ids.map((id) => this.attribute(id));
    const event: ModdleElement = object.eventDefinitions?.[0];
    const message: ModdleElement = (event ?? object).messageRef;
    const throws = is(element, "bpmn:ThrowEvent");
    if (is(element, "bpmn:SequenceFlow")) return [this.expression("conditionExpression", object)];
    if (is(element, "bpmn:UserTask")) return own("assignee", "candidateGroups", "candidateUsers", "form");
    if (is(element, "bpmn:BusinessRuleTask")) return own("decision", "resultVariable");
    if (is(element, "bpmn:ScriptTask")) return [this.attribute("script", object, "script"), ...own("resultVariable")];
    if (is(element, "bpmn:CallActivity")) return [this.attribute("calledElement", object, "calledElement")];
    if (is(event, "bpmn:ConditionalEventDefinition")) return [this.expression("conditionExpression", event, "condition")];
    if (isAny(element, ["bpmn:ServiceTask", "bpmn:SendTask"]) || (throws && is(event, "bpmn:MessageEventDefinition"))) {
      return own("jobType", "retries");
    }
    if (is(element, "bpmn:StartEvent") && !event) return own("form");
    return message ? [this.attribute("correlationKey", message)] : [];
  }
}

/** A bpmn-js module that adds the ticket status to the panel and, for plain BPMN, Potok's attributes. */
export function propertiesModule(dialect: Dialect) {
  function register(
    panel: { registerProvider(priority: number, provider: object): void },
    modeling: Modeling,
    factory: BpmnFactory,
    debounce: unknown,
  ) {
    const Entry = ({ element, id, property }: { element: Element; id: string; property: Property }) => {
      const [label, description] = m.properties[property.id];
      const { get, set, options } = property;
      if (!options) return TextFieldEntry({ element, id, label, description, debounce, getValue: get, setValue: set });
      const getOptions = () => Object.entries(options).map(([value, label]) => ({ value, label }));
      const setValue = (value: string) => set(value || undefined);
      return SelectEntry({ element, id, label, description, getOptions, getValue: () => get() ?? "", setValue });
    };
    const group = (id: string, label: string, properties: Property[]) => ({
      id,
      label,
      shouldOpen: true,
      entries: properties.map((property) => ({ id: `potok-${property.id}`, property, component: Entry, isEdited: isTextFieldEntryEdited })),
    });
    // The low priority runs it after the dialect's own provider.
    panel.registerProvider(100, {
      getGroups: (element: Element) => (groups: Group[]) => {
        const properties = new Properties(element, modeling, factory);
        const added = [
          group("potok-ticket", m.ticket, properties.ticket(dialect)),
          group("potok-execution", m.execution, dialect === "bpmn" ? properties.execution() : []),
        ];
        return groups.toSpliced(1, 0, ...added.filter(({ entries }) => entries.length));
      },
    });
  }
  register.$inject = ["propertiesPanel", "modeling", "bpmnFactory", "debounceInput"];
  return { __init__: [register] };
}
