import type { JsonObject } from "../common/json.js";
import { servedVersions } from "../crd/crd.js";
import { migrationOf } from "../crd/migration.js";
import { withoutConversion } from "../crd/served-versions.js";
import { hasConversionWebhook, NO_CONVERSION } from "../k8s/apply-quirks.js";
import type { Crd } from "../k8s/types.js";
import type { PatchAction } from "../model/action.js";
import { isFenced, withoutFence } from "../model/crd-fence.js";
import type { Observed } from "../model/live.js";
import { Annotation, csvOwning } from "../model/marks.js";

/** Adds to a CRD's release what lets its objects outlive the operator: they no longer need its conversion webhook. */
export function keptCrd(release: PatchAction, { contents, olmOwner }: Observed): PatchAction {
  const live = release.live as Crd;
  const isOlms = olmOwner?.is === "present" || csvOwning(live) !== undefined;
  if (!isFenced(live) && (isOlms || !hasConversionWebhook(live))) return release;
  const whole = isFenced(live) ? withoutFence(live) : live;
  const kept = withoutConversion(whole);
  const migration = migrationOf(live, kept);
  const saying = (text: string): PatchAction["warning"] =>
    release.warning && { ...release.warning, message: release.warning.message + text };
  // A webhook that is gone fails a request, where a missing one would erase fields.
  if (migration && contents?.is !== "present")
    return { ...release, warning: saying(" Some of its objects can be read only once the operator is back.") };
  const unserved = servedVersions(whole).filter((name) => !servedVersions(kept).includes(name));
  const metadata = release.patch.metadata as { annotations: JsonObject };
  return {
    ...release,
    // The webhook's result is all that anybody could read of them, so rewriting loses nothing more.
    migration: migration && { ...migration, forced: true },
    warning: saying(
      unserved.length > 0
        ? ` It no longer serves ${unserved.join(" or ")}, which only the operator could convert.`
        : "",
    ),
    patch: {
      metadata: { ...metadata, annotations: { ...metadata.annotations, [Annotation.served]: null } },
      spec: { ...NO_CONVERSION, versions: kept.spec.versions },
    },
  };
}
