import assert from "node:assert/strict";
import { test } from "node:test";
import { checkCrdChange, validateCustomResource } from "../../provider/checks/schema/index.js";
import { blockersOf } from "../../provider/common/findings.js";
import { useSandbox } from "../support/sandbox.js";
import { followAdvice } from "../support/scenario.js";
import { CASES } from "../unit/schema/cases.js";
import { crdOf, integer, objectOf, version, widget } from "../unit/schema/fixtures.js";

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

test("the commands of a stored-version blocker clear it, and the object survives", async () => {
  const schema = objectOf({ size: integer });
  const group = "migration.example.com";
  const live = declared(crdOf([version("v1", schema), version("v2", schema, { storage: false })]), group);
  const target = declared(crdOf([version("v2", schema)]), group);
  await sandbox.apply(live);
  const object = await sandbox.apply({
    ...widget({ size: 3 }),
    apiVersion: `${group}/v1`,
    metadata: { name: "one", namespace: "default" },
  });
  await assert.rejects(sandbox.apply(target), /storedVersions/);

  const [advice = ""] = blockersOf(checkCrdChange(await sandbox.get(live), [target], [object]));
  await followAdvice(sandbox, advice);
  const migrated = { ...object, apiVersion: `${group}/v2` };
  assert.deepEqual(blockersOf(checkCrdChange(await sandbox.get(live), [target], [migrated])), []);
  await sandbox.apply(target);
  const { metadata, spec } = await sandbox.get(migrated);
  assert.deepEqual([metadata.uid, spec], [object.metadata.uid, { size: 3 }]);
});
