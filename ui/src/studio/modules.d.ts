// These libraries ship no types.
declare module "@bpmn-io/dmn-migrate" {
  export function migrateDiagram(xml: string): Promise<string>;
}
declare module "@bpmn-io/properties-panel";
declare module "bpmn-js-create-append-anything";
declare module "bpmn-js-i18n/*";
declare module "bpmn-js-properties-panel";
declare module "camunda-bpmn-js-behaviors/*";
declare module "dmn-js-properties-panel";
declare module "dmn-js-shared/*";

declare module "dmn-js/lib/Modeler" {
  export interface View {
    type: string;
    element: { id: string; name?: string };
  }
  export interface Viewer {
    get<T>(service: string): T;
    on(event: string, listener: () => void): void;
  }
  export default class Modeler {
    constructor(options: object);
    importXML(xml: string, options: { open: boolean }): Promise<{ warnings: Error[] }>;
    saveXML(options: { format: boolean }): Promise<{ xml: string }>;
    getViews(): View[];
    getActiveViewer(): Viewer;
    open(view: View): Promise<unknown>;
    on(event: "viewer.created", listener: (event: { viewer: Viewer }) => void): void;
    on(event: "views.changed", listener: (event: { views: View[]; activeView?: View }) => void): void;
    destroy(): void;
  }
}
declare module "bpmn-js-element-templates";
