import { canonicalJson, isObject } from "../common/json.js";
import { isWorkload } from "../k8s/kinds.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { amountOf } from "../k8s/quantity.js";
import type { Secrets } from "../k8s/secrets.js";
import { placeholderFor, placeholdersIn } from "../model/generated.js";
import { isImageReference, parseReference } from "../oci/reference.js";
import { reviewedFields } from "../plan/reviewed-fields.js";
import type { WorkloadChange, WorkloadField } from "./model.js";
import type { ObjectHistory } from "./privileges.js";

const NOT_SHOWN = "(not shown)";

/** The API server fills these in within what we own as a whole, so their going is no change. */
const DEFAULTS =
  /(\.fieldRef\.apiVersion=v1|\.divisor=0|\.protocol=TCP|\.defaultMode=420|[sS]trategy\.type=RollingUpdate|\.max(Surge|Unavailable)=25%|\.volumeClaimTemplates\[[^\]]*\]\.(apiVersion=v1|kind=PersistentVolumeClaim|spec\.volumeMode=Filesystem|status\.phase=Pending))$/;

const QUANTITY = /\.(resources\.(limits|requests)\.[^\]]*|sizeLimit|divisor)$/;

/** What is likeliest to hurt comes first. */
const ORDER = [/^spec\.replicas$/, /\.resources\./, /^(?!.*metadata\.)/, /./];

export interface WorkloadContext {
  readonly unversioned: (text: string) => string;
  /** The images that the report lists as added or removed. */
  readonly images: readonly string[];
  readonly secrets: Secrets;
  /** Whether its live values can't be secrets that the program no longer has, and so can't mask. */
  readonly mayQuote: (live: KubeObject) => boolean;
}

function linesOf(value: unknown): string[] {
  if (value === undefined) return [];
  if (Array.isArray(value)) return value.map(String);
  return typeof value === "string" ? value.replace(/\n$/, "").split("\n") : [canonicalJson(value)];
}

/** The API server shortens quantities, fills in defaults, and leaves out what is empty. */
function isOnlySpelling(path: string, old: unknown, next: unknown): boolean {
  if (next === undefined)
    return DEFAULTS.test(`${path}=${linesOf(old).join()}`) || (isObject(old) && !path.endsWith("Dir"));
  if (old === undefined)
    return isObject(next)
      ? !path.endsWith("Dir")
      : !path.endsWith("]") && (next === "" || next === false || (next === 0 && path.endsWith("DelaySeconds")));
  return QUANTITY.test(path) && amountOf(linesOf(old).join()) === amountOf(linesOf(next).join());
}

/** Whether a value's place and form rule out a password or a token. A variable or an argument may hold anything. */
function isPlainValue(path: string, value: unknown): boolean {
  if (typeof value !== "string") return typeof value === "number";
  if (QUANTITY.test(path)) return !Number.isNaN(amountOf(value));
  return (
    /metadata\.labels\..*version$/i.test(path) && /^v?(<version>|\d+(\.\d+){1,2}(-(alpha|beta|rc)\.?\d*)?)$/.test(value)
  );
}

function changedFields(before: KubeObject, after: KubeObject, context: WorkloadContext): WorkloadField[] {
  const { unversioned, images, secrets, mayQuote } = context;
  const [live, owned, wanted] = [before, ownedPart(before), after].map((object) => reviewedFields(object, unversioned));
  // The list of images tells of a new tag or digest, which here would bury a line that goes.
  const withoutTags = (line: string): string =>
    line.replace(/[^\s,;=]+/g, (word) =>
      images.includes(word) && isImageReference(word) ? parseReference(word).name : word,
    );
  return Object.keys({ ...wanted, ...owned }).flatMap((path): WorkloadField[] => {
    const [old, next] = [live?.[path], wanted?.[path]];
    const [had, has] = [old, next].map((value) => linesOf(value).map(withoutTags)) as [string[], string[]];
    if (canonicalJson(had) === canonicalJson(has) || isOnlySpelling(path, old, next)) return [];
    // The update keeps a value that a chart has generated.
    if (old !== undefined && placeholdersIn(next).some((index) => next === placeholderFor(index))) return [];
    const [removed, added] = [had.filter((line) => !has.includes(line)), has.filter((line) => !had.includes(line))];
    const isReordered = removed.length + added.length === 0;
    // What somebody else has set may be a secret of theirs.
    const isQuotable = isPlainValue(path, old) || (mayQuote(before) && owned?.[path] !== undefined);
    if (isQuotable && !secrets.areIn([old, next]))
      return [isReordered ? { path, removed: [had.join(" ")], added: [has.join(" ")] } : { path, removed, added }];
    // A secret may span the lines of a text, which is therefore masked whole.
    const parts = Array.isArray(next) || secrets.areIn(next) ? [next].flat() : linesOf(next);
    const isNew = (part: unknown): boolean =>
      isReordered || linesOf(part).some((line) => !had.includes(withoutTags(line)));
    const shown = parts.filter(isNew).flatMap((part) => linesOf(secrets.mask(part)));
    return [{ path, removed: isReordered || removed.length > 0 ? [NOT_SHOWN] : [], added: shown }];
  });
}

/** What changes in each workload that runs already. */
export function workloadChanges(histories: readonly ObjectHistory[], context: WorkloadContext): WorkloadChange[] {
  const rank = ({ path, added, removed }: WorkloadField): number =>
    2 * ORDER.findIndex((pattern) => pattern.test(path)) + Number(added.length > removed.length);
  return histories.flatMap(({ before, after }) => {
    const fields = before && after && isWorkload(after) ? changedFields(before, after, context) : [];
    return after && fields.length > 0
      ? [{ object: describe(after), fields: fields.sort((a, b) => rank(a) - rank(b)) }]
      : [];
  });
}

/** As lines of a diff. */
export function workloadFieldLines({ path, removed, added }: WorkloadField): string[] {
  if (removed.length === 1 && added.length === 1) return [`! ${path}: ${removed.join()} → ${added.join()}`];
  return [...removed.map((line) => `- ${path}: ${line}`), ...added.map((line) => `+ ${path}: ${line}`)];
}
