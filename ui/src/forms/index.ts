export { Answers, type Filled, type FormHandle } from "./Answers";
export { formFieldSpec, ticketFieldSpec } from "./fields";
