import "./everyday.css";
import { Marked, type MarkedToken, type Token } from "marked";
import { type ComponentChild, Fragment, h } from "preact";
import { useMemo } from "preact/hooks";

const never = () => undefined;

// Tags, backslashes, indented lines and footnotes stay the text that they were typed as.
const parser = new Marked({
  breaks: true,
  tokenizer: { html: never, tag: never, escape: never, code: never, def: never, lheading: never },
});

/** Beyond these, reading Markdown could hold up the page, so the text is shown as it is. */
const tooIntricate = (text: string) => (text.match(/[*_~[`>]/g)?.length ?? 0) > 1500 || /^[\s>]{200}/m.test(text);

/** Gives the address of a ticket's file by its name. */
export type ImageSource = (name: string) => string | undefined;

function attachedName(href: string) {
  try {
    return href.startsWith("attachment:") ? decodeURIComponent(href.slice("attachment:".length)) : "";
  } catch {
    return "";
  }
}

/** Makes elements of tokens, so no text ever passes for markup, and nothing loads from outside. */
function draw(tokens: Token[] = [], image?: ImageSource): ComponentChild[] {
  return (tokens as MarkedToken[]).map((token) => {
    const inner = () => draw("tokens" in token ? token.tokens : [], image);
    switch (token.type) {
      case "space":
        return null;
      case "paragraph":
        return h("p", null, inner());
      case "heading":
        return h("p", null, h("strong", null, inner()));
      case "strong":
      case "em":
      case "del":
      case "blockquote":
        return h(token.type, null, inner());
      case "br":
      case "hr":
        return h(token.type, null);
      case "code":
        return h("pre", { tabIndex: 0 }, token.text);
      case "codespan":
        return h("code", null, token.text);
      case "list":
        return h(token.ordered ? "ol" : "ul", { start: token.start || undefined }, draw(token.items, image));
      case "list_item":
        return h("li", null, inner());
      case "table": {
        const row = (cells: typeof token.header, tag: string) =>
          h("tr", null, ...cells.map((cell) => h(tag, null, draw(cell.tokens, image))));
        return h("table", null, h("tbody", null, row(token.header, "th"), ...token.rows.map((cells) => row(cells, "td"))));
      }
      case "link":
        return /^(https?|mailto):/i.test(token.href) ? link(token.href, inner()) : token.raw;
      case "image": {
        const src = image?.(attachedName(token.href));
        return src ? h("img", { src, alt: token.text, loading: "lazy" }) : attachedName(token.href) || token.raw;
      }
      case "text":
        return token.tokens ? h(Fragment, null, inner()) : token.raw;
      default:
        return token.raw;
    }
  });
}

const link = (href: string, text: ComponentChild) => h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, text);

/** Keeps every character of a text, and lets its web addresses be clicked. */
const withLinks = (text: string) =>
  text.split(/(https?:\/\/[^\s<>"[\]]*[\p{L}\p{N}/=])/u).map((part, i) => (i % 2 ? link(part, part) : part));

/** With plain, the text was not written as Markdown, and is shown as it is. */
export function Markdown({ text, plain, image }: { text: string; plain?: boolean; image?: ImageSource }) {
  const tokens = useMemo(() => (plain || tooIntricate(text) ? undefined : parser.lexer(text)), [text, plain]);
  return <div class="markdown">{tokens ? draw(tokens, image) : <p class="prose">{withLinks(text)}</p>}</div>;
}
