interface Store<Key, Value> {
  has(key: Key): boolean;
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The value that a Map or a WeakMap has for a key. The first call for that key makes it. */
export function cached<Key, Value>(store: Store<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  if (!store.has(key)) store.set(key, make());
  return store.get(key) as Value;
}
