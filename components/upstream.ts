import * as pulumi from "@pulumi/pulumi";
import { partsOf, resourcesIn } from "./inputs.js";
import { extensionOutcome, type Outcome, type Upstream } from "./outcome.js";

interface Tree {
  readonly __data?: Promise<unknown>;
  readonly __childResources?: Set<pulumi.Resource>;
  readonly [extensionOutcome]?: Promise<Outcome>;
}

async function visit(resource: pulumi.Resource, connection: string, asker: pulumi.Resource): Promise<Upstream[]> {
  if (resource === asker) return [];
  const tree = resource as Tree;
  const outcome = await tree[extensionOutcome];
  if (outcome) {
    const { plan, upstream, target } = outcome;
    const own =
      plan && target.connection === connection ? [{ ...plan.selection.target, package: plan.change.package }] : [];
    return [
      {
        planned: [...own, ...(target.connection === connection ? upstream.planned : [])],
        pending: upstream.pending || !plan || plan.work !== undefined,
        mayInstall: upstream.mayInstall === true || !plan,
      },
    ];
  }
  if (pulumi.CustomResource.isInstance(resource)) {
    const pending = !(await partsOf(resource.id).isKnown);
    return [{ planned: [], pending, mayInstall: pending }];
  }
  // This is how Pulumi itself expands a component in `dependsOn`.
  await tree.__data;
  return (await Promise.all([...(tree.__childResources ?? [])].map((child) => visit(child, connection, asker)))).flat();
}

export async function upstreamOf(
  asker: pulumi.Resource,
  dependsOn: pulumi.ResourceOptions["dependsOn"],
  connection: string,
): Promise<Upstream> {
  const parts = (
    await Promise.all((await resourcesIn(dependsOn)).map((resource) => visit(resource, connection, asker)))
  ).flat();
  const planned = new Map(parts.flatMap((part) => part.planned).map((bundle) => [bundle.package, bundle]));
  const any = (flag: "pending" | "mayInstall"): boolean =>
    pulumi.runtime.isDryRun() && parts.some((part) => part[flag]);
  return { planned: [...planned.values()], pending: any("pending"), mayInstall: any("mayInstall") };
}
