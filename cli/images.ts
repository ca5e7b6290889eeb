import { referencedImages } from "../provider/bundle/referenced-images.js";
import { compareText } from "../provider/common/json.js";
import { renderDefault, renderToList } from "../provider/formats/installable.js";
import { imageOf } from "../provider/model/sources.js";
import { parseReference } from "../provider/oci/reference.js";
import { usable } from "../provider/plan/catalog-states.js";
import type { ExtensionRequest } from "../provider/plan/request.js";
import { select } from "../provider/plan/select.js";
import type { Selection } from "../provider/plan/selection.js";
import { selectSet } from "../provider/plan/set.js";
import { lockedImages } from "../provider/plan/standalone.js";
import { MissingDependencyError } from "../provider/resolve/index.js";
import type { Answer, Invocation } from "./command.js";
import { isListable, standsForRender } from "./lock-images.js";
import { requestsOf } from "./requests.js";

type Role = "catalog" | "bundle" | "operator" | "related" | "referenced" | "locked";

interface Use {
  readonly image: string;
  readonly role: Role;
  /** The bundle's name. */
  readonly by?: string;
}

async function usesOf({ request, steps, target }: Selection, warn: Invocation["warn"]): Promise<Use[]> {
  const bundle = steps.at(-1)?.bundle;
  if (!bundle) return [];
  const catalog = usable(request.catalogs).find(({ name }) => name === target.catalog);
  const entry = catalog?.index.package(request.package)?.bundles.find(({ name }) => name === target.name);
  // As the lock or the catalog spells it, since that is what an install asks the mirror for.
  const source = request.options.lock === undefined ? (entry?.source ?? request.options.bundle) : target.source;
  const own = [(source && imageOf(source)) ?? []].flat();
  const { config, lock } = request.options;
  const isLocked = lock !== undefined && standsForRender(target, request);
  const { objects, images: pods } = await (isLocked ? renderDefault(bundle) : renderToList(bundle, config));
  const related = [...bundle.relatedImages, ...(entry?.relatedImages ?? [])].filter(
    (image) => !own.includes(image) && !(entry && imageOf(entry.source) === image) && !pods.includes(image),
  );
  const unlisted = referencedImages(objects).filter((image) => !related.includes(image) && !pods.includes(image));
  const advice = "Its operator may start images that are missing here: see its documentation.";
  if (unlisted.length > 0)
    warn(
      "images-incomplete",
      `${target.name} refers to ${unlisted.join(", ")} outside its relatedImages. They are listed too. ${advice}`,
    );
  else if (bundle.relatedImages.length === 0 && related.length === 0)
    warn("images-incomplete", `${target.name} lists no relatedImages. ${advice}`);
  const onlyLocked = Object.entries(target.images ?? {})
    .filter(([image]) => ![pods, related, unlisted].some((listed) => listed.includes(image)))
    .map(([image, digest]) => `${parseReference(image).name}@${digest}`);
  const byRole: [Role, readonly string[]][] = [
    ["bundle", own],
    ["operator", pods],
    ["related", related],
    ["referenced", unlisted],
    ["locked", onlyLocked],
  ];
  const pinned = lockedImages(objects, target, request.options);
  return byRole.flatMap(([role, all]) =>
    all.map((image) => ({ image: pinned.get(image) ?? image, role, by: target.name })),
  );
}

/** As a set would, so that a lock also decides the dependencies. */
function withDependencies(members: readonly [ExtensionRequest, ...ExtensionRequest[]]): Promise<Selection[]> {
  const [first] = members;
  const dependency = { ...first, options: { lock: first.options.lock, registry: first.options.registry } };
  return selectSet({ name: "", owner: "", members, dependency, declaredElsewhere: [], otherSets: [] }, {});
}

async function selected(
  requests: readonly [ExtensionRequest, ...ExtensionRequest[]],
  { flags, warn }: Invocation,
): Promise<Selection[]> {
  try {
    if (!flags["no-dependencies"]) return await withDependencies(requests);
  } catch (error) {
    if (!(error instanceof MissingDependencyError)) throw error;
    warn("images-incomplete", `The images of dependencies are missing. ${error.message}`);
  }
  return select(requests, { ignoreDependencies: true });
}

export async function images(invocation: Invocation): Promise<Answer> {
  const { warn } = invocation;
  const requests = await requestsOf(invocation, { several: true });
  const selections = await selected(requests, invocation);
  const ofBundles = await Promise.all(selections.map((selection) => usesOf(selection, warn)));
  const uses = [
    ...requests[0].catalogs.flatMap(({ spec: { location } }): Use[] =>
      "image" in location ? [{ image: location.image, role: "catalog" }] : [],
    ),
    ...ofBundles.flat(),
  ];
  const valid = uses.filter(({ image, by }) => isListable(image, by, invocation));
  const data = [...Map.groupBy(valid, ({ image }) => image)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([image, same]) => ({
      image,
      roles: [...new Set(same.map(({ role }) => role))],
      bundles: [...new Set(same.flatMap(({ by }) => by ?? []))],
    }));
  return { data, text: () => data.map(({ image }) => image).join("\n") };
}
