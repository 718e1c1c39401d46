import "bpmn-js-element-templates/dist/assets/element-templates.css";
import type Modeler from "bpmn-js/lib/Modeler";
import type { Element } from "bpmn-js/lib/model/Types";
import { CreateAppendElementTemplatesModule } from "bpmn-js-create-append-anything";
import { CloudElementTemplatesPropertiesProviderModule, ElementTemplatesPropertiesProviderModule } from "bpmn-js-element-templates";
import { Button, Dialog, toast } from "../../kit";
import { m } from "../../steps/messages";
import { dialectOfTemplate, type Template } from "../../steps/templates";
import type { Dialect } from "./dialect";

/** The editor's modules and settings for those of a workspace's templates that fit a dialect. */
export function withTemplates(all: Template[], dialect: Dialect) {
  const elementTemplates = all.filter((template) => dialectOfTemplate(template) === dialect);
  if (elementTemplates.length === 0) return {};
  const report = (events: { on(event: string, listener: (event: { errors: Error[] }) => void): void }) =>
    events.on("elementTemplates.errors", ({ errors }) => errors[0] && toast(errors[0].message, "danger"));
  report.$inject = ["eventBus"];
  const own =
    dialect === "camunda8"
      ? [CloudElementTemplatesPropertiesProviderModule, CreateAppendElementTemplatesModule]
      : [ElementTemplatesPropertiesProviderModule];
  return { modules: [{ __init__: [report] }, ...own], settings: { elementTemplates } };
}

export function TemplateChooser({ editor, element, onClose }: { editor: Modeler; element: Element; onClose: () => void }) {
  const templates = editor.get<{ getLatest(of: Element): Template[]; applyTemplate(to: Element, template: Template): void }>(
    "elementTemplates",
  );
  const apply = (template: Template) => {
    templates.applyTemplate(element, template);
    onClose();
  };
  return (
    <Dialog title={m.chooseTemplate} onClose={onClose}>
      <div class="dialog-body stack">
        {templates.getLatest(element).map((template) => (
          <Button key={template.id} onClick={() => apply(template)}>
            {template.name}
          </Button>
        ))}
      </div>
    </Dialog>
  );
}
