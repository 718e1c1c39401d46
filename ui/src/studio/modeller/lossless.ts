import { parse } from "../../diagram/layout";

// An editor writes only what it understood of a file. Comparing the file with what the editor writes before any edit
// shows what it drops or misreads, and that is put back into everything that it writes later.

/** What the editor did not keep of one element. */
interface Loss {
  /** Each with what the editor wrote in its place, if anything. */
  attributes: { attribute: Attr; written: string | null }[];
  /** Each with the next sibling that was kept, as the editor wrote it. */
  children: { node: Node; before?: Element }[];
}

const xmlns = "http://www.w3.org/2000/xmlns/";

/** Whether an element only places something on the diagram, or repeats what sequence flows say. The editor owns those. */
export const isDerived = (element: Element) =>
  /\/(DI|DC|DMNDI)\/?$|\/biodi\//.test(element.namespaceURI ?? "") || /^(incoming|outgoing|flowNodeRef)$/.test(element.localName);

/** A document, with the look-ups by which an element of another is found in it. */
class Tree {
  readonly document: Document;
  private readonly ids = new Map<string, Element>();
  private readonly groups = new Map<Element, Map<string, Element[]>>();

  constructor(xml: string) {
    this.document = parse(xml);
    for (const element of this.document.querySelectorAll("[id]")) {
      if (hasModelID(element) && !this.ids.has(element.id)) this.ids.set(element.id, element);
    }
  }

  byID = (id: string) => this.ids.get(id);

  /** The children of a parent that have the name of an element. */
  named(parent: Element, like: Element): Element[] {
    const groups = this.groups.get(parent) ?? Map.groupBy(parent.children, nameOf);
    this.groups.set(parent, groups);
    return groups.get(nameOf(like)) ?? [];
  }

  /** The child of a parent that stands where an element stands among its namesakes, if both have equally many. */
  atPlaceOf(element: Element, home: Tree, parent: Element): Element | undefined {
    const [own, others] = [home.named(element.parentElement as Element, element), this.named(parent, element)];
    return own.length === others.length ? others[own.indexOf(element)] : undefined;
  }
}

const nameOf = (element: Element) => `${element.namespaceURI} ${element.localName}`;

// The ids of extensions, such as form fields, need not be unique in a file.
const hasModelID = (element: Element) => !!element.id && element.namespaceURI === element.ownerDocument.documentElement.namespaceURI;

function findLosses(original: Tree, untouched: Tree): Map<Element, Loss> {
  const losses = new Map<Element, Loss>();

  function keptAs(child: Element, parent: Element) {
    if (!hasModelID(child)) return untouched.atPlaceOf(child, original, parent);
    return original.byID(child.id) === child ? untouched.byID(child.id) : undefined;
  }

  function isLost(node: Node, parent: Element) {
    if (node instanceof Text) return !!node.data.trim() && !parent.textContent?.trim();
    if (!(node instanceof Element)) return true;
    if (isDerived(node) || (node.localName === "extensionElements" && [...node.children].every(isDerived))) return false;
    return hasModelID(node) || untouched.named(parent, node).length === 0;
  }

  function compare(element: Element, kept: Element) {
    const loss: Loss = { attributes: [], children: [] };
    for (const attribute of element.attributes) {
      const { namespaceURI, localName, prefix, value } = attribute;
      const written = kept.getAttributeNS(namespaceURI, localName);
      // A namespace that nothing uses can still mark the dialect.
      const matters = namespaceURI === xmlns ? prefix && !element.parentElement && written === null : attribute.name !== "xsi:type";
      // The editor writes some attributes, such as a field's expression, as a child element.
      const moved = [...kept.children].some((child) => child.localName === localName && child.textContent === value);
      if (matters && written !== value && !moved) loss.attributes.push({ attribute, written });
    }
    let before: Element | undefined;
    for (const node of [...element.childNodes].reverse()) {
      const counterpart = node instanceof Element && keptAs(node, kept);
      if (counterpart) before = counterpart;
      if (counterpart && !isDerived(node)) compare(node, counterpart);
      if (!counterpart && isLost(node, kept)) loss.children.unshift({ node, before });
    }
    if (loss.attributes.length || loss.children.length) losses.set(kept, loss);
  }

  compare(original.document.documentElement, untouched.document.documentElement);
  return losses;
}

/** Finds what has become of an element after edits. It has no counterpart if it was deleted, or changed into another type. */
function follow(element: Element, untouched: Tree, edited: Tree): Element | undefined {
  if (!element.parentElement) return edited.document.documentElement;
  const same = hasModelID(element) && edited.byID(element.id);
  if (same) return nameOf(same) === nameOf(element) ? same : undefined;
  const parent = follow(element.parentElement, untouched, edited);
  if (!parent) return;
  const inPlace = edited.atPlaceOf(element, untouched, parent);
  if (!hasModelID(element)) return inPlace ?? edited.named(parent, element).find((other) => other.isEqualNode(element));
  // Its id may have been changed.
  const name = element.getAttribute("name");
  const alike = element.localName === "process" || (name !== null && inPlace?.getAttribute("name") === name);
  return alike && inPlace && !untouched.byID(inPlace.id) ? inPlace : undefined;
}

/** An editor removes the container with the last extension that it knows. */
function reviveContainer(element: Element, untouched: Tree, edited: Tree): Element | undefined {
  const parent = element.localName === "extensionElements" && follow(element.parentElement as Element, untouched, edited);
  if (!parent) return;
  const first = [...parent.children].find(({ localName }) => localName !== "documentation" && localName !== "description");
  return parent.insertBefore(edited.document.importNode(element), first ?? null);
}

/** Takes a file and what an editor wrote of it before any edit. Returns the function that completes what it writes later. */
export function restorer(originalXML: string, untouchedXML: string): (editedXML: string) => string {
  const [original, untouched] = [new Tree(originalXML), new Tree(untouchedXML)];
  const losses = findLosses(original, untouched);
  const remarks = [...original.document.childNodes].filter((node) => node instanceof Comment);
  if (!losses.size && !remarks.length) return (xml) => xml;

  return (xml) => {
    const edited = new Tree(xml);
    const { document } = edited;
    const find = (element?: Element) => element && follow(element, untouched, edited);
    // Everything is found before anything is added, which would shift places.
    const repairs = [...losses].map(([kept, loss]) => ({ kept, loss, found: find(kept), next: loss.children.map((c) => find(c.before)) }));
    for (const { kept, loss, found, next } of repairs) {
      const element = found ?? reviveContainer(kept, untouched, edited);
      if (!element) continue;
      for (const { attribute, written } of loss.attributes) {
        const { namespaceURI, localName, name, value } = attribute;
        if (element.getAttributeNS(namespaceURI, localName) === written) element.setAttributeNS(namespaceURI, name, value);
      }
      const present = new Set([...element.children].map(nameOf));
      for (const [i, { node }] of loss.children.entries()) {
        const replaced = node instanceof Element && !hasModelID(node) && present.has(nameOf(node));
        if (!replaced) element.insertBefore(document.importNode(node, true), next[i]?.parentNode === element ? next[i] : null);
      }
    }
    document.documentElement.before(...remarks.map((remark) => document.importNode(remark)));
    return new XMLSerializer().serializeToString(document).replace(/^<\?xml.*?\?>/, "$&\n");
  };
}
