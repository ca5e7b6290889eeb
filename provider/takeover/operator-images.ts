import { objectsAt } from "../common/json.js";

/** An image's name, whatever its registry and tag. Live images needn't parse, so this takes any text. */
export function imageName(image: string): string {
  return image.replace(/@.*|:[^:/@]*(@.*)?$/, "").replace(/^[^/]*[.:][^/]*\//, "");
}

/** The images of a Deployment, or of a CSV's unchecked one, but for the sidecar that many operators share. */
export function operatorImages(deployment: object): string[] {
  return objectsAt(deployment, "spec", "template", "spec", "containers")
    .map(({ image }) => String(image))
    .filter((image) => !imageName(image).endsWith("kube-rbac-proxy"));
}

export function runsImageOf(ours: readonly object[], other: object): boolean {
  const names = ours.flatMap(operatorImages).map(imageName);
  return operatorImages(other).some((image) => names.includes(imageName(image)));
}
