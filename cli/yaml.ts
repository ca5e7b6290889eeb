import { DEFAULT_SCHEMA, dump, Type } from "js-yaml";

/** Go reads more spellings as numbers than js-yaml does (`1_000`, `0X1F`, `+.5`). A match makes the writer quote. */
const numberLike = new Type("!number-like", {
  kind: "scalar",
  resolve: (text: string) => /^[-+]?[\d._][\da-fox_.:+-]*$/i.test(text),
});

const schema = DEFAULT_SCHEMA.extend({ implicit: [numberLike] });

/** A YAML stream in which Kubernetes reads each string as a string. */
export function yamlText(documents: readonly unknown[]): string {
  return documents
    .map((each) => `---\n${dump(each, { schema, noRefs: true, lineWidth: -1, quotingType: '"' })}`)
    .join("");
}
