import type { RenderOptions } from "../../../provider/bundle/model.js";
import { renderBundle } from "../../../provider/bundle/render/render.js";
import { bundleOf, type BundleOptions } from "../../support/bundles.js";

function freeze(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

/** Renders an invented bundle into `ops`. Its inputs are frozen, so every test also shows that they aren't changed. */
export function rendered(bundle: BundleOptions = {}, options: Partial<RenderOptions> = {}) {
  const result = renderBundle(freeze(bundleOf(bundle)), freeze({ namespace: "ops", ...options }));
  const all = (kind): any[] => result.objects.filter((object) => object.kind === kind);
  const said = (severity) =>
    result.findings
      .filter((one) => one.severity === severity)
      .map(({ message }) => message)
      .join("\n");
  const template = all("Deployment")[0]?.spec.template;
  return { ...result, all, template, pod: template?.spec, errors: said("error"), warnings: said("warning") };
}

/** Options for a bundle whose pod has these fields, and whose container has those. */
export function withPod(pod: object, container: object = {}): BundleOptions {
  return {
    edit(csv) {
      const { spec } = csv.spec.install.spec.deployments[0].spec.template;
      Object.assign(spec.containers[0], container);
      Object.assign(spec, pod);
    },
  };
}

export const object = (apiVersion, kind, name, fields = {}) => ({ apiVersion, kind, metadata: { name }, ...fields });
export const plainKubernetes = ({ group }) => !/openshift|coreos|cert-manager|autoscaling/.test(group);
