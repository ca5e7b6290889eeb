import assert from "node:assert/strict";
import { test } from "node:test";
import { ignoring } from "../../sandbox/cluster/api.js";
import { refusal } from "../../sandbox/faults/proxy.js";
import { recordOn } from "../support/installed.js";
import {
  assertGone,
  assertKept,
  assertNames,
  code,
  coreObject,
  crdOf,
  extension,
  made,
  needs,
  operand,
  operatorOf,
  publish,
  readAll,
  reference,
  widgetOf,
  withWidgets,
} from "../support/programs.js";
import { isWrite, proxyFor } from "../support/proxy.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

const widgetPackages = (...names: string[]) => Object.fromEntries(names.map((name) => [name, [withWidgets(name)]]));

/** An operator, its CRD and the Widget called `<package>-main`. */
const readInstallation = (name: string) =>
  readAll(sandbox, operatorOf(name), crdOf(name), widgetOf(name, `${name}-main`));

test("what another stack needs isn't removed", async (t) => {
  const programOf = publish(sandbox, {
    ...widgetPackages("needed", "dropped", "shared", "hosting"),
    forced: [{}],
    "all-forced": [{}],
    waived: [{}],
    dependent: [needs("needed", "dropped", "forced", "all-forced", "waived")],
  });
  const staying = [
    extension("needed"),
    operand("needed-main", "needed"),
    extension("shared", { crdsOnRemove: "delete" }),
    operand("shared-main", "shared"),
    extension("hosting"),
    extension("forced", { force: { checks: ["dependencies"], forVersion: "1.0.0" } }),
    extension("all-forced", { force: { checks: true, forVersion: "1.0.0" } }),
    extension("waived", { force: ["dependencies"] }),
  ];
  const platform = await Stack.create(
    sandbox,
    programOf(...staying, extension("dropped"), operand("dropped-main", "dropped")),
  );
  await platform.ok.up();
  const tenant = await Stack.create(
    sandbox,
    programOf(
      extension("dependent"),
      reference("shared"),
      operand("books", "shared", {}, { protect: true }),
      reference("hosting"),
      operand("guest", "hosting"),
    ),
    { project: "tenant" },
  );
  await tenant.ok.up();
  const [needed, dropped, shared] = [
    await readInstallation("needed"),
    await readInstallation("dropped"),
    [...(await readInstallation("shared")), ...(await readAll(sandbox, widgetOf("shared", "books")))],
  ];
  const forced = await readAll(sandbox, operatorOf("forced"), operatorOf("all-forced"));

  await t.test("a removal in up is refused before the first delete", async () => {
    await platform.write(programOf(...staying));
    assertNames(await platform.fails.up(), "dependent", "tenant/test");
    await assertKept(sandbox, dropped);
  });

  const output = await platform.fails.destroy("--continue-on-error");

  await t.test("a destroy is refused before the first delete", async () => {
    assertNames(output, "dependent", "tenant/test");
    await assertKept(sandbox, needed);
  });

  await t.test('crdsOnRemove: "delete" is refused while another stack has an Operand', async () => {
    await assertKept(sandbox, shared);
    const diagnostics = output.slice(output.indexOf("Diagnostics:")).split(/\n\s*\n/);
    assertNames(diagnostics.filter((paragraph) => paragraph.includes("shared")).join("\n"), "tenant/test");
  });

  await t.test("so is any removal of the operator that looks after another stack's Operand", async () => {
    await readAll(sandbox, operatorOf("hosting"));
    assert.match(
      output,
      /hosting can't be removed while it looks after Operands of stack \S+tenant\/test: Widget default\/guest/,
    );
  });

  await t.test("force with forVersion doesn't waive the removal guard", async () => {
    await assertKept(sandbox, forced);
  });

  await t.test('force: ["dependencies"] waives it', async () => {
    await assertGone(sandbox, [operatorOf("waived")]);
  });
});

