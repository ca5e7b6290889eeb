import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { FaultProxy, passThrough, refusal } from "../../sandbox/faults/proxy.js";
import { writeOf } from "../../sandbox/faults/writes.js";
import { Charted, generatedValues } from "../support/charts.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const filesOf = (app: Charted, host: string) => ({
  "templates/generated.yaml": generatedValues(host),
  ...app.hook("before", "pre-install,pre-upgrade", { "delete-policy": "before-hook-creation,hook-succeeded" }),
  ...app.hook("after", "post-install,post-upgrade"),
  ...app.hook("last", "pre-delete"),
});

/** `cut` refuses every write from the faulty one on, so that the run can't tidy up, as after a kill. */
describe("a chart converges after a fault at each write of its hooks and generated values", { concurrency: 2 }, () => {
  for (const fault of ["refused", "cut"])
    test(fault, async (t) => {
      const proxy = await FaultProxy.start(sandbox.api.credentials, join(sandbox.tempFolder(), "kubeconfig"));
      t.after(() => proxy.stop());
      const app = new Charted(sandbox, fault, proxy.kubeconfig);
      const ran = app.watchHooks();

      /** Runs it until it succeeds, each time with a fault at a write that has had none. */
      const despiteFaults = async (operation: () => Promise<unknown>, password?: string) => {
        const faulted = new Set<string>();
        for (let hit: string | undefined = ""; hit !== undefined;) {
          hit = undefined;
          proxy.intercept = (call, forward) => {
            const { action = "" } = writeOf(call, new Map()) ?? {};
            if (!/ (jobs|secrets|configmaps|deployments|validatingwebhookconfigurations) /.test(action))
              return forward();
            if (hit === undefined && !faulted.has(action)) faulted.add((hit = action));
            const fails = fault === "cut" ? hit !== undefined : hit === action;
            return fails ? Promise.resolve(refusal(403, "injected")) : forward();
          };
          await operation().catch((error) => assert.ok(hit, error.message));
          proxy.intercept = passThrough;
          const secret = await sandbox.get(app.ref("Secret"));
          if (password && secret) assert.equal(atob(secret.data.password), password, hit);
        }
        return [...faulted].join();
      };

      app.chart("1.0.0", filesOf(app, "one"));
      assert.match(await despiteFaults(() => app.apply()), /jobs .*-before[^]*secrets[^]*jobs .*-after/);
      const first = await app.generated();
      assert.equal(ran().at(-1), "after");

      app.chart("2.0.0", filesOf(app, "two"));
      assert.match(await despiteFaults(() => app.apply(), first.password), /secrets/);
      assert.notEqual((await app.generated()).cert, first.cert);
      assert.deepEqual([ran().at(-1), (await app.plan()).work], ["after", undefined]);

      assert.match(await despiteFaults(() => app.driver.destroy()), /jobs .*-last/);
      assert.deepEqual(ran(), ["last"]);
      assert.equal(await sandbox.get({ apiVersion: "v1", kind: "Namespace", name: fault }), undefined);
    });
});
