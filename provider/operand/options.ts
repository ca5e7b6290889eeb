import { fields, flag, rule, seconds, text, type Shape } from "../common/shape.js";
import { someLeaf } from "../common/unknown.js";
import { dnsLabel } from "../k8s/dns-names.js";
import { waitForShape } from "../plan/options.js";
import { referencesShape } from "../references/value-from.js";
import type { OperandOptions } from "./plan.js";

/** JSON would turn these into `null`, which removes a field. */
const finiteShape = rule(
  "free of NaN and Infinity, which Kubernetes can't store",
  (object) => !someLeaf(object, (leaf) => typeof leaf === "number" && !Number.isFinite(leaf)),
);

const identityShape = fields(
  { apiVersion: text, kind: text, metadata: fields({ name: text, namespace: dnsLabel }, { open: true }) },
  { required: ["kind"], open: true },
);

export const OPERAND_SHAPES = {
  object: (value, path) => [identityShape, referencesShape, finiteShape].flatMap((shape) => shape(value, path)),
  fromExample: rule("true, or an example's name", (value) => typeof value === "boolean" || typeof value === "string"),
  createOnly: flag,
  adopt: flag,
  takeOverFrom: text,
  waitFor: waitForShape,
  timeoutSeconds: seconds,
} satisfies Record<keyof OperandOptions, Shape>;