test("a resource isn't deleted while --target leaves out its renamed successor", async () => {
  const programOf = publish(sandbox, widgetPackages("renamed"));
  const object = widgetOf("renamed", "main");
  const named = (name: string) => programOf(extension(name, { package: "renamed" }), operand(name, name, { object }));
  const stack = await Stack.create(sandbox, named("old"));
  await stack.ok.up();
  const before = await readAll(sandbox, operatorOf("renamed"), object);
  await stack.write(named("new"));
  const output = await stack.fails.up("--target", "**::old", "--continue-on-error");
  assert.match(output, /Widget default\/main isn't deleted, as Operand "new" may stand for it/);
  await stack.write(programOf(extension("new", { package: "renamed" })));
  await assertKept(sandbox, before);
  assert.match(
    await stack.fails.up("--target", "**::old"),
    /renamed isn't removed, as Extension "new" may stand for it/,
  );
  await stack.ok.up("--refresh");
  await assertKept(sandbox, before.slice(0, 1));
  assert.doesNotMatch(JSON.stringify(await stack.state()), /olm:Declaration/);
});

test("a set keeps a dependency that it no longer needs for as long as that has objects", async () => {
  const programOf = publish(sandbox, { ...widgetPackages("store"), shop: [needs("store"), {}] });
  const set = (version: string) =>
    programOf(
      `new olm.ExtensionSet("set", { catalogs: [hub], defaults: { namespace: "default", stableSeconds: 0 }, extensions: { shop: { version: "${version}" } } });`,
    );
  const stack = await Stack.create(sandbox, set("1.0.0"));
  await stack.ok.up();
  const widget = await sandbox.apply(widgetOf("store", "mine"));
  const before = await readAll(sandbox, operatorOf("store"), widget);
  await stack.write(set("2.0.0"));
  assert.match(await stack.ok.up(), /store 1\.0\.0 is a dependency: it still looks after Widget default\/mine/);
  await stack.ok.preview("--expect-no-changes");
  await assertKept(sandbox, before);
  await sandbox.delete(widget);
  await stack.ok.up();
  await assertGone(sandbox, [operatorOf("store")]);
});

test("an extension that its own stack needs leaves only with what needs it", async (t) => {
  const programOf = publish(sandbox, {
    ...widgetPackages("aimed"),
    loose: [{}],
    linked: [{}],
    "loose-user": [needs("aimed", "loose")],
    "linked-user": [needs("linked")],
  });
  // Pulumi deletes all of loose before it comes to loose-user, as loose is deeper in its graph.
  const loose = extension("loose", {}, { dependsOn: [made("linked")] });
  const first = [extension("aimed"), operand("aimed-main", "aimed"), extension("linked"), loose];
  const stack = await Stack.create(sandbox, programOf(...first));
  await stack.ok.up();
  await stack.write(
    programOf(...first, extension("loose-user"), extension("linked-user", {}, { dependsOn: [made("linked")] })),
  );
  await stack.ok.up();

  await t.test("destroy --target leaves it running, and up takes it back", async () => {
    const before = await readAll(sandbox, operatorOf("aimed"), crdOf("aimed"));
    const output = await stack.ok.destroy("--target", "**:Extension::aimed", "--target-dependents");
    assert.match(output, /aimed keeps running for loose-user/);
    await stack.ok.up();
    await assertKept(sandbox, before);
    assert.equal((await recordOn(sandbox, "aimed")).abandoned, undefined);
  });

  await t.test("a whole destroy removes both, with or without dependsOn, and in any order", async () => {
    await stack.ok.destroy("--parallel=1");
    for (const name of ["aimed", "loose", "linked", "loose-user", "linked-user"]) {
      await assertGone(sandbox, [operatorOf(name)]);
      assert.equal(await recordOn(sandbox, name), undefined);
    }
  });
});

/** Denies the delete of one object, in words that quote one of its fields. */
async function denyDeletion(object, resource: string, field: string) {
  const apiVersion = "admissionregistration.k8s.io/v1";
  const name = `keep-${object.metadata.name}`;
  const rule = { apiGroups: ["*"], apiVersions: ["*"], operations: ["DELETE"], resources: [resource] };
  await sandbox.apply({
    apiVersion,
    kind: "ValidatingAdmissionPolicy",
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules: [{ ...rule, resourceNames: [object.metadata.name] }] },
      validations: [{ expression: "false", messageExpression: `"it holds " + oldObject.${field}` }],
    },
  });
  await sandbox.apply({
    apiVersion,
    kind: "ValidatingAdmissionPolicyBinding",
    metadata: { name },
    spec: { policyName: name, validationActions: ["Deny"] },
  });
  const attempt = () => sandbox.api.delete(object, { dryRun: ["All"] });
  return waitFor(`policy ${name}`, () => attempt().catch((error): string => error.message));
}

