import { asBooleanOrList, isObject, type JsonObject } from "../common/json.js";
import type { Field } from "./field.js";
import { defined } from "./model.js";

const TEMPLATE = "templatingValueFrom";
const REFERENCES = ["configMapKeyRef", "secretKeyRef"];

function readTemplate(template: Field, namespace: string | undefined): unknown {
  template.only(...REFERENCES, "objectRef", "conditional", "default", "required");
  const fallback = template.get("default").only(...REFERENCES, "objectRef", "defaultValue", "required");
  const unsupported = [template.get("objectRef"), template.get("conditional"), fallback.get("objectRef")].filter(
    ({ isSet }) => isSet,
  );
  for (const field of unsupported)
    field.fail("is not supported. Write the value itself, or read it from a Secret or ConfigMap.");

  const [reference, second] = [template, fallback]
    .flatMap((parent) => REFERENCES.map((type) => ({ type, field: parent.get(type) })))
    .filter(({ field }) => field.isSet);
  second?.field.fail(
    "is a second source for one value. Keep one Secret or ConfigMap, and a defaultValue if you need one.",
  );
  const required = template.get("required").flag() || fallback.get("required").flag() || undefined;
  const text = fallback.get("defaultValue").text();
  const value = text === undefined ? undefined : asBooleanOrList(text);
  if (!reference) {
    if (value === undefined && unsupported.length === 0)
      template.fail("needs a secretKeyRef, a configMapKeyRef or a default.");
    return value;
  }
  const field = reference.field.only("name", "namespace", "key");
  const source = defined({
    name: field.get("name").required().text(),
    namespace: field.get("namespace").name() ?? namespace,
    key: field.get("key").required().text(),
  });
  return { $valueFrom: defined({ [reference.type]: source, default: value, required }) };
}

/** A mapping's data, with each `templatingValueFrom` as the `$valueFrom` that is read from the cluster at apply. */
export function templatedData(mapping: Field, namespace: string | undefined): JsonObject {
  if (mapping.entries().length === 0) return {};
  const data = mapping.data((field) =>
    field.get(TEMPLATE).value === undefined
      ? undefined
      : { value: readTemplate(field.only(TEMPLATE).get(TEMPLATE), namespace) },
  );
  return isObject(data) ? data : (mapping.fail("must be a mapping.") ?? {});
}
