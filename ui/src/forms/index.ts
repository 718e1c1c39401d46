export { Answers, type Filled, type FormHandle } from "./Answers";
export { editableFields, formFieldSpec, newTicketFields } from "./fields";
