import { allFinished } from "../common/async.js";
import { decideTrust } from "../decide/apply.js";
import { decideOlmTrust } from "../takeover/olm/decide.js";
import { certificateIn, secretRefOf, type IssuedCertificate } from "../model/certificates.js";
import type { Hop } from "../model/change.js";
import { routesToPods } from "../k8s/kinds.js";
import type { OlmHoldings } from "../model/olm.js";
import { observeObject } from "../observe/objects.js";
import type { Execution } from "./execute.js";
import { takeOn } from "../takeover/olm/steps.js";
import type { Run } from "./run.js";
import { ensureCertificate } from "./x509.js";

/** A hop's self-signed certificates, issued where they are missing or due, and when the first is due next. */
export async function ensureCertificates(
  run: Run,
  execution: Execution,
  hop: Hop,
  olm: OlmHoldings | undefined,
): Promise<{ certificates: IssuedCertificate[]; renewAt?: string }> {
  const issuing = hop.certificates.map(async (request) => {
    const current = certificateIn(await run.cluster.get(secretRefOf(request)));
    const issued = await ensureCertificate(current, request.dnsNames, new Date());
    const callers = current && current.ca !== issued.ca ? request.trustedBy : [];
    for (const ref of callers.filter(({ kind }) => kind !== "ConfigMap")) {
      await run.take(execution, {
        observe: () => observeObject(run.cluster, ref),
        decide: (observed) => decideTrust(run.record, ref, issued.ca, observed),
      });
    }
    for (const caller of olm?.objects.filter(routesToPods) ?? [])
      await takeOn(run, execution, caller, (live) => decideOlmTrust(live, request, issued.ca));
    return { ...issued, request };
  });
  const certificates = await allFinished(issuing);
  return { certificates, renewAt: certificates.map(({ renewAt }) => renewAt.toISOString()).sort()[0] };
}
