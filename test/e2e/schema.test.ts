import assert from "node:assert/strict";
import { test } from "node:test";
import { validateCustomResource } from "../../provider/crd/index.js";
import { useSandbox } from "../support/sandbox.js";
import { CASES } from "../unit/schema/cases.js";
import { crdOf, objectOf, version, widget } from "../unit/schema/fixtures.js";

const sandbox = useSandbox();

function declared(crd, group) {
  const { status, ...rest } = crd;
  return { ...rest, metadata: { name: `widgets.${group}` }, spec: { ...crd.spec, group } };
}

/** A strict dry run fails for a field that would be dropped, and a lenient one only for an invalid object. */
async function serverVerdict(object) {
  const path = `/apis/${object.apiVersion}/namespaces/default/widgets?dryRun=All&fieldValidation=`;
  const passes = (validation) =>
    sandbox.api.request("POST", path + validation, object).then(
      () => true,
      (error) => (error.status === 400 || error.status === 422 ? false : Promise.reject(error as Error)),
    );
  return !(await passes("Ignore")) ? "invalid" : (await passes("Strict")) ? "valid" : "dropped";
}

test("the validator and the API server give the same verdicts", async () => {
  const fields = Object.fromEntries(Object.entries(CASES).map(([name, { schema }]) => [name, schema]));
  const crd = declared(crdOf([version("v1", objectOf(fields))]), "example.com");
  await sandbox.apply(crd);
  const metadata = [
    { name: "A" },
    { lables: {} },
    { labels: { a: 1 } },
    { labels: { "a b": "" } },
    { labels: { "a.b/C_d": "" } },
    { annotations: { "A.B/c": "any text" } },
  ];
  const objects = [
    ...Object.entries(CASES).flatMap(([name, { schema, ...values }]) =>
      Object.values(values)
        .flat()
        .map((value) => widget({ [name]: value }, "one", { metadata: { name: "one" } })),
    ),
    ...metadata.map((more) => widget({}, "one", { metadata: { name: "one", ...more } })),
  ];
  const disagreements: string[] = [];
  for (const object of objects) {
    const ours = validateCustomResource(crd, object)[0]?.kind ?? "valid";
    const theirs = await serverVerdict(object);
    if (ours !== theirs)
      disagreements.push(`${JSON.stringify([object.metadata, object.spec])}: ${ours}, but the server says ${theirs}`);
  }
  assert.deepEqual(disagreements, []);
});
