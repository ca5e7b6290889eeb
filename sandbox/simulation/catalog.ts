import { openCatalog } from "../../provider/catalog/open.js";
import type { OpenedCatalog } from "../../provider/catalog/source.js";
import { despiteLostRecords } from "../../provider/plan/lost-records.js";
import type { ExtensionOptions } from "../../provider/plan/options.js";
import type { ExtensionRequest } from "../../provider/plan/request.js";
import { selectByRecords } from "../../provider/plan/select.js";
import type { Selection } from "../../provider/plan/selection.js";
import type { SelectionContext } from "../../provider/plan/selection-context.js";
import { writeOperators, type PackageName } from "./operators.js";

/** The two operators, behind the real resolver. Its answers are remembered, as each one reads bundles from disk. */
export class Catalog {
  private readonly selections = new Map<string, Promise<Selection[]>>();

  private constructor(private readonly opened: OpenedCatalog) {}

  static async writeTo(packagesDirectory: string): Promise<Catalog> {
    await writeOperators(packagesDirectory);
    return new Catalog(await openCatalog({ name: "catalog", location: { packagesDirectory } }));
  }

  async select(name: PackageName, options: ExtensionOptions, context: SelectionContext): Promise<Selection> {
    const request = { package: name, options, catalogs: [this.opened] };
    const [selection] = await despiteLostRecords([request], context, (whole) => this.remembered(request, whole));
    return selection as Selection;
  }

  private async remembered(request: ExtensionRequest, context: SelectionContext): Promise<Selection[]> {
    const { package: name, options } = request;
    const installed = context.facts?.records.map((record) => [
      record.installed?.name,
      record.owner,
      record.phase === "Removing",
      record.target?.name,
    ]);
    const key = JSON.stringify([
      name,
      options.version,
      options.force,
      installed,
      context.planned?.map((bundle) => bundle.name),
    ]);
    const selecting = this.selections.get(key) ?? selectByRecords([request], context);
    this.selections.set(key, selecting);
    return (await selecting).map((selection) => ({ ...selection, request }));
  }
}
