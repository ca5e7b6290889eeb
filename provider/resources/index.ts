import type { dynamic } from "@pulumi/pulumi";
import { claimProvider } from "./claim.js";
import { installationProvider } from "./installation.js";
import { operandProvider } from "./operand.js";
import { STATE_FORMAT, type ResourceKind } from "./protocol.js";
import { secretReaderProvider } from "./secret-reader.js";

/** Holds a catalog's source, so that changing it shows in a preview. */
const catalogProvider: dynamic.ResourceProvider = { create: () => Promise.resolve({ id: "catalog", outs: {} }) };

const providers: Record<ResourceKind, unknown> = {
  Catalog: catalogProvider,
  Claim: claimProvider,
  Installation: installationProvider,
  Operand: operandProvider,
  SecretReader: secretReaderProvider,
};

/** The entry point that the stubs in users' state call, as `pulumi-olm/provider`. Its name and signature are stored formats. */
export function providerFor(kind: ResourceKind, format: number): unknown {
  if (format <= STATE_FORMAT && kind in providers) return providers[kind];
  const message = `This stack's ${kind} was written by a newer pulumi-olm (state format ${format}; this release reads up to ${STATE_FORMAT}). Upgrade pulumi-olm.`;
  throw Object.assign(new Error(message), { stack: "" });
}
