import { hasConversionWebhook } from "../k8s/apply-quirks.js";
import { describe, type KubeObject } from "../k8s/objects.js";
import { kindDefinedBy } from "../k8s/types.js";
import { blocker, warning, type Finding } from "../model/findings.js";
import { storageVersion, versionNamed, versionsOf, type CrdVersion } from "./crd.js";
import { decode } from "./decode.js";
import { editCommand, harmlessWarning, isHarmlessLoss, listed, someObjectsOf, type Harm } from "./harm.js";
import { migrationsAlong } from "./migration.js";
import type { SchemaProblem } from "./model.js";
import { storedObjectProblems } from "./validate.js";

type Case = SchemaProblem & Harm;

/** A suggestion or a limit in the message may change while the fault stays the same. */
function identityOf({ kind, path, rule = "" }: SchemaProblem): string {
  return `${kind} ${path} ${rule}`;
}

/** The problems that objects have as `next` and didn't have as any of `baselines`. */
function newProblems(
  live: KubeObject,
  objects: readonly KubeObject[],
  next: CrdVersion,
  baselines: readonly CrdVersion[],
): Case[] {
  return objects.flatMap((object) => {
    const problemsAs = (version: CrdVersion): SchemaProblem[] =>
      storedObjectProblems(version, { ...object, apiVersion: `${kindDefinedBy(live).group}/${version.name}` });
    const problems = problemsAs(next);
    if (problems.length === 0) return [];
    const known = new Set(baselines.flatMap(problemsAs).map(identityOf));
    return problems.filter((problem) => !known.has(identityOf(problem))).map((problem) => ({ ...problem, object }));
  });
}

function judge(live: KubeObject, stored: CrdVersion, subject: string, cases: readonly Case[]): Finding[] {
  const { harmless, harmful, unchecked } = Object.groupBy(cases, (item) =>
    item.kind === "unchecked"
      ? "unchecked"
      : item.kind === "dropped" && isHarmlessLoss(stored, item)
        ? "harmless"
        : "harmful",
  );
  const findings: Finding[] = [];
  if (unchecked) {
    const message = `${subject} has new rules that only the API server can evaluate, and an object that breaks one would refuse edits. Check that these keep them:\n${listed(unchecked)}`;
    findings.push(blocker("crd-breaks-objects", message));
  }
  if (harmful?.[0]) {
    const message = `${subject} would reject existing objects or drop fields from them:\n${listed(harmful)}`;
    const advice = `Correct or remove these fields first, where the objects are declared or with:\n  ${editCommand(live.metadata.name, harmful[0].object)}`;
    findings.push(blocker("crd-breaks-objects", `${message}\n${advice}`));
  }
  return [...findings, ...harmlessWarning(`${subject} drops status or default values from existing objects`, harmless)];
}

/** kubectl takes the highest served version, so a single `kubectl label` may write through this one. */
function judgeServed(name: string, stored: CrdVersion, version: CrdVersion, cases: readonly Case[]): Finding[] {
  const erased = cases.filter((item) => item.kind === "dropped" && !isHarmlessLoss(stored, item));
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
    const key = (item: Case): string => `${describe(item.object)} ${identityOf(item)}`;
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
          ({ kind }) => kind === "dropped" || (version.served && (holdsData || kind === "invalid")),
        ),
      );
      if (cases.length === 0) return [];
      if (holdsData) {
        const role = version.name === stored.name ? "stored version" : "new storage version";
        return judge(live, stored, `${name}: the schema of ${role} ${version.name}`, cases);
      }
      if (converted) {
        const check = `kubectl get ${live.metadata.name.replace(".", `.${version.name}.`)} --all-namespaces`;
        const text = `${name}: only the operator's conversion webhook can make ${someObjectsOf(cases)} fit new version ${version.name}. After the upgrade, check with: ${check}`;
        return [warning("crd-conversion-unchecked", text)];
      }
      return judgeServed(name, stored, version, cases);
    });

  // The operator of an earlier hop may write the objects while their fields are missing from the schema.
  for (const [at, step] of steps.slice(0, -1).entries()) {
    const version = versionNamed(step, stored.name);
    if (!version?.storage) continue;
    const lost = objects.flatMap((object) => decode(version, object).dropped.map((each) => ({ ...each, object })));
    const cases = unreported(lost).filter(
      ({ object, path }) => !decode(stored, object).dropped.some((each) => each.path === path),
    );
    findings.push(
      ...judge(live, stored, `${name}: the schema of ${version.name} at hop ${at + 1} of ${steps.length}`, cases),
    );
  }
  return findings;
}
