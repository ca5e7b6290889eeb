/** `a, b and c`, cut short where there are many. */
export function listOf(items: readonly string[], conjunction = "and", most = 8): string {
  const unique = [...new Set(items)];
  const shown = unique.length > most ? [...unique.slice(0, most), `${unique.length - most} more`] : unique;
  return shown.length < 2 ? shown.join("") : `${shown.slice(0, -1).join(", ")} ${conjunction} ${shown.at(-1) ?? ""}`;
}

export function quoted(names: readonly string[]): string[] {
  return names.map((name) => JSON.stringify(name));
}

/** `catalog "a"` or `catalogs "a" and "b"`. */
export function named(noun: string, items: readonly { readonly name: string }[]): string {
  return `${noun}${items.length === 1 ? "" : "s"} ${listOf(quoted(items.map(({ name }) => name)))}`;
}
