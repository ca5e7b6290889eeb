import assert from "node:assert/strict";
import { test } from "node:test";
import { editsUndone } from "../../../provider/takeover/olm/edits.js";

const running = (image: string) => ({
  ...{ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "app" } },
  spec: { template: { spec: { containers: [{ name: "main", image }] } } },
});

test("a takeover from OLM refuses another image, but not the same one from a mirror", () => {
  const codes = (image: string) => {
    const action = { do: "adopt", ref: running(""), live: running("example.com/app:v1"), object: running(image) };
    return editsUndone([action] as any, { csvs: [] } as any, { objects: [] } as any).map(({ code }) => code);
  };
  assert.deepEqual([codes("example.com/app:v2"), codes("mirror.example.com/olm/app:v1")], [["olm-edit-undone"], []]);
});
