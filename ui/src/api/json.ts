declare global {
  interface JSON {
    rawJSON?(text: string): unknown;
  }
}

/** A number that a double would round. It stays exact as text, and through JSON.stringify. */
export class ExactNumber {
  constructor(readonly digits: string) {}

  toString() {
    return this.digits;
  }

  toJSON() {
    return JSON.rawJSON?.(this.digits) ?? Number(this.digits);
  }
}

/** Returns the number that JSON text stands for. */
export function toNumber(digits: string): number | ExactNumber {
  const n = Number(digits);
  const exact = String(n) === digits || (digits.length <= 15 && !/e[+-]?\d{3}/i.test(digits));
  return exact ? n : new ExactNumber(digits);
}

/** Like JSON.parse, but it rounds no number. */
export function parseJSON(text: string): unknown {
  if (!/[\d.]{16}|\de[+-]?\d{3}/i.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context?: { source?: string }) =>
    typeof value === "number" && context?.source ? toNumber(context.source) : value,
  );
}

export const isNumber = (value: unknown) => typeof value === "number" || value instanceof ExactNumber;
