import type { CertificateRequest } from "../common/certificate-request.js";
import { textAt } from "../common/json.js";
import { keyOf, type KubeObject, type ObjectRef } from "../common/objects.js";
import { onlyIfUnchanged } from "../model/apply-quirks.js";
import type { Hop } from "../model/change.js";
import { ownedPart } from "../model/managed-fields.js";
import { isOwnedBy } from "../model/marks.js";
import { trusting } from "./ca-bundles.js";
import { despiteConflicts, type Run } from "./run.js";
import { ensureCertificate, type ServingCertificate } from "./x509.js";

const FILES = { certificate: "tls.crt", key: "tls.key", ca: "ca.crt" } as const;

function secretOf({ secretName, namespace }: CertificateRequest): ObjectRef {
  return { apiVersion: "v1", kind: "Secret", name: secretName, namespace };
}

function stored(secret: KubeObject | undefined): ServingCertificate | undefined {
  const [certificate, key, ca] = Object.values(FILES).map((file) =>
    Buffer.from(textAt(secret, "data", file) ?? "", "base64").toString(),
  );
  return certificate && key && ca ? { certificate, key, ca } : undefined;
}

type Issued = ServingCertificate & { readonly renewAt: Date; readonly request: CertificateRequest };

/** One hop's self-signed certificates. They live in their Secrets and nowhere else. */
export class Certificates {
  private constructor(private readonly issued: readonly Issued[]) {}

  static async ensure(run: Run, hop: Hop): Promise<Certificates> {
    const issued = hop.certificates.map(async (request) => {
      const current = stored(await run.cluster.get(secretOf(request)));
      const next = await ensureCertificate(current, request.dnsNames, new Date());
      if (current && current.ca !== next.ca) await trustAhead(run, request, next.ca);
      return { ...next, request };
    });
    return new Certificates(await Promise.all(issued));
  }

  get renewAt(): string | undefined {
    return this.issued.map(({ renewAt }) => renewAt.toISOString()).sort()[0];
  }

  /** The public certificate in a Secret of ours. */
  certificateIn(secret: KubeObject): string | undefined {
    return this.storedIn(secret)?.certificate;
  }

  caFor(object: KubeObject): string | undefined {
    const trusted = this.issued.filter(({ request }) => request.trustedBy.some((ref) => keyOf(ref) === keyOf(object)));
    return trusted.length === 0 ? undefined : trusted.map(({ ca }) => `${ca.trimEnd()}\n`).join("");
  }

  /** The object with its key pair or its CA bundle, if it takes one. */
  fill(object: KubeObject): KubeObject {
    const own = this.storedIn(object);
    if (own)
      return {
        ...object,
        stringData: { [FILES.certificate]: own.certificate, [FILES.key]: own.key, [FILES.ca]: own.ca },
      };
    const ca = this.caFor(object);
    return ca === undefined ? object : trusting(object, ca);
  }

  private storedIn(secret: KubeObject): Issued | undefined {
    return this.issued.find(({ request }) => keyOf(secretOf(request)) === keyOf(secret));
  }
}

/** Callers learn the new CA, beside the old one, before any pod can serve with it. */
async function trustAhead(run: Run, request: CertificateRequest, ca: string): Promise<void> {
  for (const ref of request.trustedBy.filter(({ kind }) => kind !== "ConfigMap")) {
    await despiteConflicts(async () => {
      const live = await run.cluster.get(ref);
      if (!live || !run.entry(ref)?.trusts || !isOwnedBy(live, run.package, run.entry(ref))) return;
      await (await run.writer()).apply(onlyIfUnchanged(trusting(ownedPart(live), ca), live));
    });
  }
}
