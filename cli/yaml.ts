import { DEFAULT_SCHEMA, dump, Type } from "js-yaml";
import { LargeInteger } from "../provider/common/json.js";
import { printableJson } from "../provider/common/printable.js";

/** Go reads more spellings as numbers than js-yaml does (`1_000`, `0X1F`, `+.5`). A match makes the writer quote. */
const numberLike = new Type("!number-like", {
  kind: "scalar",
  resolve: (text: string) => /^[-+]?[\d._][\da-fox_.:+-]*$/i.test(text),
});

/** Scalars that are written as in JSON, where js-yaml would write an object or leave a control character unescaped. */
const asJson = new Type("!json", {
  kind: "scalar",
  resolve: () => false,
  predicate: (value: unknown) =>
    value instanceof LargeInteger || (typeof value === "string" && /\p{Bidi_Control}/u.test(value)),
  represent: (value: unknown) => printableJson(JSON.stringify(value)),
});

const schema = DEFAULT_SCHEMA.extend({ implicit: [numberLike, asJson] });

/** A YAML stream in which Kubernetes reads each string as a string. */
export function yamlText(documents: readonly unknown[]): string {
  return documents
    .map((each) => `---\n${dump(each, { schema, noRefs: true, lineWidth: -1, quotingType: '"' })}`)
    .join("");
}
