// An adoption should change no version, so that the next update finds the way on by upgrade edges.
import valid from "semver/functions/valid.js";
import { renderDefault } from "../formats/installable.js";
import { isDeployment } from "../k8s/objects.js";
import { ignoring } from "../kube/errors.js";
import { blocker, note, type Finding } from "../model/findings.js";
import { compareVersions } from "../model/versions.js";
import { operatorCopies } from "../takeover/helm/observe.js";
import { imageName, operatorImages } from "../takeover/operator-images.js";
import { listedBundles } from "./catalog-states.js";
import { recordIn, type ClusterFacts } from "./facts.js";
import { olmOriginOf } from "./from-olm.js";
import type { ExtensionRequest } from "./request.js";
import { releaseToAdopt } from "./running-release.js";
import type { Selection, Stop } from "./selection.js";

/** The tag or digest. */
function suffixOf(image: string): string {
  return /@.*|:[^:/]*$/.exec(image)?.[0] ?? "";
}

/** The operator that `request` is about to adopt, found by the images of a bundle of its package. */
export async function runningOperator(
  request: ExtensionRequest,
  { bundle, release }: Stop,
  facts: ClusterFacts | undefined,
): Promise<Selection["running"]> {
  const isFirst = !recordIn(facts, request.package)?.installed && !olmOriginOf(request, facts);
  if (!facts || !request.options.adopt || !isFirst) return undefined;
  const bundles = listedBundles(request);
  const helm = bundle.chartName === undefined ? undefined : await releaseToAdopt(request, bundle.chartName, facts);
  if (helm) {
    const { version } = helm;
    const isListed = bundles.some((each) => each.version === version);
    return { version, image: "", isListed, differs: version !== release.version, helm };
  }
  const ours = (await renderDefault(bundle)).objects.filter(isDeployment);
  // Preflight refuses credentials that can't list them.
  const [live] = (await operatorCopies(facts.cluster, ours).catch(ignoring(403))) ?? [];
  if (!live) return undefined;
  const shipped = ours.flatMap(operatorImages);
  const image = operatorImages(live).find((each) => shipped.map(imageName).includes(imageName(each))) ?? "";
  const isIt = (other: string): boolean => imageName(other) === imageName(image) && suffixOf(other) === suffixOf(image);
  const tag = /:([^:/@]+)(@.*)?$/.exec(image.replace(/@.*/, ""))?.[1];
  const { labels = {} } = live.metadata;
  // A chart has a version of its own, which its images needn't share.
  const hints =
    bundle.chartName === undefined
      ? [tag, labels["app.kubernetes.io/version"]]
      : [labels["helm.sh/chart"]?.slice(bundle.chartName.length + 1)];
  const told = hints.flatMap((text) => valid(text) ?? []);
  const byImage = bundles.filter(({ relatedImages }) => relatedImages.some(isIt));
  const listed = byImage.length === 1 ? byImage[0] : bundles.find(({ version }) => told.includes(version));
  const version = shipped.some(isIt) && !listed ? release.version : (listed?.version ?? told[0]);
  return { version, image, isListed: listed !== undefined, differs: version !== release.version };
}

/** Something else installed what runs, so no upgrade edge has been checked from there. */
export function adoptionChanges(name: string, running: Selection["running"], to: string): Finding[] {
  if (!running?.differs) return [];
  const { version, image, isListed } = running;
  const isDowngrade = version !== undefined && compareVersions({ version: to }, { version }) < 0;
  if (!isListed && !isDowngrade) {
    const from = version ?? `an unknown version (${image})`;
    return [note("object-adopted", `The adoption upgrades ${name} from ${from} to ${to}, by no known upgrade edge.`)];
  }
  const fix = isListed ? `Adopt it with version: "${version}", and then change that.` : "Choose a later version.";
  const text = `The cluster runs ${name} ${version}, so the adoption would ${isDowngrade ? "downgrade" : "upgrade"} it to ${to} with no check of the way there. ${fix}`;
  return [blocker("upgrade-edge-missing", text)];
}
