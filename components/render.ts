import * as pulumi from "@pulumi/pulumi";
import { leaseCache } from "../provider/common/cache-eviction.js";
import { isObject, LargeInteger, type JsonObject } from "../provider/common/json.js";
import { printable } from "../provider/common/printable.js";
import { fields, flag } from "../provider/common/shape.js";
import { hasUnknowns } from "../provider/common/unknown.js";
import { describe, isCrd, type KubeObject } from "../provider/k8s/objects.js";
import type { Secrets } from "../provider/k8s/secrets.js";
import {
  blockersFrom,
  invalidOptions,
  refuseOn,
  warning,
  withoutSecrets,
  type Finding,
} from "../provider/model/findings.js";
import { isOperatorCondition, operatorConditionCrd } from "../provider/model/operator-condition.js";
import { errorText } from "../provider/model/print-findings.js";
import { BUNDLE_OPTIONS, shapesOf } from "../provider/plan/options.js";
import { renderAlone } from "../provider/plan/standalone.js";
import type { BundleArgs } from "./bundle-args.js";
import { runError } from "./dynamic.js";
import { settle, unknownValue } from "./inputs.js";
import { catalogsShape } from "./options-table.js";
import { show } from "./program-run.js";
import { draftRequest, sourceProblems, type GivenOptions } from "./requests.js";

export interface RenderArgs extends BundleArgs {
  /**
   * Whether the OperatorCondition CRD is among the objects. Turn it off where the cluster, or another `render`, has it.
   * @defaultValue `true`
   */
  readonly operatorConditionCrd?: pulumi.Input<boolean>;
}

const shape = fields({ catalogs: catalogsShape, ...shapesOf(BUNDLE_OPTIONS), operatorConditionCrd: flag });

/** A copy that an Output can carry. Its numbers are floats, so a large integer becomes text rather than another number. */
function forOutput(object: KubeObject, warnings: Finding[]): KubeObject {
  const json = JSON.stringify(object, function (this: JsonObject, key, item: unknown) {
    const value = this[key];
    if (!(value instanceof LargeInteger)) return item;
    // The API server keeps these as floats too.
    if (isCrd(object) && ["maximum", "minimum", "multipleOf"].includes(key)) return Number(value);
    warnings.push(
      warning(
        "integer-given-as-text",
        `${describe(object)} has the integer ${value.digits} (at "${key}"), which Pulumi's numbers can't hold, so it is given as a string. To apply it as a number, use an Extension or \`pulumi-olm render\`.`,
      ),
    );
    return value.digits;
  });
  return JSON.parse(json) as KubeObject;
}

async function rendered(
  given: GivenOptions & { operatorConditionCrd?: boolean },
  secrets: Secrets,
  settled: readonly Finding[],
): Promise<KubeObject[]> {
  const { operatorConditionCrd: withCrd = true, ...options } = given;
  const problems = [
    ...shape(given, ""),
    ...sourceProblems(options),
    ...((options.bundle ?? options.package) ? [] : ["package is required."]),
  ];
  refuseOn([...settled, ...invalidOptions(problems)]);
  const { request, unknown } = await draftRequest(options.package ?? "bundle", options, secrets);
  if (!request || unknown.length > 0 || hasUnknowns(request.options)) return unknownValue();
  const { objects, findings } = await renderAlone(request);
  const needsCrd = withCrd && objects.some((object) => isOperatorCondition(object));
  const warnings = [...findings];
  const result = (needsCrd ? objects.toSpliced(1, 0, operatorConditionCrd) : objects).map((object) =>
    forOutput(object, warnings),
  );
  const named = warnings.map((each) => ({ ...each, message: `render ${request.package}: ${each.message}` }));
  await show(withoutSecrets(named, secrets));
  return result;
}

/**
 * The objects that an `Extension` would apply, with no cluster, no dependencies and no lifecycle, like `helm template`.
 * The result is secret if any secret input is in it.
 *
 * It asks no cluster. So it follows no upgrade edges, adds no dependencies, and includes the objects of optional APIs
 * and fields that an API may not have. It makes no certificates either: for a bundle with webhooks, set `certificates`
 * to `"cert-manager"` or `"openshift"`. The OperatorCondition CRD is included unless you set
 * `operatorConditionCrd: false`, as a second `render()` for one cluster must.
 *
 * Pulumi carries numbers as 64-bit floats. An integer that this would change, such as 9007199254740993, is therefore a
 * string of its digits in the result, with a warning. A CRD's `maximum`, `minimum` and `multipleOf` stay numbers, since
 * the API server keeps those as floats too. An `Extension` and `pulumi-olm render` keep such an integer as a number; in
 * a diff and in an operand's `status` it is a string.
 * @example
 * ```ts
 * new k8s.yaml.v2.ConfigGroup("grafana", { objs: olm.render({ catalogs: [hub], package: "grafana-operator" }) });
 * ```
 */
export function render(args: RenderArgs): pulumi.Output<KubeObject[]> {
  const result = settle<GivenOptions>(args).then(async ({ value, secrets, findings }) => {
    const release = leaseCache();
    try {
      const objects = await rendered(value, secrets, findings).finally(release);
      return secrets.areIn(objects) ? pulumi.secret(objects) : objects;
    } catch (error) {
      const name = isObject(value) && typeof value.package === "string" ? ` ${value.package}` : "";
      throw runError(`render${printable(secrets.redact(name))}: ${errorText(blockersFrom(error), { secrets })}`);
    }
  });
  // The first output carries the dependencies of the args.
  return pulumi
    .unsecret(pulumi.output(settle(args).then(({ dependencies }) => dependencies.map(({ urn }) => urn))))
    .apply(() => result) as pulumi.Output<KubeObject[]>;
}
