import { canonicalJson, dig, isObject, type JsonObject } from "../common/json.js";
import { UNKNOWN } from "../common/unknown.js";

/** Joins a member's own value of an option to the set's default. The default may be unset. */
export type Join = (inherited: unknown, own: unknown) => unknown;

export const replace: Join = (_inherited, own) => own;

/** Where both are set, and a preview knows both. */
function ofBoth(join: Join): Join {
  return (inherited, own) => {
    if (inherited === undefined) return own;
    return inherited === UNKNOWN || own === UNKNOWN ? UNKNOWN : join(inherited, own);
  };
}

/** The member's items come last. A default's item yields to one of the member's with the same identity. */
export function appendBy(identityOf: (item: unknown) => unknown): Join {
  return ofBoth((inherited, own) => {
    if (!Array.isArray(inherited) || !Array.isArray(own)) return own;
    const keyOf = (item: unknown): string => canonicalJson(identityOf(item) ?? item);
    const restated = new Set(own.map(keyOf));
    return [...(inherited as unknown[]).filter((item) => !restated.has(keyOf(item))), ...(own as unknown[])];
  });
}

export const append = appendBy((item) => item);

/** For an option that takes one value or several, all of which apply. */
export const addUp = ofBoth((inherited, own) => [inherited, own].flat());

/** Merges two maps: `null` removes a key, and `joinFor` gives the join of any other value. */
export function mergeBy(joinFor: (key: string) => Join): Join {
  return (inherited, own) => {
    if (!isObject(own)) return own;
    if (inherited === UNKNOWN) return UNKNOWN;
    const merged = new Map(Object.entries(isObject(inherited) ? inherited : {}));
    for (const [key, value] of Object.entries(own)) {
      if (value === null) merged.delete(key);
      else if (value !== undefined) merged.set(key, joinFor(key)(merged.get(key), value));
    }
    return Object.fromEntries(merged);
  };
}

export const mergeKeys = mergeBy(() => replace);

/** The field that tells the items of a pod's list apart, as Kubernetes allows only one of each. */
const ITEM_KEYS: Readonly<JsonObject> = { env: "name", volumes: "name", volumeMounts: "mountPath" };

const mergeDeep: Join = mergeBy((key) => (inherited, own) => {
  const field = ITEM_KEYS[key];
  const join = typeof field === "string" ? appendBy((item) => dig(item, field)) : append;
  return (Array.isArray(own) ? join : mergeDeep)(inherited, own);
});

const WATCH_KEYS = ["watchNamespace", "watchNamespaces"];

/** Whether a `config` says what to watch. `null` says: all namespaces. */
export function saysWhatToWatch(config: unknown): boolean {
  return config === UNKNOWN || WATCH_KEYS.some((key) => dig(config, key) !== undefined);
}

/** A config takes only one of the two ways to say what to watch, so the member's way displaces the other. */
export const mergeConfig = ofBoth((inherited, own) => {
  const displaced = isObject(own) && saysWhatToWatch(own) ? WATCH_KEYS.filter((key) => own[key] === undefined) : [];
  return mergeDeep(mergeKeys(inherited, Object.fromEntries(displaced.map((key) => [key, null]))), own);
});

/** A host's login is replaced whole, since a password and a token don't mix. */
export const mergeRegistry = mergeBy((key) => {
  if (key === "ca") return ofBoth((inherited, own) => `${String(inherited)}\n${String(own)}`);
  return key === "credentials" || key === "mirrors" ? mergeKeys : append;
});

/** A plain `true` or `false` answers for every check, so it replaces the default. */
export const joinWaivers = ofBoth((inherited, own) =>
  typeof own === "boolean" || inherited === false
    ? own
    : inherited === true || append([inherited].flat(), [own].flat()),
);

/** The parts of an entry of `allowedKinds`. What it leaves open is unset. */
function kindPartsOf(entry: string): (string | undefined)[] {
  const parts = entry.split("/");
  const [kind, group] = (parts.pop() ?? "").split(/\.(.*)/);
  const isCore = parts.length === 1 && parts[0] === "v1";
  return isCore ? [kind, "", "v1"] : [kind, group ?? parts[0], parts[1]];
}

/** The kinds that both lists allow. */
export const narrowKinds = ofBoth((inherited, own) => {
  if (!Array.isArray(inherited) || !Array.isArray(own)) return own;
  if ([...(inherited as unknown[]), ...(own as unknown[])].includes(UNKNOWN)) return UNKNOWN;
  const covers = (wide: string, narrow: string): boolean =>
    kindPartsOf(wide).every((part, at) => part === undefined || part === kindPartsOf(narrow)[at]);
  const within = (entries: unknown[], limit: unknown[]): string[] =>
    entries.map(String).filter((entry) => limit.some((wide) => covers(String(wide), entry)));
  return [...new Set([...within(own, inherited), ...within(inherited, own)])];
});
