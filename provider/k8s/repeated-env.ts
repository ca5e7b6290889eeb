import type { EnvVar } from "kubernetes-types/core/v1.js";
import { dig } from "../common/json.js";

/** `$(NAME)`, or the `$$` that escapes one. */
const REFERENCE = /\$\$|\$\(([^)]*)\)/g;

function refersTo({ value }: EnvVar, name: string): boolean {
  return typeof value === "string" && [...value.matchAll(REFERENCE)].some(([, used]) => used === name);
}

function isOptional({ valueFrom }: EnvVar): boolean {
  return Object.values(valueFrom ?? {}).some((source) => dig(source, "optional") === true);
}

/** Whether a variable's text gives the same value when it is expanded after the `later` entries, inside other text. */
function canInline(variable: EnvVar, later: readonly EnvVar[]): boolean {
  const { value = "", valueFrom } = variable;
  if (valueFrom || typeof value !== "string" || /\$$|\$\(/.test(value.replace(REFERENCE, "-"))) return false;
  return !later.some(({ name }) => refersTo(variable, name));
}

/**
 * The same environment with each name once. The kubelet expands entries in order and the last of a name wins, so an
 * earlier one matters only to those that refer to it. They get its text, or else it stays under another name.
 */
export function withoutRepeatedEnv(given: readonly EnvVar[], onLoss: (name: string) => void): EnvVar[] {
  const env = given.map((variable) => ({ ...variable }));
  return env.flatMap((variable, index) => {
    const { name, value = "" } = variable;
    const next = env.findIndex((later, at) => at > index && later.name === name);
    const overriding = env[next];
    if (!overriding) return [variable];
    const inReach = env.slice(index + 1, next + 1);
    const readers = inReach.filter((later) => refersTo(later, name));
    if (
      isOptional(overriding)
        ? JSON.stringify(overriding) !== JSON.stringify(variable)
        : isOptional(variable) && readers[0]
    )
      onLoss(name);
    const lastReader = inReach.findLastIndex((later) => readers.includes(later));
    if (lastReader < 0) return [];
    const alias = canInline(variable, inReach.slice(0, lastReader)) ? undefined : `OVERRIDDEN_${index}_${name}`;
    for (const reader of readers)
      reader.value = reader.value?.replace(REFERENCE, (whole, used) =>
        used !== name ? whole : alias ? `$(${alias})` : value,
      );
    return alias ? [{ ...variable, name: alias }] : [];
  });
}