test("a destroy in an unhelpful cluster loses nothing, and prints no secret", async (t) => {
  const STATUSES = [403, 404];
  const widgeted = ["after-look", "before-delete", "policed", ...STATUSES.map((status) => `crd-${status}`)];
  const housed = STATUSES.map((status) => `namespace-${status}`);
  const programOf = publish(sandbox, {
    ...widgetPackages(...widgeted),
    ...Object.fromEntries([...housed, "licensed"].map((name) => [name, [{}]])),
  });
  const secret = (value: string) => code(`pulumi.secret(${JSON.stringify(value)})`);
  const [vault, licence] = [widgetOf("policed", "vault"), coreObject("ConfigMap", "licence", "default")];
  const [password, key] = ["correct-horse-battery", "licence-key-0451"];
  const proxy = await proxyFor(t, sandbox);
  const stack = await Stack.create(
    sandbox,
    programOf(
      ...widgeted.map((name) => extension(name)),
      ...housed.map((name) => extension(name, { namespace: name })),
      operand("vault", "policed", { object: { ...vault, spec: { password: secret(password) } } }),
      extension("licensed", { prerequisites: [{ object: { ...licence, data: { key: secret(key) } } }] }),
    ),
    { env: { KUBECONFIG: proxy.kubeconfig } },
  );
  await stack.ok.up();
  assertNames(await denyDeletion(vault, "widgets", "spec.password"), password);
  assertNames(await denyDeletion(licence, "configmaps", "data.key"), key);

  const unlistable = await Promise.all(
    STATUSES.flatMap((status) => [
      {
        status,
        holder: crdOf(`crd-${status}`),
        content: widgetOf(`crd-${status}`, "mine"),
        path: `/apis/crd-${status}.test/v1/widgets`,
      },
      {
        status,
        holder: coreObject("Namespace", `namespace-${status}`),
        content: coreObject("ConfigMap", "mine", `namespace-${status}`),
        path: `/api/v1/namespaces/namespace-${status}/configmaps`,
      },
    ]).map(async (list) => ({
      ...list,
      before: await readAll(sandbox, list.holder, await sandbox.apply(list.content)),
    })),
  );

  /** By package, each create that was tried: the object where the API server accepted it. */
  const creates = { "after-look": [] as any[], "before-delete": [] as any[] };
  const createWidget = async (name: keyof typeof creates) => {
    const widget = { ...widgetOf(name, ""), metadata: { generateName: "late-" } };
    const path = `/apis/${name}.test/v1/namespaces/default/widgets`;
    creates[name].push(await sandbox.api.request("POST", path, widget).catch(ignoring(403, 404, 405, 422)));
  };
  proxy.intercept = async (call, forward) => {
    const { method, url } = call;
    const refused = method === "GET" && unlistable.find(({ path }) => path === url.pathname);
    if (refused) return refusal(refused.status, "the proxy refuses this list");
    if (method === "DELETE" && isWrite(call) && url.pathname.endsWith("/widgets.before-delete.test"))
      await createWidget("before-delete");
    const answer = await forward();
    if (method === "GET" && /^\/apis\/after-look\.test\/[^/]+\/widgets$/.test(url.pathname))
      await createWidget("after-look");
    return answer;
  };
  const output = await stack.fails.destroy("--continue-on-error");

  for (const [name, moment] of [
    ["after-look", "just after a look at its CRD's objects"],
    ["before-delete", "just before its CRD's delete"],
  ] as const) {
    await t.test(`a custom resource that is accepted ${moment} stays`, async () => {
      assert.notEqual(creates[name].length, 0, "The moment never came.");
      await assertKept(sandbox, creates[name].filter(Boolean));
      await assertGone(sandbox, [operatorOf(name)]);
    });
  }

  for (const { status, holder, before } of unlistable) {
    await t.test(`a ${holder.kind} is kept where the list of its contents answers ${status}`, async () => {
      await assertKept(sandbox, before);
      assertNames(output.slice(output.indexOf("Diagnostics:")), holder.metadata.name);
    });
  }

  for (const [subject, policy, value] of [
    ["an operand", "keep-vault", password],
    ["a prerequisite", "keep-licence", key],
  ] as const) {
    await t.test(`a secret is masked where a policy quotes it to deny the delete of ${subject}`, () => {
      assertNames(output, policy);
      assert.ok(!output.includes(value), `The secret is printed:\n${output}`);
    });
  }
});
