import { lazy } from "../kit";

/** A form-js form. Its code loads on demand. */
export const FormView = lazy(() => import("./FormView"));
export type { Filled, FormHandle } from "./FormView";
