import { isDeepStrictEqual } from "node:util";
import type * as pulumi from "@pulumi/pulumi";
import { hasUnknowns } from "../provider/common/unknown.js";
import { isNamespace } from "../provider/k8s/kinds.js";
import { describe, keyOf, type KubeObject } from "../provider/k8s/objects.js";
import { blocker, type Finding } from "../provider/model/findings.js";
import type { Plan } from "../provider/plan/plan.js";

/** What a program's extensions declare, to find two that can't both have their way before either has written. */
export class Declarations {
  private readonly packages = new Map<string, string>();
  private readonly objects = new Map<string, { package: string; object: KubeObject }>();
  private readonly announced: { package: string; by: pulumi.Resource; provider: unknown }[] = [];
  private readonly sets: string[] = [];

  announceSet(name: string): void {
    this.sets.push(name);
  }

  setsBesides(name: string): string[] {
    return this.sets.filter((other) => other !== name);
  }

  /** Called as a component is constructed, so that a set knows what isn't its to add or keep. */
  announce(name: string, by: pulumi.Resource, provider: unknown): void {
    this.announced.push({ package: name, by, provider });
  }

  announcedByOthers(set: pulumi.Resource, provider: unknown): string[] {
    return this.announced
      .filter((entry) => entry.by !== set && entry.provider === provider)
      .map((entry) => entry.package);
  }

  conflictsOf(cluster: string, resourceName: string, { change }: Plan): Finding[] {
    const twin = this.packages.get(`${cluster} ${change.package}`);
    if (twin !== undefined) {
      return [
        blocker(
          "package-declared-twice",
          `${change.package} is also declared by "${twin}", and a cluster can hold it only once. Keep one; a set leaves out what its dependsOn brings.`,
        ),
      ];
    }
    this.packages.set(`${cluster} ${change.package}`, resourceName);
    return (change.hops.at(-1)?.objects ?? []).flatMap(({ object, prerequisite }) => {
      if (isNamespace(object) || prerequisite?.createOnly) return [];
      const key = `${cluster} ${keyOf(object)}`;
      const other = this.objects.get(key);
      if (!other) this.objects.set(key, { package: change.package, object });
      if (!other || isDeepStrictEqual(other.object, object) || hasUnknowns([object, other.object])) return [];
      return [
        blocker(
          "object-declared-twice",
          `${describe(object)} is declared differently by ${other.package} and ${change.package}. Declare it alike in both, or install only one of them.`,
        ),
      ];
    });
  }
}
