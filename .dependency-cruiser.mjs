/** The folders under provider/, lowest first. None imports from a later one. */
const layers = [
  ...["common", "k8s", "model", "crd"],
  ...[
    "oci",
    "kube",
    "signatures",
    "bundle",
    "chart",
    "formats",
    "catalog",
    "resolve",
    "mirror",
    "record",
    "references",
  ],
  ...["decide", "observe", "apply", "steps", "takeover", "rollout", "checks", "transaction"],
  ...["plan", "manifests", "operand", "review", "resources"],
];

/** These reach neither a cluster nor a registry. */
const pure = ["k8s", "model", "crd", "resolve", "manifests", "decide"];

export default {
  forbidden: [
    ...layers.map((layer, index) => ({
      name: `${layer}-layer`,
      severity: "error",
      from: { path: `^provider/${layer}/` },
      to: { path: "^provider/", pathNot: `^provider/(${layers.slice(0, index + 1).join("|")})/` },
    })),
    {
      name: "every-folder-is-a-layer",
      severity: "error",
      from: {},
      to: { path: "^provider/", pathNot: `^provider/(${layers.join("|")})/` },
    },
    {
      name: "pure-folders",
      severity: "error",
      from: { path: `^provider/(${pure.join("|")})/` },
      to: { path: "^provider/(kube|oci|record/(store|lock))" },
    },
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
      to: { circular: true },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
