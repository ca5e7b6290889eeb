import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { goModules, runGo } from "./go.js";
import type { Tool } from "./provisioner.js";

const OLM = "github.com/operator-framework/operator-lifecycle-manager";

const programs = goModules({
  module: "olm",
  programs: {
    "olm-operator": `${OLM}/cmd/olm`,
    "catalog-operator": `${OLM}/cmd/catalog`,
    opm: "github.com/operator-framework/operator-registry/cmd/opm",
  },
  // Without it, opm needs a C library.
  tags: "containers_image_openpgp",
});

/** `catalog-operator` and `opm` are beside it, and OLM's CRDs are in `../crds`. The versions are those of go.mod. */
export const olm: Tool = {
  name: "olm-operator",
  entry: "olm-0.46.0-opm-1.73.0",
  sources: [
    {
      name: programs.name,
      async install(folder, settings) {
        await programs.install(folder, settings);
        const query = ["list", "-m", "-f", "{{.Dir}}", "github.com/operator-framework/api"];
        const crds = join((await runGo("olm", query, settings)).trim(), "crds");
        await mkdir(join(folder, "crds"));
        // A copy would be read-only like Go's own files, and the cache must stay easy to delete.
        for (const name of (await readdir(crds)).filter((file) => file.endsWith(".yaml"))) {
          await writeFile(join(folder, "crds", name), await readFile(join(crds, name)));
        }
      },
    },
  ],
};
