/** What each folder under provider/ may use, besides itself, common/ and model/. */
const layers = {
  common: [],
  model: [],
  oci: [],
  mirror: ["oci", "signatures"],
  kube: [],
  signatures: ["oci"],
  bundle: ["oci"],
  catalog: ["oci", "kube", "bundle", "signatures"],
  resolve: ["catalog/model"],
  record: ["kube"],
  decide: ["record/next", "checks/schema"],
  observe: ["decide", "kube", "checks/schema", "checks/value-from"],
  checks: ["decide", "observe", "kube", "record"],
  apply: ["checks", "decide", "observe", "kube", "record"],
  plan: ["catalog", "resolve", "bundle", "checks", "decide", "observe", "kube", "record", "signatures", "oci"],
  manifests: [],
  policy: ["bundle/referenced-images", "checks/value-from", "oci/reference", "plan/permissions", "plan/plan", "report"],
  report: ["bundle/referenced-images", "checks", "decide", "plan/permissions", "plan/plan"],
};

export default {
  forbidden: [
    ...Object.entries(layers).map(([layer, allowed]) => ({
      name: `${layer}-layer`,
      severity: "error",
      from: { path: `^provider/${layer}/` },
      to: {
        path: "^provider/",
        pathNot: `^provider/(${[layer, "common", ...(layer === "common" ? [] : ["model"]), ...allowed].join("|")})[/.]`,
      },
    })),
    {
      name: "pulumi-stays-on-top",
      severity: "error",
      from: { pathNot: "^(components|provider/resources)/" },
      to: { path: "@pulumi/" },
    },
    { name: "provider-is-below", severity: "error", from: { path: "^provider/" }, to: { path: "^(components|cli)/" } },
    { name: "published-code-only", severity: "error", from: {}, to: { path: "^(sandbox|test|examples)/" } },
    {
      name: "no-cycles",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
