const MAX_RESULTS = 2000;

/** For a pure function whose results are not changed by those who get them. */
export function remembering(read, textOf = (text) => text) {
  const results = new Map();
  return (input) => {
    const text = textOf(input);
    if (results.size === MAX_RESULTS) results.clear();
    return results.get(text) ?? results.set(text, read(input)).get(text);
  };
}
