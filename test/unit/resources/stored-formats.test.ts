import assert from "node:assert/strict";
import { test } from "node:test";
import { OWNER_PREFIX } from "../../../provider/model/marks.js";
import { recordCrd } from "../../../provider/record/crd.js";
import { providerFor } from "../../../provider/resources/index.js";
import { stubFor, typeOf } from "../../../provider/resources/protocol.js";

// Users' state and clusters hold these. Changing one needs a new format, and a way to read the old.
for (const kind of ["Catalog", "Claim", "Installation", "Operand", "SecretReader"] as const) {
  test(`${kind} keeps its type and its stub, and refuses a newer format`, async () => {
    assert.equal(typeOf(kind), `pulumi-nodejs:dynamic/olm:${kind}`);
    const stub = (format: number) =>
      `exports.handler = () => require("module").createRequire(process.cwd() + "/")("pulumi-olm/provider").providerFor("${kind}", ${format});`;
    assert.equal(stubFor(kind), stub(1));
    assert.throws(() => providerFor(kind, 2), { message: /newer pulumi-olm \(state format 2/ });
    const { failures } = await (providerFor(kind, 1) as any).check({ __provider: stub(2) }, { __provider: stub(1) });
    assert.match(failures[0].reason, /newer pulumi-olm \(state format 2/);
  });
}

test("the entry point, the record and the owner mark keep their names", () => {
  assert.equal(require.resolve("pulumi-olm/provider"), require.resolve("../../../package/provider.js"));
  assert.equal(recordCrd.metadata.name, "extensions.pulumi-olm.dev");
  assert.equal(OWNER_PREFIX, "owner.pulumi-olm.dev/");
});
