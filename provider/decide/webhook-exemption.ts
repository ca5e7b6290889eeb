import type { LabelSelector, LabelSelectorRequirement } from "kubernetes-types/meta/v1.js";
import { canonicalJson } from "../common/json.js";
import { isWorkload, routesToPods } from "../k8s/kinds.js";
import { ownedPart } from "../k8s/managed-fields.js";
import { describe, refOf, type KubeObject, type ObjectRef } from "../k8s/objects.js";
import type { WebhookConfiguration } from "../k8s/types.js";
import type { Action } from "../model/action.js";
import { warning } from "../model/findings.js";
import { valueOf, type Observed } from "../model/live.js";
import { isOwnedBy, OWNER_PREFIX } from "../model/marks.js";
import { entryFor, type ExtensionRecord } from "../model/record.js";

// An operator's webhook may cover the operator's own objects. Once it is dead, it would refuse the very writes that
// bring it back. So for as long as those take, it skips the extension's objects and namespaces, and nothing else.

const NAME_LABEL = "kubernetes.io/metadata.name";

/** Never a namespace's name, so it tells our requirement from the bundle's own. */
const MARK = "pulumi-olm.exempt";

function isOurs({ key, values }: LabelSelectorRequirement, owner: string): boolean {
  return key === OWNER_PREFIX + owner || values?.includes(MARK) === true;
}

function webhooksOf(object: KubeObject): NonNullable<WebhookConfiguration["webhooks"]> {
  return (routesToPods(object) && (object as WebhookConfiguration).webhooks) || [];
}

export function isExempting(live: KubeObject, owner: string): boolean {
  return webhooksOf(live).some(({ objectSelector }) =>
    objectSelector?.matchExpressions?.some((each) => isOurs(each, owner)),
  );
}

function rewritten(
  live: KubeObject,
  edit: (selector: LabelSelector | undefined, isForObjects: boolean, name: string) => LabelSelector | undefined,
): Action {
  const owned = ownedPart(live);
  const webhooks = webhooksOf(owned).map((webhook) => {
    const { objectSelector, namespaceSelector } = webhooksOf(live).find(({ name }) => name === webhook.name) ?? {};
    const selectors = {
      objectSelector: edit(objectSelector, true, webhook.name) ?? webhook.objectSelector,
      namespaceSelector: edit(namespaceSelector, false, webhook.name) ?? webhook.namespaceSelector,
    };
    // An empty selector is the default, and to declare it would show as drift.
    const declared = Object.entries({ ...webhook, ...selectors }).filter(([, value]) => canonicalJson(value) !== "{}");
    return Object.fromEntries(declared);
  });
  return { do: "update", ref: refOf(live), live, object: { ...owned, webhooks } };
}

/** `refusal` is the API server's message, which names the webhook that it couldn't call. */
export function decideExemption(record: ExtensionRecord, ref: ObjectRef, refusal: string, observed: Observed): Action {
  const live = valueOf(observed.live);
  const isDead = (name: string): boolean => refusal.includes(`failed calling webhook "${name}"`);
  const isOpen = ({ name, objectSelector }: ReturnType<typeof webhooksOf>[number]): boolean =>
    isDead(name) && !objectSelector?.matchExpressions?.some((each) => isOurs(each, record.package));
  const isOwned = live && isOwnedBy(live, record.package, entryFor(record, ref));
  if (!isOwned || !webhooksOf(live).some(({ name }) => isDead(name))) return { do: "leave", ref };
  // The API server takes a moment to heed an exemption.
  if (!webhooksOf(live).some(isOpen)) return { do: "leave", ref, live };
  const namespaces = record.inventory.filter(isWorkload).flatMap(({ namespace }) => namespace ?? []);
  const action = rewritten(live, (selector, isForObjects, name) => {
    const requirement = isForObjects
      ? { key: OWNER_PREFIX + record.package, operator: "DoesNotExist" }
      : { key: NAME_LABEL, operator: "NotIn", values: [MARK, ...new Set(namespaces)] };
    return isDead(name)
      ? { ...selector, matchExpressions: [...(selector?.matchExpressions ?? []), requirement] }
      : undefined;
  });
  return {
    ...action,
    warning: warning(
      "webhook-bypassed",
      `A webhook of ${describe(live)} is down and covers the operator's own objects, so it skipped those and their namespace while they were written.`,
    ),
  };
}

export function decideEndOfExemption(owner: string, ref: ObjectRef, observed: Observed): Action {
  const live = valueOf(observed.live);
  if (!live || !isExempting(live, owner)) return { do: "leave", ref };
  return rewritten(live, ({ matchExpressions = [], ...selector } = {}) => {
    const rest = matchExpressions.filter((each) => !isOurs(each, owner));
    if (rest.length === matchExpressions.length) return undefined;
    return rest.length > 0 ? { ...selector, matchExpressions: rest } : selector;
  });
}
