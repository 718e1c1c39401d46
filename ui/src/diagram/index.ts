import { lazy } from "../kit";

/** A read-only BPMN diagram, which fills its parent. Its code loads on demand. */
export const Diagram = lazy(() => import("./Viewer"));
export type { DiagramBadge, DiagramProps, Marker } from "./Viewer";
