import { someOf } from "../common/plural.js";
import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { storageVersion, versionNamed, versionsOf, type CrdVersion } from "./crd.js";
import { decode } from "./decode.js";
import { migrationsAlong } from "./migration.js";
import type { SchemaProblem } from "./model.js";
import { storedObjectProblems } from "./validate.js";

interface Case {
  readonly object: KubeObject;
  readonly problem: SchemaProblem;
}

const MOST_LINES = 10;

function asVersion(object: KubeObject, crd: KubeObject, version: CrdVersion): KubeObject {
  return { ...object, apiVersion: `${kindDefinedBy(crd).group}/${version.name}` };
}

/** The problems that objects have as `next` and didn't have as any of `baselines`. */
function newProblems(
  live: KubeObject,
  objects: readonly KubeObject[],
  next: CrdVersion,
  baselines: readonly CrdVersion[],
): Case[] {
  // A suggestion or a limit in the message may change while the fault stays the same.
  const identity = ({ kind, path, rule = "" }: SchemaProblem): string => `${kind} ${path} ${rule}`;
  return objects.flatMap((object) => {
    const problems = storedObjectProblems(next, asVersion(object, live, next));
    if (problems.length === 0) return [];
    const known = new Set(
      baselines.flatMap((version) => storedObjectProblems(version, asVersion(object, live, version))).map(identity),
    );
    return problems.filter((problem) => !known.has(identity(problem))).map((problem) => ({ object, problem }));
  });
}

/** One line for each fault, with the objects that have it. */
function listed(cases: readonly Case[]): string {
  const groups = Map.groupBy(cases, ({ problem }) => `${problem.path || "the object"} ${problem.message}`);
  const lines = [...groups].map(
    ([fault, group]) =>
      `  ${someOf(
        group.map(({ object }) => describe(object)),
        5,
      )}: ${fault}`,
  );
  const rest = lines.length > MOST_LINES ? [`  and ${lines.length - MOST_LINES} more`] : [];
  return [...lines.slice(0, MOST_LINES), ...rest].join("\n");
}

function howToMigrate(live: KubeObject, cases: readonly Case[]): string {
  const { name, namespace } = cases[0]?.object.metadata ?? { name: "NAME" };
  const command = `kubectl edit ${live.metadata.name} ${name}${namespace ? ` --namespace ${namespace}` : ""}`;
  return `Correct or remove these fields first, where the objects are declared or with:\n  ${command}`;
}

/** A field that nobody chose (a default) or that the operator writes again (status) is no loss to block for. */
function isHarmless(stored: CrdVersion, { object, problem }: Case): boolean {
  if (problem.kind !== "dropped") return false;
  return /^status\b/.test(problem.path) || decode(stored, object, {}).atDefault.has(problem.path);
}

function judge(live: KubeObject, stored: CrdVersion, subject: string, cases: readonly Case[]): Finding[] {
  const {
    harmless = [],
    harmful = [],
    unchecked = [],
  } = Object.groupBy(cases, (item) =>
    item.problem.kind === "unchecked" ? "unchecked" : isHarmless(stored, item) ? "harmless" : "harmful",
  );
  const findings: Finding[] = [];
  if (unchecked.length > 0) {
    const message = `${subject} has new rules that only the API server can evaluate, and an object that breaks one would refuse edits. Check that these keep them:\n${listed(unchecked)}`;
    findings.push(blocker("crd-breaks-objects", message));
  }
  if (harmful.length > 0) {
    const message = `${subject} would reject existing objects or drop fields from them:\n${listed(harmful)}`;
    findings.push(blocker("crd-breaks-objects", `${message}\n${howToMigrate(live, harmful)}`));
  }
  if (harmless.length > 0) {
    const paths = [...new Set(harmless.map(({ problem }) => problem.path.replace(/\[\d+\]/g, "[*]")))];
    findings.push(
      warning(
        "crd-drops-status-or-defaults",
        `${subject} drops status or default values from existing objects: ${someOf(paths, 5)}.`,
      ),
    );
  }
  return findings;
}

