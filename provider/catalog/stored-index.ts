import { messageOf, OlmError, problemsOf } from "../common/errors.js";
import { gvkText, type Gvk } from "../k8s/objects.js";
import { assemble } from "./assemble.js";
import type { IndexFile, Section } from "./index-file.js";
import type { CatalogIndex, CatalogPackage, PackageSummary } from "./model.js";
import type { CatalogRecord } from "./records.js";

/** Answers from an index file, reading a package when it is first asked for. */
export class StoredIndex implements CatalogIndex {
  readonly digest: string;
  readonly packageCount: number;
  private readonly sections: ReadonlyMap<string, Section>;
  private readonly loaded = new Map<string, CatalogPackage>();
  private providers: ReadonlyMap<string, readonly string[]> | undefined;

  constructor(
    private readonly file: IndexFile,
    private readonly catalogName: string,
    private readonly root?: string,
  ) {
    this.digest = file.digest;
    this.packageCount = file.packages.length;
    this.sections = new Map(file.packages);
  }

  packageNames(): readonly string[] {
    return [...this.sections.keys()];
  }

  summaries(): readonly PackageSummary[] {
    return this.file.packages.map(([name, section]) => {
      const records = this.recordsIn(section);
      try {
        return assemble(name, records).summary;
      } catch (error) {
        return { name, broken: messageOf(error) };
      }
    });
  }

  package(name: string): CatalogPackage | undefined {
    const section = this.sections.get(name);
    if (!section || this.loaded.has(name)) return this.loaded.get(name);
    const records = this.recordsIn(section);
    try {
      this.loaded.set(name, assemble(name, records, this.root).package);
    } catch (error) {
      const opening = `Package ${name} is broken in catalog "${this.catalogName}", whose publisher has to mend it`;
      throw new OlmError(problemsOf(error).map((problem) => `${opening}: ${problem}`));
    }
    return this.loaded.get(name);
  }

  providersOf(api: Gvk): readonly string[] {
    this.providers ??= new Map(
      Object.entries(JSON.parse(this.file.read(this.file.providers)) as Record<string, string[]>),
    );
    return this.providers.get(gvkText(api)) ?? [];
  }

  private recordsIn(section: Section): CatalogRecord[] {
    const lines = this.file.read(section).split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line) as CatalogRecord);
  }
}
