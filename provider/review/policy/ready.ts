import { OlmError } from "../../common/errors.js";
import { fields, flag, inTurn, listOf, oneOf, rule, text, type Shape } from "../../common/shape.js";
import { canonicalHost, isImageReference, parseReference } from "../../oci/reference.js";
import type { PermissionRow, Risk } from "../model.js";
import { permissionText } from "../permissions.js";
import { containerFields, fieldsAt, fieldText } from "./fields.js";
import { POD_SECURITY_LEVELS, violationsOf, type PodSecurityLevel } from "./pod-security.js";
import type { Policy, ReviewedHop } from "./review.js";

// These know nothing but the review, as a user's own policy does.

/** A misspelt option must not leave a policy that accepts more than was meant. */
function requireValid(policy: string, ...checks: [Shape, unknown, string][]): void {
  const problems = checks.flatMap(([shape, value, path]) => shape(value, path));
  if (problems.length > 0) throw new OlmError(problems.map((problem) => `${policy}: ${problem}`));
}

/** Says each reason once, with the versions that give it. */
function forEachHop(reasonsFor: (hop: ReviewedHop) => string[]): Policy {
  return ({ hops }) => {
    const all = hops.flatMap((hop) => [...new Set(reasonsFor(hop))].map((reason) => ({ reason, hop })));
    return [...Map.groupBy(all, ({ reason }) => reason)].map(
      ([reason, same]) => `in ${same.map(({ hop }) => hop.version).join(" and ")}, ${reason}.`,
    );
  };
}

const prefixesShape = inTurn(
  rule("a list with at least one registry", (value) => Array.isArray(value) && value.length > 0),
  listOf(
    rule('a registry, or a path in one, such as "quay.io" or "docker.io/library"', (value) => {
      const image = `${String(value).replace(/\/$/, "")}/image`;
      return /^([^/]*[.:]|localhost(\/|$))/.test(String(value)) && isImageReference(image) && !image.includes("@");
    }),
  ),
);

/**
 * A policy: every image is from one of these registries, or from under one of these paths.
 *
 * It covers the pods' images, after `imageMirrors`, and unless `relatedImages` is `false` those that the operator is
 * told to start.
 *
 * It can't see an image that is compiled in.
 * @example
 * ```ts
 * olm.allowedRegistries(["registry.example.com", "quay.io/jetstack"])
 * ```
 */
export function allowedRegistries(
  registries: readonly string[],
  options: { readonly relatedImages?: boolean } = {},
): Policy {
  requireValid(
    "allowedRegistries",
    [prefixesShape, registries, "registries"],
    [fields({ relatedImages: flag }), options, "options"],
  );
  const prefixes = registries.map((prefix) => prefix.replace(/^[^/]+/, canonicalHost).replace(/\/?$/, "/"));
  const isAllowed = (image: unknown): boolean => {
    if (typeof image !== "string" || !isImageReference(image)) return false;
    const { registry, repository } = parseReference(image);
    return prefixes.some((prefix) => `${registry}/${repository}/`.startsWith(prefix));
  };
  const notAllowed = `which isn't from ${registries.join(" or ")}`;
  return forEachHop(({ pods, relatedImages }) => [
    ...pods.flatMap(({ owner, spec }) =>
      [...containerFields(spec, "image"), ...fieldsAt(spec, "volumes.*.image.reference")]
        .filter(({ value }) => value !== undefined && !isAllowed(value))
        .map((field) => `${owner}: ${fieldText(field)}, ${notAllowed}`),
    ),
    ...(options.relatedImages === false ? [] : relatedImages)
      .filter((image) => !isAllowed(image))
      .map((image) => `the operator is told to start ${image}, ${notAllowed}`),
  ]);
}

/** The exceptions to a policy on permissions. */
export interface PermissionExceptions {
  /**
   * Targets that may be granted, spelt as in the policy's reasons and the report.
   *
   * Each is excused in every verb and scope, for the extension's own service accounts. Anyone else is excused by name,
   * in all that they are granted.
   * @example
   * ```ts
   * ["apps/deployments", "ClusterRole (system:auth-delegator)", "ServiceAccount monitoring/prometheus"]
   * ```
   */
  readonly allow?: readonly string[];
}

function unexcused(rows: readonly PermissionRow[], { allow = [] }: PermissionExceptions): PermissionRow[] {
  return rows.filter(({ target, subject }) => !allow.includes(subject ?? target));
}

/**
 * A policy: the extension grants no permission with one of these `risks`, by default `"wildcard"` and `"escalation"`.
 * A binding to a role that the extension doesn't define counts as an escalation.
 */
export function noRiskyRbac(options: PermissionExceptions & { readonly risks?: readonly Risk[] } = {}): Policy {
  const shape = fields({ allow: listOf(text), risks: listOf(oneOf(["escalation", "secrets", "wildcard"])) });
  requireValid("noRiskyRbac", [shape, options, "options"]);
  const { risks: refused = ["wildcard", "escalation"] } = options;
  return forEachHop(({ permissions }) =>
    unexcused(permissions, options)
      .filter(({ risks }) => risks.some((risk) => refused.includes(risk)))
      .map((row) => `it grants ${permissionText(row)}`),
  );
}

/**
 * A policy: a change of bundle grants nothing that the installed one doesn't, not even in a version on the way.
 *
 * A new subject of a binding gains all that the binding grants.
 *
 * Where the credentials can't read the cluster's roles, every permission is new.
 */
export function noNewPermissions(options: PermissionExceptions = {}): Policy {
  requireValid("noNewPermissions", [fields({ allow: listOf(text) }), options, "options"]);
  return ({ installed, hops, permissions }) =>
    installed && hops.some(({ digest }) => digest !== installed.digest)
      ? unexcused(permissions.gained, options).map(
          (row) => `beyond what ${installed.version} has, it would grant ${permissionText(row)}.`,
        )
      : [];
}

/**
 * A policy: every pod meets this level of the Pod Security Standards, as Kubernetes 1.35 defines them.
 *
 * So a pod with `hostUsers: false` may run as root, which is safe only on a cluster that has user namespaces, as is
 * usual from 1.33.
 *
 * It covers prerequisites and Operands. In a custom resource, any part that has `containers`, `hostPID`, `hostIPC` or
 * `hostNetwork` counts as a pod. What an operator adds by itself, only the namespace's Pod Security admission sees.
 */
export function podSecurity(level: PodSecurityLevel): Policy {
  requireValid("podSecurity", [oneOf(POD_SECURITY_LEVELS), level, "level"]);
  return forEachHop(({ pods }) =>
    pods.flatMap((pod) => violationsOf(pod, level).map((text) => `${pod.owner} isn't "${level}": ${text}`)),
  );
}
