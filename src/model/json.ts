/** Undefined when the text is not JSON. The parser's own message would quote it, and it may hold a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
