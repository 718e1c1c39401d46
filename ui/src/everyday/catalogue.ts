import type { TicketType } from "../tickets/values";

const wordsOf = (text: string) =>
  text
    .toLowerCase()
    .replaceAll("ё", "е")
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** Words match by their beginnings, give or take an ending: "printers" finds "printer", and "почту" finds "почта". */
const matches = (typed: string, word: string) => word.startsWith(typed.length > 4 ? typed.slice(0, Math.max(4, typed.length - 2)) : typed);

/** Returns the types that have most of the words. People type whole sentences, so not every word need be found. */
export function findServices(types: TicketType[], search: string): TicketType[] {
  const all = wordsOf(search);
  const typed = all.some((word) => word.length > 2) ? all.filter((word) => word.length > 2) : all;
  const score = ({ name, description, keywords, category }: TicketType) => {
    const words = wordsOf([name, description, keywords, category].join(" "));
    return typed.filter((part) => words.some((word) => matches(part, word))).length;
  };
  if (typed.length === 0) return types;
  return types.filter((type) => score(type) > 0).sort((a, b) => score(b) - score(a));
}
