import { Store } from "../kit/store";

export const theme = new Store("system");

export function setTheme(next: string) {
  theme.set(next);
  localStorage.setItem("potok.theme", next);
  document.documentElement.dataset.theme = next;
}

setTheme(localStorage.getItem("potok.theme") ?? "system");
