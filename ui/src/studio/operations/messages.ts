import { messages } from "../../i18n";
import { english } from "./messages.en";
import { russian } from "./messages.ru";

export const m = messages(english, russian);
