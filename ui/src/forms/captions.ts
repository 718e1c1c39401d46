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
    [/^Browse$/, "Выбрать файл"],
    [/^No files selected$/, "Файлы не выбраны"],
    [/^(\d+) files selected$/, "Выбрано файлов: $1"],
    [/^Remove tag$/, "Убрать"],
    [/^Remove list item (\d+)$/, "Убрать строку $1"],
  ],
);

const places = `.fjs-select-placeholder, .fjs-repeat-render-add, .fjs-repeat-render-collapse, .fjs-dropdownlist-empty,
  .fjs-filepicker-container > *`;
/** The elements that have such a word in an attribute. */
const attributes = {
  placeholder: ':is(.fjs-form-field-select, .fjs-form-field-taglist) input[placeholder="Search"]',
  title: ".fjs-taglist-tag-remove",
  "aria-label": ".fjs-repeat-row-remove",
};

const reword = (caption: string) => captions.reduce((text, [pattern, wording]) => text.replace(pattern, wording), caption);

/** Keeps those words translated in a form, until the returned function is called. The text nodes stay those of form-js. */
export function translateCaptions(form: HTMLElement) {
  const observer = new MutationObserver(() => {
    for (const [name, holders] of Object.entries(attributes)) {
      for (const holder of form.querySelectorAll(holders)) holder.setAttribute(name, reword(holder.getAttribute(name) ?? ""));
    }
    for (const node of [...form.querySelectorAll(places)].flatMap((place) => [...place.childNodes])) {
      if (node instanceof Text && reword(node.data) !== node.data) node.data = reword(node.data);
    }
    observer.takeRecords();
  });
  if (captions.length > 0)
    observer.observe(form, { subtree: true, childList: true, characterData: true, attributeFilter: Object.keys(attributes) });
  return () => observer.disconnect();
}
