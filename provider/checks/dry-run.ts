import { messageOf } from "../common/errors.js";
import { hasUnknowns } from "../common/unknown.js";
import { describe, isCrd, keyOf, type KubeObject } from "../k8s/objects.js";
import { serverWords } from "../k8s/server-words.js";
import { crdFor, type Role } from "../k8s/types.js";
import {
  hasCode,
  isDenial,
  isImmutableChange,
  isSchemaMismatch,
  isWebhookDown,
  UnservedError,
} from "../kube/errors.js";
import { droppedFieldWarning, droppingUnknownFields } from "../kube/unknown-fields.js";
import { findingsOf, isApply, type ApplyAction } from "../model/action.js";
import { mayDropField, objectsOfChange, type Declared } from "../model/change.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { placeholdersIn } from "../model/generated.js";
import { liveIn, type LiveState } from "../model/live.js";
import { ownersOf } from "../model/marks.js";
import { isOperatorCondition } from "../model/operator-condition.js";
import { entryFor } from "../model/record.js";
import { hasReferences } from "../references/value-from.js";
import type { Survey } from "../steps/step.js";

function bringsApi({ change }: Survey, object: KubeObject): boolean {
  return isOperatorCondition(object) || crdFor(object, objectsOfChange(change)) !== undefined;
}

interface Verdict {
  readonly findings: readonly Finding[];
  readonly immutable?: string;
}

/** Admission refuses a pod whose account or class is missing, which the change itself may bring. */
function namesWhatIsToCome(survey: Survey, refusal: string): boolean {
  const words = /not found|was found/.test(refusal) ? refusal.replace(/^.*? is forbidden:/, "").split(/[\s"/]+/) : [];
  return objectsOfChange(survey.change).some(
    (object) =>
      !liveIn(survey, object) &&
      words.includes(object.metadata.name) &&
      words.some((word) => word.toLowerCase() === object.kind.toLowerCase()),
  );
}

function judge(survey: Survey, object: KubeObject, error: unknown, words: string): Verdict {
  if (error instanceof UnservedError)
    return { findings: [{ ...blocker("api-unserved", `${describe(object)}: ${words}`), curable: true }] };
  // The CRD safety check explains these better.
  if (isCrd(object) && messageOf(error).includes("status.storedVersions")) return { findings: [] };
  if (isImmutableChange(error)) return { findings: [], immutable: words };
  const isDenied = isDenial(error) && !namesWhatIsToCome(survey, error.message);
  if (isDenied || hasCode(error, 400, 413, 422) || isSchemaMismatch(error)) {
    const text = `The API server rejects ${describe(object)}: ${words}`;
    const curable = isDenied && /not found|was found/.test(words) ? { curable: true } : {};
    return { findings: [{ ...blocker("object-rejected", text), ...curable }] };
  }
  // It can't judge yet: something is still to come, or a webhook is down. The permissions check tells what we may not write.
  if (hasCode(error, 403, 404, 409) || isWebhookDown(error)) return { findings: [] };
  throw error;
}

async function tryOut(survey: Survey, declared: Declared): Promise<Verdict> {
  const { cluster, change } = survey;
  const { object } = declared;
  const live = liveIn(survey, object);
  const dropped: Finding[] = [];
  try {
    await droppingUnknownFields(
      object,
      (trimmed) => cluster.as(change.removal.installAs).apply(trimmed, { dryRun: true }),
      (field, path) =>
        mayDropField(change, declared, field) &&
        dropped.push(warning("field-dropped", droppedFieldWarning(object, path))) > 0,
    );
    return { findings: dropped };
  } catch (error) {
    // The real apply first drops what kubectl or Helm set, so a clash with such a field says nothing.
    const adopting = live && change.adopt && ownersOf(live).length === 0;
    if (adopting && hasCode(error, 422) && !isImmutableChange(error)) return { findings: dropped };
    const holdsSecret = declared.secret === true || entryFor(survey.record, object)?.secret;
    const words = serverWords(messageOf(error), { live, declared: object, holdsSecret });
    const { findings, immutable } = judge(survey, object, error, words);
    return { findings: [...dropped, ...findings], immutable };
  }
}

/** The last write to each object, unless it needs a step before it that a dry run can't take. */
function writesToTry(survey: Survey): Declared[] {
  const byObject = Map.groupBy(survey.actions.filter(isApply), ({ ref }) => keyOf(ref));
  const isPrepared = (action: ApplyAction): boolean =>
    action.do === "recreate" ||
    action.clear !== undefined ||
    findingsOf([action]).some(({ code }) => code === "edit-displaced");
  return [...byObject.values()]
    .flatMap((writes) => (writes.some(isPrepared) ? [] : (writes.at(-1)?.declared ?? [])))
    .filter(({ object, generated }) => !generated && placeholdersIn(object).length === 0 && !bringsApi(survey, object))
    .filter(({ object }) => isCrd(object) || !(hasUnknowns(object) || hasReferences(object)));
}

/** Each API brings the same few roles for its users, which differ only in the names that they hold. */
function sortOf(object: Role): string {
  const labels = Object.keys(object.metadata.labels ?? {});
  const rules = object.rules ?? [];
  return object.kind === "ClusterRole" && rules.length === 1 && labels.some((label) => label.includes("/aggregate-to-"))
    ? JSON.stringify([labels, rules[0]?.verbs])
    : keyOf(object);
}

/** A refused create harms nothing, so this leaves out what costs most: new CRDs, and new objects of a sort it has. */
function worthTrying(survey: Survey, all: readonly Declared[]): Declared[] {
  const isNew = ({ object }: Declared): boolean => !liveIn(survey, object);
  const fresh = all.filter((declared) => isNew(declared) && !isCrd(declared.object));
  const samples = new Set(new Map(fresh.map((declared) => [sortOf(declared.object), declared])).values());
  return all.filter((declared) => !isNew(declared) || samples.has(declared));
}

/**
 * Lets the API server judge the decided writes. Gives its objections, and the live state with the fields that it calls
 * immutable, to decide on again. An update, which is about to find out, needn't be `thorough`.
 */
export async function dryRun(survey: Survey, thorough: boolean): Promise<{ findings: Finding[]; live?: LiveState }> {
  const all = writesToTry(survey);
  const tried = (thorough ? all : worthTrying(survey, all)).map(
    async (declared) => [keyOf(declared.object), await tryOut(survey, declared)] as const,
  );
  const verdicts = await Promise.all(tried);
  const learnt = verdicts.flatMap(([key, { immutable }]) => {
    const observed = survey.live.get(key);
    return observed && immutable !== undefined ? [[key, { ...observed, immutable }] as const] : [];
  });
  return {
    findings: verdicts.flatMap(([, { findings }]) => findings),
    live: learnt.length > 0 ? new Map([...survey.live, ...learnt]) : undefined,
  };
}
