/** Splits addresses as people type them or copy them from a mail program, and leaves out repeats. */
export function splitAddresses(typed: string): string[] {
  // A comma within quotes is part of a name.
  const parts = typed.match(/(?:"[^"]*"|[^,;\n])+/g) ?? [];
  const entries = parts
    .flatMap((part) => part.match(/[^<>]*<[^<>]*>|[^<>]+/g) ?? [])
    .flatMap((part) => {
      const words = part.trim().split(/\s+/);
      return !part.includes("<") && words.every((word) => word.includes("@")) ? words : [part.trim()];
    });
  const addresses = entries.map((entry) => (entry.match(/<(.*)>/)?.[1] ?? entry).trim().toLowerCase());
  return entries.filter((entry, i) => entry && addresses.indexOf(addresses[i] ?? "") === i);
}
