const stored = "potok.request/";
/** How long after the last try the same request counts as another try. Later, the same words are meant anew. */
const life = 3_600_000;

// These set a state or only ask, so a repeat does no harm, while a remembered reply could hide a later change.
const repeatable = /\/(claim|release|assign|suspend|resume|retry|check|test|try|preview|login|logout)$/;

/** crypto.randomUUID exists only on HTTPS and on localhost. */
export const newKey = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");

const describe = (value: unknown) => (value instanceof File ? [value.name, value.size, value.lastModified] : value);

/** FNV-1a, so that the storage holds neither what was typed nor its bulk. */
function fingerprint(url: string, body: unknown): string {
  const content = body instanceof FormData ? [...body].map((entry) => entry.map(describe)) : describe(body);
  const text = JSON.stringify([url, content]);
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return `${hash >>> 0}-${text.length}`;
}

/**
 * Calls post with an Idempotency-Key. A request keeps its key until it has succeeded, also through a reload, so the
 * server can tell a double tap or a second try from a new request.
 */
export async function withKey<T>(url: string, body: unknown, post: (key?: string) => Promise<T>): Promise<T> {
  if (repeatable.test(url)) return post();
  const name = stored + fingerprint(url, body);
  const earlier = JSON.parse(sessionStorage.getItem(name) ?? "null") as { key: string; at: number } | null;
  const key = earlier && Date.now() - earlier.at < life ? earlier.key : newKey();
  try {
    sessionStorage.setItem(name, JSON.stringify({ key, at: Date.now() }));
  } catch {
    // Full storage must not keep the request from being sent.
  }
  const reply = await post(key).catch((error) => {
    // A refusal settles it too. Only a request whose outcome is unknown keeps its key.
    if (error?.status >= 400 && error.status < 500 && ![401, 409, 429].includes(error.status)) sessionStorage.removeItem(name);
    throw error;
  });
  sessionStorage.removeItem(name);
  return reply;
}
