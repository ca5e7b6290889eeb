import assert from "node:assert/strict";
import { test } from "node:test";
import { seen } from "../../../provider/model/live.js";
import { checkAdoption } from "../../../provider/takeover/checks.js";

const workload = (kind: string, name: string, more = {}) => ({
  ...{ apiVersion: "apps/v1", kind, metadata: { name, namespace: "a" } },
  spec: { template: { spec: { containers: [{ name, image: name }] } }, ...more },
});

test("the advice for a release that runs more says what naming it would delete, and what would stay", () => {
  const fateOf = (...leftovers: object[]) => {
    const adoption = seen({ copies: [], releases: [{ id: "a/app", revisions: [{}], leftovers }] });
    const survey: any = { change: { adopt: {}, hops: [{ objects: [] }] }, adoption, actions: [] };
    return /"a\/app" }, we (.*)\. To keep/.exec(
      checkAdoption(survey)
        .map(({ message }) => message)
        .join(),
    )?.[1];
  };
  const [web, db] = [workload("Deployment", "web"), workload("StatefulSet", "db", { volumeClaimTemplates: [{}] })];
  const stays = "leave StatefulSet a/db running without a release, as it may hold data";
  assert.deepEqual(
    [fateOf(web), fateOf(db), fateOf(web, db)],
    ["delete Deployment a/web", stays, `delete Deployment a/web, and ${stays}`],
  );
});
