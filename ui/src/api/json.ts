declare global {
  interface JSON {
    rawJSON(text: string): unknown;
    isRawJSON?(value: unknown): boolean;
  }
}

/** Like JSON.parse, but a number that a double would round stays exact through JSON.stringify. */
export function parseJSON(text: string): unknown {
  if (!/[\d.]{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context?: { source?: string }) =>
    typeof value === "number" && context?.source && context.source.length > 15 && String(value) !== context.source
      ? JSON.rawJSON(context.source)
      : value,
  );
}

export const isNumber = (value: unknown) => typeof value === "number" || JSON.isRawJSON?.(value) === true;