/** kubectl takes the highest served version, so a single `kubectl label` may write through this one. */
function judgeServed(name: string, stored: CrdVersion, version: CrdVersion, cases: readonly Case[]): Finding[] {
  const erased = cases.filter((item) => item.problem.kind === "dropped" && !isHarmless(stored, item));
  if (erased.length === 0) {
    const text = `${name}: existing objects don't fit ${version.name}, which is served but not stored. Write them as ${stored.name}:\n${listed(cases)}`;
    return [warning("crd-served-version-mismatch", text)];
  }
  const text = `${name} would serve ${version.name} with no conversion, and any write through it erases these fields:\n${listed(erased)}\nStop serving ${version.name} with postRender, or choose another version.`;
  return [blocker("crd-breaks-objects", text)];
}

/** What the change does to the objects that the cluster holds. */
export function objectsStillFit(
  live: KubeObject,
  steps: readonly KubeObject[],
  objects: readonly KubeObject[],
): Finding[] {
  const target = steps.at(-1) ?? live;
  const stored = versionNamed(live, storageVersion(live));
  if (!stored) return [];
  const name = `CRD ${live.metadata.name}`;
  // Once a webhook has converted them, the objects no longer look as they do now.
  const converted =
    hasConversionWebhook(target) ||
    steps.some((step) => hasConversionWebhook(step) && storageVersion(step) !== stored.name) ||
    migrationsAlong(live, steps).some(
      (migration) => migration?.converter === "webhook" && migration.to !== stored.name,
    );
  const reported = new Set<string>();
  const unreported = (cases: readonly Case[]): Case[] => {
    const key = ({ object, problem }: Case): string =>
      `${describe(object)} ${problem.kind} ${problem.path} ${problem.rule}`;
    const fresh = cases.filter((item) => !reported.has(key(item)));
    for (const item of fresh) reported.add(key(item));
    return fresh;
  };

  const rank = (version: CrdVersion): number => (version.name === stored.name ? 0 : version.storage ? 1 : 2);
  const findings = versionsOf(target)
    .sort((a, b) => rank(a) - rank(b))
    .flatMap((version): Finding[] => {
      // What a webhook has converted so far says nothing of how the version does without it.
      const wasConverted = hasConversionWebhook(live) && !hasConversionWebhook(target) && version.name !== stored.name;
      const namesake = wasConverted ? undefined : versionNamed(live, version.name);
      const holdsData = version.name === stored.name || (version.storage && !converted);
      if (!holdsData && (!version.served || (converted && versionNamed(live, version.name)))) return [];
      // Fields that another version only hid are lost for good once it becomes the storage version.
      const baselines = [stored, ...(namesake ? [holdsData ? { ...namesake, prunes: false } : namesake] : [])];
      const cases = unreported(
        newProblems(live, objects, version, baselines).filter(
          ({ problem }) => problem.kind === "dropped" || (version.served && (holdsData || problem.kind === "invalid")),
        ),
      );
      if (cases.length === 0) return [];
      if (holdsData) {
        const role = version.name === stored.name ? "stored version" : "new storage version";
        return judge(live, stored, `${name}: the schema of ${role} ${version.name}`, cases);
      }
      if (converted) {
        const names = someOf([...new Set(cases.map(({ object }) => describe(object)))], 5);
        const check = `kubectl get ${live.metadata.name.replace(".", `.${version.name}.`)} --all-namespaces`;
        return [
          warning(
            "crd-conversion-unchecked",
            `${name}: only the operator's conversion webhook can make ${names} fit new version ${version.name}. After the upgrade, check with: ${check}`,
          ),
        ];
      }
      return judgeServed(name, stored, version, cases);
    });

  // The operator of an earlier hop may write the objects while their fields are missing from the schema.
  for (const [at, step] of steps.slice(0, -1).entries()) {
    const version = versionNamed(step, stored.name);
    if (!version?.storage) continue;
    const lost = objects.flatMap((object) =>
      decode(version, object, {}).dropped.map((problem) => ({ object, problem })),
    );
    const cases = unreported(lost).filter(
      ({ object, problem }) => !decode(stored, object, {}).dropped.some(({ path }) => path === problem.path),
    );
    findings.push(
      ...judge(live, stored, `${name}: the schema of ${version.name} at hop ${at + 1} of ${steps.length}`, cases),
    );
  }
  return findings;
}
