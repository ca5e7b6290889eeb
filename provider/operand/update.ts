import { randomUUID } from "node:crypto";
import type { Reporter } from "../apply/reporter.js";
import { waitUntilReady } from "../apply/wait.js";
import { deadlineIn } from "../common/async.js";
import { canonicalJson, sha256 } from "../common/json.js";
import { describe, refOf, type KubeObject } from "../k8s/objects.js";
import { Secrets } from "../k8s/secrets.js";
import type { Cluster } from "../kube/cluster.js";
import { warning } from "../model/findings.js";
import { fieldsDigest } from "../model/recorded-fields.js";
import { DEFAULT_TIMEOUT_SECONDS, expectationOf } from "../plan/options.js";
import { hasReferences, withReferencesRead } from "../references/value-from.js";
import { applyOperand } from "./apply.js";
import { claimOf, type OperandRequest } from "./request.js";
import { concealedIn, hadSecret, withStatusOf, type Concealed, type StoredOperand } from "./stored.js";

type OperandReporter = Reporter & { readonly secrets: Secrets };

export interface AppliedOperand {
  /** To be saved even if the wait fails. */
  readonly stored: StoredOperand;
  /** Waits for `waitFor`, and gives `stored` with the status. */
  readonly whenReady: () => Promise<StoredOperand>;
}

export async function updateOperand(
  cluster: Cluster,
  reporter: OperandReporter,
  request: OperandRequest,
  object: KubeObject,
  earlier?: StoredOperand,
): Promise<AppliedOperand> {
  const { options, context } = request;
  const { createOnly, waitFor, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options ?? {};
  const token = earlier?.token ?? randomUUID();
  const waiting = { cluster, reporter, deadline: deadlineIn(timeoutSeconds) };
  const resolved = await withReferencesRead(cluster, object, context?.namespace ?? "", {
    conceal: (value) => reporter.conceal(value),
    createOnly,
  });
  const current = reporter.secrets.list();
  const isSecret = current.length > 0 || hadSecret(concealedIn(earlier));
  // The object may go on holding a secret that has been replaced.
  const replaced = concealedIn(earlier).values.filter((value) => !current.includes(value));
  for (const value of replaced) reporter.secrets.add(value);
  // The program takes that mark off once Pulumi has saved the resource.
  const pendingFor = earlier || request.retained ? undefined : context?.package;
  const isPlain = !isSecret && !request.knowsSecrets;
  const change = { ...claimOf(request), object: resolved, token, createOnly, pendingFor, isPlain };
  const applied = await applyOperand({ ...waiting, holdsSecret: () => isSecret }, change);
  const concealed: Concealed = {
    values: [...current, ...replaced.filter((value) => new Secrets([value]).areIn(applied))],
    hadSecret: isSecret,
    resolved: hasReferences(object) ? sha256(canonicalJson(resolved)) : undefined,
  };
  const stored = {
    token,
    ref: refOf(applied),
    timeoutSeconds,
    fields: createOnly ? undefined : fieldsDigest(applied),
    status: {},
    revision: randomUUID(),
    secrets: JSON.stringify(concealed),
    package: context?.package,
    retained: request.retainOnDelete === true,
  };
  const whenReady = async (): Promise<StoredOperand> => {
    const patience = { ...waiting, deadline: deadlineIn(timeoutSeconds), holdsSecret: () => !isPlain };
    return withStatusOf(await waitUntilReady(patience, applied, expectationOf(waitFor)), stored);
  };
  return { stored, whenReady };
}

/** Gives `undefined` where the object is gone. */
export async function refreshOperand<T extends StoredOperand>(
  cluster: Cluster,
  reporter: OperandReporter,
  stored: T,
): Promise<T | undefined> {
  for (const value of concealedIn(stored).values) reporter.secrets.add(value);
  const live = await cluster.get(stored.ref);
  if (!live) return undefined;
  const edited = stored.fields !== undefined && fieldsDigest(live) !== stored.fields;
  if (edited)
    reporter.warn(warning("drift-found", `${describe(live)} was edited, and the next \`pulumi up\` will repair it.`));
  return withStatusOf(live, { ...stored, drift: edited ? "edited" : undefined });
}
