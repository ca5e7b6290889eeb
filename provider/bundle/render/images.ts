import type { Container, PodSpec } from "kubernetes-types/core/v1.js";
import { compareText, objectsAt, textAt } from "../../common/json.js";
import { groupKindOf, isDeployment, type KubeObject } from "../../k8s/objects.js";
import { containersOf, podOf, uncheckedContainersOf } from "../../k8s/pods.js";
import { applyMirrors } from "../../oci/reference.js";
import { scalarAt } from "../csv.js";
import { onOpenShift, type OptionsContext } from "./context.js";
import { shapeFaults } from "./deployment-shape.js";

type Mirrors = Readonly<Record<string, string>>;

/** A run of the characters that images, paths and URLs are made of, so that none is taken for a part of another. */
const WORD = /[\w.:/@-]+/g;
const WITH_HOST = /^(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+|[a-z0-9-]+(?=:\d))(:\d+)?\/\w/i;
const HOST_ALONE = /^[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?\/?$/i;
const SHORT_IMAGE = /^[a-z][a-z0-9._-]*([/:@]\w[\w.-]*)+$/;

/** Rewrites the images in a value. What doesn't start with a registry counts only where `label` says that it is one. */
function mirrorText(text: string, label: string, mirrors: Mirrors): string {
  return text.replace(WORD, (word, offset: number) => {
    if (WITH_HOST.test(word)) return applyMirrors(word, mirrors);
    const context = `${label} ${/[\w-]*=$/.exec(text.slice(Math.max(0, offset - 80), offset))?.[0] ?? ""}`;
    if (HOST_ALONE.test(word)) {
      const mirror = /image|registry|repo/i.test(context) ? mirrors[word.replace(/\/$/, "")] : undefined;
      return mirror === undefined ? word : mirror.replace(/\/?$/, word.endsWith("/") ? "/" : "");
    }
    return /image/i.test(context) && SHORT_IMAGE.test(word) ? applyMirrors(word, mirrors) : word;
  });
}

function mirrorContainer(container: Container, mirrors: Mirrors): void {
  container.image &&= applyMirrors(container.image, mirrors);
  for (const variable of container.env ?? []) variable.value &&= mirrorText(variable.value, variable.name, mirrors);
  for (const list of ["command", "args"] as const)
    container[list] &&= container[list].map((argument, index, all) =>
      mirrorText(argument, /^-[\w-]+$/.exec(all[index - 1] ?? "")?.[0] ?? "", mirrors),
    );
}

function podSpecsIn(objects: readonly KubeObject[]): PodSpec[] {
  return objects
    .filter((object) => shapeFaults(object).length === 0 || !isDeployment(object))
    .flatMap((object) => podOf(object)?.spec ?? []);
}

/** Changes the workloads among `objects`. */
export function mirrorImages(objects: readonly KubeObject[], { options: { imageMirrors = {} } }: OptionsContext): void {
  if (Object.keys(imageMirrors).length === 0) return;
  for (const container of podSpecsIn(objects).flatMap(containersOf)) mirrorContainer(container, imageMirrors);
}

/** Changes the workloads and ServiceAccounts among `objects`. The accounts pass the secrets on to operands' pods. */
export function addPullSecrets(objects: readonly KubeObject[], { options }: OptionsContext): void {
  const { imagePullSecrets = [] } = options;
  if (imagePullSecrets.length === 0) return;
  const namesIn = (owner: unknown): string[] =>
    objectsAt(owner, "imagePullSecrets").map((one) => scalarAt(one, "name"));
  const add = (owner: object, names: readonly string[]): void => {
    Object.assign(owner, { imagePullSecrets: [...new Set([...names, ...imagePullSecrets])].map((name) => ({ name })) });
  };
  const accounts = objects.filter((object) => groupKindOf(object) === "ServiceAccount");
  for (const pod of podSpecsIn(objects)) {
    const own = namesIn(pod);
    // A pod that lists any secret no longer inherits its account's.
    const account = accounts.find(
      ({ metadata }) => metadata.name === (pod.serviceAccountName || pod.serviceAccount || "default"),
    );
    add(pod, own.length > 0 ? own : namesIn(account));
  }
  // OpenShift writes its own entry into each account's list, which apply can only replace whole.
  if (!onOpenShift(options)) for (const account of accounts) add(account, namesIn(account));
}

export function imagesOf(objects: readonly KubeObject[]): string[] {
  const images = objects
    .flatMap((object) => uncheckedContainersOf(podOf(object)?.spec))
    .flatMap((container) => textAt(container, "image") || []);
  return [...new Set(images)].sort(compareText);
}
