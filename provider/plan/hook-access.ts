// Most hooks are deleted once they have run, so the cluster can't tell what the last ones could do. The record does.
import { fingerprint } from "../common/fingerprint.js";
import type { JsonObject } from "../common/json.js";
import { occasionOf } from "../decide/hooks.js";
import type { KubeObject } from "../k8s/objects.js";
import type { Secrets } from "../k8s/secrets.js";
import { objectsIn, type Change, type Hop } from "../model/change.js";
import { lineageOf, withoutVersions } from "../model/lineage.js";
import type { ExtensionRecord } from "../model/record.js";
import { versionText } from "../model/versions.js";
import { roleBoundBy } from "./permissions.js";
import { reviewedFields } from "./reviewed-fields.js";

/** The fields that say what a hook does, and not what it may do. Any other field counts as access. */
const NO_ACCESS = [
  /^(data|stringData|binaryData)\./,
  /(^|\.)metadata\.(labels|annotations)\.(?!.*(apparmor|aggregate-to-|pod-security))/,
  /(^|\.)(initC|c)ontainers\[[^\]]*\]\.(image|command|args|resources\..*|env\[[^\]]*\])$/,
];

function unversionedIn({ release }: Hop): (text: string) => string {
  return withoutVersions([versionText(release), release.version]);
}

/** A hook's key in `Release.hookAccess`. */
export function hookKey(object: KubeObject, hop: Hop): string {
  return lineageOf(object, unversionedIn(hop));
}

/** A binding's access includes its role's. */
function accessOf(object: KubeObject, hop: Hop): JsonObject[] {
  return [object, roleBoundBy(object, objectsIn(hop)) ?? []].flat().map((each) => {
    const fields = Object.entries(reviewedFields(each, unversionedIn(hop)));
    return Object.fromEntries(fields.filter(([path]) => !NO_ACCESS.some((pattern) => pattern.test(path))));
  });
}

/** Gives each hop's release its `hookAccess`. A delete hook counts as run, as no preview comes between it and `destroy`. */
export async function withHookAccess(
  change: Change,
  record: ExtensionRecord | undefined,
  secrets: Secrets,
  salt: string | undefined,
): Promise<Change> {
  const hops: Hop[] = [];
  for (const hop of change.hops) {
    const earlier = (hops.at(-1)?.release ?? record?.installed)?.hookAccess;
    const occasion = hops.length > 0 ? "upgrade" : occasionOf(change, hop, record);
    const hookAccess: Record<string, string> = {};
    for (const { object, hook } of hop.objects) {
      if (!hook) continue;
      const key = hookKey(object, hop);
      const runs = hook.events.some((event) => event.endsWith("-delete") || event.endsWith(`-${occasion}`));
      const access = runs && accessOf(object, hop);
      const digest = access ? await fingerprint(access, secrets.areIn(access) ? salt : undefined) : earlier?.[key];
      if (digest) hookAccess[key] = digest;
    }
    const { hookAccess: _installed, ...release } = hop.release;
    hops.push({ ...hop, release: Object.keys(hookAccess).length > 0 ? { ...release, hookAccess } : release });
  }
  return { ...change, hops };
}
