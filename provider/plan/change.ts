import { fingerprint } from "../common/fingerprint.js";
import { isObject } from "../common/json.js";
import { isCrd } from "../k8s/objects.js";
import type { Change, Hop } from "../model/change.js";
import { saltFor } from "../observe/desired.js";
import type { HopContext } from "./context.js";
import { reliedOn } from "./dependents.js";
import { withHookAccess } from "./hook-access.js";
import type { RenderedHop } from "./hop.js";
import { DEFAULT_TIMEOUT_SECONDS, requestOf, userOf, waivedFor } from "./options.js";
import { shortDigest } from "./view.js";

function keysIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => [key, ...keysIn(item)]) : [];
}

function contentOf({ objects, certificates }: Hop): unknown {
  // Sorting a CRD's keys would cost more than the rest of a preview.
  return {
    certificates,
    objects: objects.map((declared) =>
      isCrd(declared.object) ? shortDigest(JSON.stringify(declared.object)) : declared,
    ),
  };
}

async function saltOf({ selection: { request }, options, secrets, facts }: HopContext): Promise<string | undefined> {
  const isSecret = secrets.areIn(requestOf(options)) || secrets.derived.length > 0;
  return isSecret ? ((await (facts && saltFor(facts.cluster, request.package))) ?? request.package) : undefined;
}

/** By these the record tells whether the options, the objects or `postRender` have changed. */
async function fingerprintsOf(
  last: RenderedHop | undefined,
  { selection: { request } }: HopContext,
  salt: string | undefined,
): Promise<Pick<Change, "request" | "content" | "postRender">> {
  const digests = last?.postRendered?.digests;
  const [ofOptions, content, given, result] = await Promise.all([
    fingerprint(requestOf(request.options), salt),
    last && fingerprint(contentOf(last.hop), salt),
    digests && fingerprint(digests.given, salt),
    digests && fingerprint(digests.result, salt),
  ]);
  return { request: ofOptions, content, postRender: given && result ? { given, result } : undefined };
}

/** All that the provider gets of a plan. */
export async function changeOf(rendered: readonly RenderedHop[], context: HopContext): Promise<Change> {
  const { selection, options, facts } = context;
  const { request, rebuilt, running } = selection;
  const hops = rendered.map(({ hop }) => hop);
  const salt = await saltOf(context);
  const change: Change = {
    package: request.package,
    owner: context.owner,
    startedAt: context.startedAt,
    from: context.record?.installed?.digest,
    hops,
    ...(await fingerprintsOf(rendered.at(-1), context, salt)),
    set: context.set,
    dependency: context.set === undefined ? undefined : selection.reasons.length > 0,
    reliesOn: reliedOn(request.package, hops, options.provided ?? [], facts?.records ?? []),
    protected: context.protected || undefined,
    rebuilt: rebuilt && { installed: rebuilt.installed, namespace: rebuilt.namespace, inventory: rebuilt.inventory },
    provided: options.provided ?? [],
    waived: waivedFor(options.force, selection.target.version),
    adopt: options.adopt === true ? {} : options.adopt || undefined,
    running: running && { version: running.version, image: running.image, differs: running.differs },
    rollback: options.rollback ?? true,
    readiness: options.upgradeReadiness,
    stableSeconds: options.stableSeconds,
    graceSeconds: options.graceSeconds,
    operandHealth: options.operandHealth,
    removal: {
      crdsOnRemove: options.crdsOnRemove ?? "deleteIfUnused",
      timeoutSeconds: options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS,
      installAs: userOf(options.installAs, context.namespace),
      // A waiver for one version is about installing that version, and is meant to be safe to leave in.
      ignoreDependents: waivedFor(options.force).includes("dependencies") || undefined,
      retained: context.retained || undefined,
    },
    userFields: [
      ...new Set([
        ...keysIn([options.config, options.patches?.map(({ patch }) => patch)]),
        ...rendered.flatMap(({ postRendered }) => postRendered?.fields ?? []),
      ]),
    ],
  };
  return withHookAccess(change, context.record, context.secrets, salt);
}
