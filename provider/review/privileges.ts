import { canonicalJson } from "../common/json.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, keyOf, type KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import { isApply, isDeletion, type Action } from "../model/action.js";
import { lineageOf } from "../model/lineage.js";
import type { Ability } from "./abilities.js";
import { LEVELS, type PrivilegeRow, type Privileges } from "./model.js";
import { podAbilities } from "./pod-abilities.js";
import { webhookAbilities } from "./webhook-abilities.js";

/** The forms that one object takes in an update. */
export interface ObjectHistory {
  readonly before?: KubeObject;
  /** What an apply can take away of `before`, where that isn't all of it. */
  readonly owned?: KubeObject;
  readonly onTheWay?: readonly KubeObject[];
  readonly after?: KubeObject;
}

function abilitiesOf(object: KubeObject | undefined): Ability[] {
  return object ? [...podAbilities(object), ...webhookAbilities(object)] : [];
}

function beyond(abilities: readonly Ability[], held: readonly Ability[]): Ability[] {
  const covers = (have: Ability, want: Ability): boolean =>
    have.part === want.part &&
    [want.does, want.impliedBy].includes(have.does) &&
    (have.value === undefined || canonicalJson(have.value) === canonicalJson(want.value));
  return abilities.filter((ability) => !held.some((other) => covers(other, ability)));
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(" ");
  return typeof value === "string" ? value : canonicalJson(value);
}

function rowsOf(object: KubeObject, abilities: readonly Ability[], secrets: Secrets): PrivilegeRow[] {
  return [...Map.groupBy(abilities, ({ part, does, risk }) => canonicalJson([part, does, risk])).values()].map(
    (same) => {
      const { part, does, risk } = same[0] as Ability;
      const values = same.flatMap(({ value }) => (value === undefined ? [] : textOf(secrets.mask(value))));
      return { object: describe(object), part: secrets.mask(part), ability: does, values: [...new Set(values)], risk };
    },
  );
}

function changesOf({ before, owned, onTheWay = [], after }: ObjectHistory, secrets: Secrets): Privileges {
  const object = after ?? before ?? onTheWay[0];
  if (!object) return { gained: [], lost: [] };
  const [had, has] = [abilitiesOf(before), abilitiesOf(after)];
  const gains = (abilities: readonly Ability[], held: readonly Ability[]): PrivilegeRow[] => {
    const isRoutine = ({ byDefault, part }: Ability): boolean =>
      byDefault === true && !had.some((other) => other.part === part);
    const rated = beyond(abilities, held).map((each): Ability => (isRoutine(each) ? { ...each, risk: "low" } : each));
    return rowsOf(object, rated, secrets);
  };
  const temporary = gains(onTheWay.flatMap(abilitiesOf), [...had, ...has]).map((row) => ({ ...row, temporary: true }));
  const staying = owned ? beyond(had, abilitiesOf(owned)) : [];
  // A live value may be a secret that the program no longer has, and so can't mask.
  const lost = beyond(had, [...has, ...staying]).map(({ risk, does, part }) => ({
    risk,
    does,
    part: has.some((other) => other.part === part) ? part : undefined,
  }));
  return { gained: [...gains(has, had), ...temporary], lost: rowsOf(object, lost, secrets) };
}

/** What pods and webhooks can do afterwards and couldn't before, and the reverse. The riskiest come first. */
export function privilegeChanges(histories: readonly ObjectHistory[], secrets: Secrets): Privileges {
  const changes = histories.map((history) => changesOf(history, secrets));
  const sorted = (side: keyof Privileges): PrivilegeRow[] =>
    changes.flatMap((each) => each[side]).sort((a, b) => LEVELS.indexOf(a.risk) - LEVELS.indexOf(b.risk));
  return { gained: sorted("gained"), lost: sorted("lost") };
}

export function refusedKeys(actions: readonly Action[]): Set<string> {
  return new Set(actions.filter((action) => action.do === "refuse").map(({ ref }) => keyOf(ref)));
}

/**
 * `declared` is what each hop has. It stands in where nothing is decided, as for an object that can't be read. One that
 * is refused is compared with its form in `live`.
 */
export function historiesOf(
  actions: readonly Action[],
  declared: readonly (readonly KubeObject[])[],
  live: readonly KubeObject[] = [],
): ObjectHistory[] {
  const byKey = Map.groupBy(
    actions.filter((action) => action.do !== "refuse"),
    ({ ref }) => keyOf(ref),
  );
  const decided = [...byKey.values()].flatMap((own): ObjectHistory[] => {
    const writes = own.filter((action) => isApply(action) || isDeletion(action));
    const [first, last] = [writes[0], writes.at(-1)];
    if (!first || !last) return [];
    const before = first.do === "create" ? undefined : first.live;
    const owned = before && writes.every((action) => action.do === "update") ? ownedPart(before) : undefined;
    const onTheWay = writes.filter(isApply).map(({ object }) => object);
    return [{ before, owned, onTheWay, after: isApply(last) ? last.object : undefined }];
  });
  const refused = refusedKeys(actions);
  const undecided = [...Map.groupBy(declared.flat(), keyOf)].filter(([key]) => !byKey.has(key));
  return [
    ...decided,
    ...undecided.map(([key, forms]) => {
      const before = refused.has(key) ? live.find((object) => keyOf(object) === key) : undefined;
      const after = forms.find((form) => declared.at(-1)?.includes(form));
      return { before, owned: before && ownedPart(before), onTheWay: forms, after };
    }),
  ];
}

/** Joins the histories of objects that take each other's place under a name with another version in it. */
export function withPredecessors(
  histories: readonly ObjectHistory[],
  unversioned: (text: string) => string,
): ObjectHistory[] {
  const lineages = Map.groupBy(histories, ({ before, after, onTheWay }) => {
    const object = after ?? before ?? onTheWay?.[0];
    return object && lineageOf(object, unversioned);
  });
  return [...lineages.values()].flatMap((same): ObjectHistory[] => {
    const [before, ...earlier] = same.flatMap((each) => each.before ?? []);
    const [after, ...later] = same.flatMap((each) => each.after ?? []);
    if (same.length === 1 || earlier.length + later.length > 0) return same;
    return [{ before, onTheWay: same.flatMap(({ onTheWay = [] }) => onTheWay), after }];
  });
}

export function privilegeText({ object, part, ability, values, risk, temporary, restored }: PrivilegeRow): string {
  const marks = [
    risk,
    ...(temporary ? ["only during the upgrade"] : []),
    ...(restored ? ["was missing, so maybe not new"] : []),
  ].join(", ");
  const detail = values.length > 0 ? `: ${values.join(", ")}` : "";
  return `[${marks}] ${object}${part === undefined ? "" : ` (${part})`} ${ability}${detail}`;
}
