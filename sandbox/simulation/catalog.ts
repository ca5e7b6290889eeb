import { catalogOutcome, type Catalog, type CatalogOutcome } from "../../components/catalog.js";
import { openCatalog } from "../../provider/catalog/open.js";
import { Secrets } from "../../provider/k8s/secrets.js";
import { writeOperators } from "./operators.js";

/** The two operators, as a `Catalog` that every program shares, so that it is read once. */
export async function sharedCatalog(packagesDirectory: string): Promise<Catalog> {
  await writeOperators(packagesDirectory);
  const opened = await openCatalog({ name: "catalog", location: { packagesDirectory } });
  const outcome: CatalogOutcome = { opened, problems: [], secrets: new Secrets() };
  return { __pulumiResource: true, [catalogOutcome]: Promise.resolve(outcome) } as unknown as Catalog;
}
