import type { ForceName } from "../model/findings-table.js";
import type { ExtensionOptions } from "../plan/options.js";
import type { CatalogIndex } from "./catalogs.js";
import type { Manifest } from "./documents.js";
import type { Field } from "./field.js";
import type { Install } from "./installs.js";
import { defined, unlessEmpty } from "./model.js";

function waivers(catalog: Field, install: Field): ForceName[] {
  const edges = catalog.get("upgradeConstraintPolicy").choice("CatalogProvided", "SelfCertified");
  const safety = install.only("preflight").get("preflight").only("crdUpgradeSafety").get("crdUpgradeSafety");
  const enforcement = safety.only("enforcement").get("enforcement").choice("Strict", "None");
  return [
    ...(edges === "SelfCertified" ? ["upgradeEdges" as const] : []),
    ...(enforcement === "None" ? ["crdSafety" as const] : []),
  ];
}

export function readClusterExtension({ name, spec }: Manifest, catalogs: CatalogIndex): Install[] {
  spec.only("namespace", "serviceAccount", "source", "install", "config", "progressDeadlineMinutes");
  const source = spec.get("source").only("sourceType", "catalog");
  source.get("sourceType").choice("Catalog");
  const catalog = source
    .get("catalog")
    .only("packageName", "version", "channels", "selector", "upgradeConstraintPolicy");
  const channels = [...new Set(catalog.get("channels").texts())];
  if (channels.length > 1)
    catalog.get("channels").fail("lists several channels, but an extension follows one. Keep one.");
  const config = spec.get("config").only("configType", "inline");
  config.get("configType").choice("Inline");
  const minutes = spec.get("progressDeadlineMinutes").integer();

  const options = defined<ExtensionOptions>({
    namespace: spec.get("namespace").required().name(),
    channel: channels[0] ?? "*",
    version: catalog.get("version").text(),
    updatePolicy: "automatic",
    config: unlessEmpty(
      Object.fromEntries(
        config
          .get("inline")
          .entries()
          .map(([key, field]) => [key, field.data()]),
      ),
    ),
    force: unlessEmpty(waivers(catalog, spec.get("install"))),
    installAs: spec.get("serviceAccount").only("name").get("name").text(),
    timeoutSeconds: minutes ? minutes * 60 : undefined,
  });
  const sources = catalogs.selected(catalog.get("selector"));
  const at = catalog.get("packageName").required();
  const packageName = at.text();
  return packageName === undefined ? [] : [{ name, at, package: packageName, catalogs: sources, options }];
}
