import "@fontsource-variable/inter/wght.css";
import "./styles/index.css";
import { render } from "preact";
import { App } from "./app/App";
import { language } from "./i18n";

document.documentElement.lang = language;

import { watchTyping } from "./kit/hooks";

watchTyping();
render(<App />, document.getElementById("app") as HTMLElement);
