import type { dynamic } from "@pulumi/pulumi";
import { cached } from "../common/cached.js";
import { canonicalJson, isObject, sha256, type JsonObject } from "../common/json.js";
import { hasUnknowns } from "../common/unknown.js";
import { blocker } from "../model/findings.js";
import { engineError, refusalOf, reportError } from "./calls.js";
import { INPUT_DIGESTS, type ResourceKind } from "./protocol.js";

// Our resources' inputs only show a plan that travels apart from them, so an edit to them would change nothing.

/** By input. `null` stands for one that isn't fully known, which only the update can compare. */
export type InputDigests = Readonly<Record<string, string | null>>;

/** These take effect as the provider gets them. */
const NOT_FOR_SHOW = ["connection", "handoff", INPUT_DIGESTS];

const OF_EXTENSION = "To change the extension's objects, use its postRender option.";
const ADVICE: Readonly<Partial<Record<ResourceKind, string>>> = {
  Catalog: "Change the Catalog's own arguments. To change an extension's objects, use its postRender option.",
  Claim: OF_EXTENSION,
  Installation: OF_EXTENSION,
  Operand: "Change the Operand's own arguments. To change its extension's objects, use that one's postRender option.",
};

/** On its way through a transform or a policy pack, a null may be dropped and an unset field may become one. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const set = Object.entries(value).filter(([, item]) => item !== null && item !== undefined);
  return Object.fromEntries(set.map(([key, item]) => [key, withoutNulls(item)]));
}

export function inputDigests(inputs: JsonObject): InputDigests {
  return Object.fromEntries(
    Object.entries(withoutNulls(inputs) as JsonObject)
      .filter(([key]) => !NOT_FOR_SHOW.includes(key) && !key.startsWith("__"))
      .map(([key, value]) => [key, hasUnknowns(value) ? null : sha256(canonicalJson(value))]),
  );
}

export function editedInputs(before: InputDigests, now: InputDigests): string[] {
  return Object.keys({ ...before, ...now }).filter((key) => before[key] !== null && before[key] !== now[key]);
}

export function editRefusal(kind: ResourceKind, editor: string, keys: readonly string[]): string {
  const names = keys.map((key) => `\`${key}\``).join(", ");
  return `${editor} changed ${names} of this ${kind}. Its inputs only show what pulumi-olm has planned, so the edit would have no effect. ${ADVICE[kind]}`;
}

export const REMEDIATION = "A policy's remediation";

interface CheckedInputs {
  readonly digests: InputDigests;
  readonly handoff: unknown;
}

/** What tells a resource from the others of its kind. */
function identityOf(inputs: JsonObject): string | undefined {
  const name = inputs.identity ?? inputs.package;
  return name === undefined ? undefined : canonicalJson([name, inputs.connection]);
}

/**
 * Makes an edit to a resource's inputs an error. Transforms and `ignoreChanges` run before `check`, which compares the
 * inputs with the program's digests of them. Remediations run after it, so later calls compare them with its result.
 */
export function refusingEdits(kind: ResourceKind, provider: dynamic.ResourceProvider): dynamic.ResourceProvider {
  if (!ADVICE[kind]) return provider;
  /** Both by identity. */
  const checked = new Map<string | undefined, CheckedInputs[]>();
  /** A refresh and `--target` also ask for diffs, of inputs that were never checked. */
  const awaitingDiff = new Map<string | undefined, CheckedInputs[]>();

  async function requireAmong(
    candidates: readonly CheckedInputs[],
    inputs: JsonObject,
  ): Promise<CheckedInputs | undefined> {
    const now = inputDigests(inputs);
    const [nearest] = candidates
      .map((own) => ({ own, edited: editedInputs(own.digests, now) }))
      .sort((a, b) => a.edited.length - b.edited.length);
    if (!nearest?.edited.length) return nearest?.own;
    const error = blocker("operation-failed", editRefusal(kind, REMEDIATION, nearest.edited));
    await reportError(nearest.own.handoff, error);
    throw engineError(error.code, error.message);
  }

  async function requireChecked(inputs: JsonObject): Promise<void> {
    // The edit may be to the identity itself.
    await requireAmong(checked.get(identityOf(inputs)) ?? [...checked.values()].flat(), inputs);
  }

  return {
    ...provider,
    async check(olds: JsonObject, { [INPUT_DIGESTS]: sent, ...inputs }: JsonObject) {
      const edited =
        typeof sent === "string" ? editedInputs(JSON.parse(sent) as InputDigests, inputDigests(inputs)) : [];
      if (edited.length > 0) {
        const reason = editRefusal(kind, "A transform or ignoreChanges", edited);
        return refusalOf(olds, inputs, blocker("operation-failed", reason));
      }
      const result = (await provider.check?.(olds, inputs)) ?? { inputs };
      const own = { digests: inputDigests(result.inputs as JsonObject), handoff: inputs.handoff };
      const identity = identityOf(result.inputs as JsonObject);
      cached(checked, identity, () => []).push(own);
      if (identity && Object.keys(olds).length > 0) cached(awaitingDiff, identity, () => []).push(own);
      return result;
    },

    async diff(id, state, inputs: JsonObject) {
      const candidates = awaitingDiff.get(identityOf(inputs)) ?? [];
      const own = await requireAmong(candidates, inputs);
      if (own && candidates.includes(own)) candidates.splice(candidates.indexOf(own), 1);
      return (await provider.diff?.(id, state, inputs)) ?? {};
    },

    async create(inputs: JsonObject) {
      await requireChecked(inputs);
      return await provider.create(inputs);
    },

    async update(id, state, inputs: JsonObject) {
      await requireChecked(inputs);
      return (await provider.update?.(id, state, inputs)) ?? {};
    },
  };
}
