import type { Schemas } from "../api/client";

type Rule = Schemas["Rule"];

const parts = ["name", "disabled", "event", "schedule", "eachTicket", "condition", "actions"] as const;

/** Spells a part so that an empty member equals an absent one, in any order. */
function spell(part: unknown): string {
  if (!part) return "";
  if (typeof part !== "object") return JSON.stringify(part);
  const members = Object.entries(part).map(([name, member]) => [name, spell(member)]);
  const filled = members.filter(([, spelling]) => spelling).sort();
  return filled.length ? JSON.stringify(filled) : "";
}

/** Puts my changes to the rule that I opened onto the saved one. Where both have changed a part, mine wins and it is a conflict. */
export function mergeRule(opened: Rule, mine: Rule, saved: Rule) {
  const changed = parts.filter((part) => spell(mine[part]) !== spell(opened[part]));
  return {
    merged: { ...saved, ...Object.fromEntries(changed.map((part) => [part, mine[part]])) } as Rule,
    conflict: changed.some((part) => ![spell(opened[part]), spell(mine[part])].includes(spell(saved[part]))),
  };
}
