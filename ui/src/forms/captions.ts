import { messages } from "../i18n";

/** The words that form-js draws by itself, which it has in English only. */
const captions = messages<[RegExp, string][]>(
  [],
  [
    [/^Select$/, "Выберите"],
    [/^Search$/, "Поиск"],
    [/^Add new$/, "Добавить"],
    [/^Collapse$/, "Свернуть"],
    [/^Expand all (\(\d+\))$/, "Показать все $1"],
    [/^No results$/, "Ничего не найдено"],
    [/^All values selected$/, "Выбрано всё"],
  ],
);

const places = ".fjs-select-placeholder, .fjs-repeat-render-add, .fjs-repeat-render-collapse, .fjs-dropdownlist-empty";
const searches = ':is(.fjs-form-field-select, .fjs-form-field-taglist) input[placeholder="Search"]';

const reword = (caption: string) => captions.reduce((text, [pattern, wording]) => text.replace(pattern, wording), caption);

/** Keeps those words translated in a form, until the returned function is called. The text nodes stay those of form-js. */
export function translateCaptions(form: HTMLElement) {
  const observer = new MutationObserver(() => {
    for (const input of form.querySelectorAll<HTMLInputElement>(searches)) input.placeholder = reword(input.placeholder);
    for (const node of [...form.querySelectorAll(places)].flatMap((place) => [...place.childNodes])) {
      if (node instanceof Text && reword(node.data) !== node.data) node.data = reword(node.data);
    }
    observer.takeRecords();
  });
  if (captions.length > 0)
    observer.observe(form, { subtree: true, childList: true, characterData: true, attributeFilter: ["placeholder"] });
  return () => observer.disconnect();
}
