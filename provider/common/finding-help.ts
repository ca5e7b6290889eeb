import type { FindingCode } from "./finding-codes.js";

/** What each finding means and what to do, for docs/findings.md. Errors print no code, so theirs quote the message. */
export const FINDING_HELP: Readonly<Record<FindingCode, string>> = {
  "api-provided-twice": "Two packages provide one API. Keep one, unless both ship the same CRD.",
  "api-unserved":
    "An object's API isn't served yet, and a resource in `dependsOn` may bring it. If nothing will, install that API first.",
  "binding-misses-operator":
    "A binding names the operator's account in another namespace. Install into that namespace, or add the patch shown.",
  "binding-outside-namespace":
    "Note: a binding grants rights to an account in another namespace. Check that you trust it.",
  "bundle-api-removed": 'The bundle ships "an API that Kubernetes" has removed. Choose a newer version.',
  "bundle-custom-resource-skipped":
    "A custom resource in the bundle is left out. If you want it, declare it as an `Operand`.",
  "bundle-has-no-deployments": "No operator will run. Choose another version.",
  "bundle-kind-unsupported": 'The bundle ships "a kind that a bundle may not hold". Tell its author.',
  "bundle-object-repeated": "The bundle ships an object twice. Tell its author.",
  "bundle-object-unserved":
    "Objects are skipped, as the cluster lacks their API. To get them, install that API and update again.",
  "bundle-uses-olm-apis": "The operator asks for OLM's own APIs. Features that read a Subscription or CSV need OLM.",
  "catalog-address-dialled":
    "A CatalogSource's address is dialled from here. Outside the cluster, pass a `catalogSource` Catalog.",
  "catalog-bypassed":
    "Note: a catalog of higher priority can't satisfy the request. Check that you want the other's bundle.",
  "catalog-changed": "The package comes from another catalog than before. If you didn't mean that, check `priority`.",
  "catalog-invalid": 'A catalog\'s options or source are wrong, as in "has no tag" or "no folder". Correct them.',
  "catalog-package-invalid": "A catalog's entry for the package is faulty. Tell its author, or use another catalog.",
  "catalog-unavailable": "A catalog can't be reached. Try later, or see `onUnavailable`.",
  "catalog-unreadable-yet":
    "A catalog can't be read, and its `dependsOn` is still to be created. The update reads it again.",
  "catalogs-tied": "Two catalogs of one priority have the package. Give one a higher `priority`.",
  "cert-manager-missing": "cert-manager isn't there. Install it and name it in `dependsOn`, or change `certificates`.",
  "certificates-not-rendered":
    "`render` makes no certificates. Set `certificates`, or supply the Secrets that are named.",
  "certificates-self-signed": "Note: cert-manager and what it needs get self-signed certificates. Nothing to do.",
  "check-deferred":
    "The preview's credentials don't allow a check. The update runs it; grant the right to see it earlier.",
  "check-failed": "A check ended in an error. Mend the cause that is quoted, and run again.",
  "check-forbidden": "The credentials don't allow a check. Grant what the message names.",
  "cluster-unreachable": "The cluster can't be reached, and an option lets the run go on. Run again when it is back.",
  "conversion-webhook-install-modes":
    "A conversion webhook in a bundle that can watch single namespaces. Nothing to do: it converts for the whole cluster.",
  "conversion-webhook-undeclared":
    "A CRD has a conversion webhook that the CSV doesn't declare. If conversion fails, add the patch shown.",
  "crd-breaks-objects": 'A CRD "would reject existing objects", or they "would lose fields". Change them as it says.',
  "crd-change-irreversible": "A rollback would keep the CRD's new form. Back its objects up before you upgrade.",
  "crd-conversion-failing":
    "After the rollout, objects can't be read at every served version. See the log of the operator's webhook.",
  "crd-conversion-unchecked":
    "Only the new conversion webhook can make objects fit. It is tried after the rollout; back them up first.",
  "crd-drops-status-or-defaults":
    "Existing objects lose status or default values. Check that nothing of yours reads those.",
  "crd-immutable-field-changed": "A CRD's scope or kind changes, and a CRD is never recreated. Follow the steps shown.",
  "crd-keeps-newer-form": "A CRD stays as a failed update left it. Nothing to do: it can't be rolled back.",
  "crd-no-longer-shipped": "A CRD that the new version drops is kept. Delete it once its objects may go.",
  "crd-objects-unreadable": "A changed CRD's objects can't be checked. Mend the cause that is named.",
  "crd-schema-stricter": "A schema gets stricter. Check the manifests that you apply later.",
  "crd-served-version-mismatch":
    "Existing objects don't fit a version that is served and not stored. Read and write them at the stored version.",
  "crd-storage-migrated": "A CRD's objects will be rewritten at another version. Allow for that in `timeoutSeconds`.",
  "crd-stored-version-at-risk":
    "Objects are stored at a version that a later release may drop. Migrate them with the commands shown.",
  "crd-stored-version-dropped": "A stored version is dropped, and can't be migrated safely. Follow the steps shown.",
  "crd-version-unserved": "A CRD stops serving a version. Move its clients to another.",
  "default-patches-dropped": "A member's patches replace those of its set's `defaults`. Set `inheritPatches`.",
  "dependencies-not-rendered": "`render` leaves dependencies out. Render or install them too.",
  "dependency-added": "Note: a set adds a dependency, and says why. To give it options, list it in `extensions`.",
  "dependency-added-to-lock": "A dependency that the lock lacks is taken from a catalog. Update the lock.",
  "dependency-narrowed": "Note: a dependency gets an older version, to suit another package. Nothing to do.",
  "dependency-unmet": "A dependency is missing. Use an `ExtensionSet`, `dependsOn` or `provided`.",
  "dependent-broken": "The version no longer meets another extension's need. Upgrade both in one `ExtensionSet`.",
  deprecated: "The package, channel or version is deprecated. Move to what its message suggests.",
  "drift-found": "A refresh found objects that have drifted. `pulumi up` repairs them.",
  "edit-displaced":
    "Somebody's edit can't stand beside what is declared. It is removed, unless the update is rolled back; to keep it, put it in `patches`.",
  "field-dropped": "A field that its API lacks is left out. Nothing to do, unless you need the field.",
  "helm-release-missing": "There is no such Helm release to retire. Correct or remove `adopt.helmRelease`.",
  "helm-release-not-retired":
    "A Helm release still lists the adopted objects. Name it in `adopt.helmRelease`, and don't uninstall it.",
  "helm-release-retired": "A Helm release's record will be deleted. Stop running Helm for that release.",
  "image-not-in-lock": "A lock with image digests lacks one, so its tag is looked up. Update the lock.",
  "image-not-pinned":
    "A `RELATED_IMAGE_*` value is no image. If it should be one, correct it with `config` or `patches`.",
  "image-unresolved": "An image can't be pinned. Check its name and `registry`, or put what pushes it in `dependsOn`.",
  "image-unsigned": 'An image "has no valid signature". Correct `verify`, or sign or mirror the image again.',
  "installed-bundle-unreadable":
    "The installed bundle can't be read, so nothing changes. Restore its catalog or image, or choose another version.",
  "installed-package-unreadable":
    "The package's catalog entry can't be read, so the version stays. Tell the catalog's author.",
  "installed-version-removed": "The installed version has left the catalog. It stays installed; plan an upgrade.",
  "kubernetes-too-old": "The bundle needs a newer Kubernetes. Upgrade the cluster, or choose an older version.",
  "list-entry-dropped": "A list repeats a key, which is applied once. If the wrong entry counts, use `patches`.",
  "manifest-field-ignored": "A manifest's field has no effect here. Remove it, or use the option that is named.",
  "manifest-file-empty": "A file holds no object. Check that it is the right one.",
  "manifest-invalid": "A manifest is wrong, or can't be translated. Correct it at the line and column given.",
  "manifest-key-repeated": "A key is repeated, and its last value counts. Look for a missing `---`.",
  "manifest-kind-ignored": "An object of the files isn't applied. Apply it yourself, or see `otherObjects`.",
  "manifest-metadata-ignored":
    "Note: nothing gets the labels and annotations of an OLM object. Use `patches` if you need them.",
  "manifest-object-placed":
    "Note: what became of an object that isn't OLM's. To choose, give `otherObjects` a function.",
  "namespace-labels-not-set": "A namespace that isn't ours doesn't get the bundle's labels. Set them yourself.",
  "namespace-metadata-ignored":
    "A Namespace's labels aren't applied, as `extensions` overrides its operator. Use `patches`.",
  "namespace-moves": "The operator moves to another namespace. Copy over what stays behind with data.",
  "namespace-terminating": "A namespace waits for an API that is down. Mend or delete that APIService.",
  "namespace-unused": 'No operator uses a Namespace, so it isn\'t created. Set `otherObjects: "apply"` to create it.',
  "object-adopted": 'Note: an object "exists and will be taken over". Check that you meant that.',
  "object-declared-twice":
    'An object "is declared differently by" two extensions. Declare it alike, or install only one.',
  "object-edited":
    "An object was edited. The next change to the extension undoes that, as does `pulumi up --refresh`. To keep the edit, put it in `patches`.",
  "object-immutable":
    'An immutable field changes, and "recreating it would lose data". Keep the field, or save the data and delete the object.',
  "object-kept": "An object that would be removed is kept. Delete it yourself once its contents may go.",
  "object-missing":
    "An object of the extension is gone from the cluster. `pulumi up` creates it again. Jobs that have run, and what can't be read, aren't reported.",
  "object-not-ours":
    'An object "already exists and isn\'t ours". Set `adopt` if nobody owns it, or settle it with its owner.',
  "object-recreated": "An object is deleted and created again. Expect a short gap; only kinds without data are.",
  "object-rejected":
    '"The API server rejects" an object in a dry run. Mend it with `patches`, or change your admission policy.',
  "object-unreadable": 'An object "can\'t be read", so its owner is unknown. Grant `get` on it, or wait for its API.',
  "object-unremovable": "An object to be removed can't be read. Grant the right to read it, or wait for its API.",
  "odlm-operator-not-installed":
    "An OperandRegistry's entry says not to install its operator. Install it yourself if you need it.",
  "odlm-service-ignored": "An OperandConfig's service isn't applied. Check its name, and that a request asks for it.",
  "olm-busy":
    "An InstallPlan is running, the CSV hasn't succeeded, or the package has two CSVs. Wait, or remove the second.",
  "olm-conversion-restored": "OLM turned a CRD's conversion off, and it was restored. Check objects written meanwhile.",
  "olm-edit-undone": "A takeover from OLM would undo an edit. To keep it, put it in `patches`.",
  "olm-has-it-again": "OLM has taken the operator back. Stop what subscribes to it, and take it over again.",
  "olm-manages-package": '"OLM already manages" the package. Set `adopt: { olm: true }`, and don\'t delete its CSV.',
  "olm-owns-crd": "An operator under OLM owns a CRD that this one ships too. Install only one of them.",
  "olm-settings-differ":
    "The namespace, the watched ones or the Subscription's config differ from OLM's. Copy them; change them later.",
  "olm-takeover": "The operator is taken over from OLM. Read the steps that are listed.",
  "olm-takeover-gap":
    "Webhooks would be down during a takeover. Use self-signed `certificates` for it, and change them later.",
  "olm-takeover-unfinished":
    "A removal leaves the objects of an unfinished takeover. An update with `adopt: { olm: true }` finishes it.",
  "olm-version-differs": "The version isn't the one that OLM runs. Upgrade before the takeover or after it.",
  "olm-would-reinstall":
    "An operator under OLM needs this one, or a controller owns its Subscription. Move that first, or both in one set.",
  "openshift-service-ca-missing": "The cluster doesn't look like OpenShift. Choose another value of `certificates`.",
  "openshift-version-limit": "The operator doesn't support a newer OpenShift. Upgrade the operator before the cluster.",
  "operand-api-unserved": "Nothing serves an operand's kind yet. Check its `apiVersion`; the update waits for the API.",
  "operand-bind-info-ignored":
    "An OperandBindInfo has no effect. Copy its Secrets and ConfigMaps yourself, as with `$valueFrom`.",
  "operand-example-trimmed": "Fields of the bundle's example aren't in its CRD. Nothing to do: they are left out.",
  "operand-invalid":
    'An operand doesn\'t fit its CRD or its operator, as in "is not in the schema". Correct what is named.',
  "operand-of-other-stack": 'A CRD to delete "holds Operands of stack" X. Remove them there, or change `crdsOnRemove`.',
  "operand-request-missing":
    "Note: with no OperandRequest, all of a registry's operators are installed. Add one to choose.",
  "operand-taken-as-package":
    "Note: an OperandConfig's service is taken as a package's name. If it isn't, add its Subscription.",
  "operator-already-running":
    "Another Deployment runs the operator's image. Scale it to 0, or set `adopt.helmRelease`.",
  "operator-group-missing": "A Subscription has no OperatorGroup, so it watches all namespaces. Add one to narrow it.",
  "operator-group-unused": "No operator goes into an OperatorGroup's namespace. Remove it, or correct the namespace.",
  "operator-not-upgradeable":
    "The operator isn't ready to be upgraded. Wait, or see its message and `upgradeReadiness`.",
  "operator-scaled-to-zero": "The operator's Deployment has no replicas. Scale it up, or run `pulumi up --refresh`.",
  "operator-unhealthy": "An installed workload or API isn't available. See `pulumi-olm status` and its pods' logs.",
  "operator-upgradeable": "The operator is ready to be upgraded, and will be asked again. Nothing to do.",
  "options-invalid": 'An option is wrong, as in "Unknown option". Take the suggestion.',
  "options-need-installed-bundle":
    "Options have changed while the installed bundle can't be read. Restore them, or choose another version.",
  "ownership-check-deferred": "The preview's credentials can't read some kinds. The update checks who owns them.",
  "package-declared-twice": 'A package "is also declared by" another resource for that cluster. Keep one.',
  "package-named-by-resource": "Note: the resource's name was taken as the package's. If it isn't, set `package`.",
  "package-unavailable-yet": "A dependency is missing, and may be there by the update. If it isn't, the update fails.",
  "patch-invalid": "A patch changes what it may not, or gives an invalid object. Correct it.",
  "patch-matches-nothing": 'A patch "matches nothing". Check the names with `pulumi-olm render`.',
  "permissions-check-deferred":
    "The preview's credentials can't tell whether the update may write. The update checks that.",
  "permissions-missing":
    'The installer "lacks permissions". Apply and bind the ClusterRole that is printed, and keep earlier ones: it lists only what is missing to install, roll back, repair and remove. That includes what the bundle grants, as RBAC lets nobody grant what they lack, but not the right to tell that a namespace is empty. With `installAs`, the account and the caller each get one.',
  "planning-failed":
    "No plan could be made, as for an unknown package or version. The message gives the cause and the fix.",
  "pod-annotation-ignored": "The bundle's pod annotation wins over `config`'s. To override it, use `patches`.",
  "pod-input-missing": "The pods need a Secret or ConfigMap that isn't there. Add it to `prerequisites`.",
  "pods-restart": "The operator's pods will restart. Update when that suits you.",
  "policy-deferred":
    "A policy may refuse once the update knows every input: read the reason first. Or none was applied, as the installed bundle can't be read.",
  "policy-failed": "A policy threw, or returned no list of reasons. Mend the function.",
  "policy-refused": '"Policy refuses" the extension. Mend it with `postRender`, or choose another version.',
  "post-render-changed":
    "Note: `postRender` gives another result than last time. If you didn't edit it, make it stable.",
  "post-render-invalid": "`postRender` gives what can't be applied, or leaves out what is needed. Mend the function.",
  "post-render-unstable":
    "`postRender` gives different results for the same objects. Make it depend on its arguments alone.",
  "prerequisite-exists": "A prerequisite exists, and is left as it is. To have it managed here, delete it first.",
  "prerequisite-invalid": "A prerequisite isn't allowed, as outside `allowedKinds`. Correct or remove it.",
  "preview-tentative": "The cluster or an option isn't known yet. Preview again once it exists.",
  "preview-tentative-config": "Some of `config` or `patches` isn't known yet. The update checks it.",
  "preview-tentative-dependencies": "A set's cluster isn't known yet. The update settles its dependencies.",
  "readiness-annotation-invalid": 'The bundle "has a faulty annotation" for readiness. Set `upgradeReadiness`.',
  "record-lost":
    "Objects have the extension's label, and its record doesn't list them. Set `version` to the running one before you update.",
  "record-missing": "A removal found no cluster record, so it removes nothing. Install again to take the objects back.",
  "record-unreadable":
    "The record can't be read, so outputs are empty or unknown. Grant `get` on `extensions.pulumi-olm.dev`.",
  "removal-refused": "The update will refuse a removal. Keep declaring the extension, or remove what needs it first.",
  "render-invalid": "The bundle can't be rendered with these options. Correct `config`, or choose another version.",
  "required-api-missing":
    "An API that the bundle needs is missing. Install it first, or put what brings it in `dependsOn`.",
  "secret-used-as-name": "A secret is used as a name, which is shown in plain text. Pass a plain value.",
  "subscription-namespace-missing":
    "A Subscription has no namespace, so the bundle's suggestion is used. Add one to choose.",
  "takeover-ambiguous": '`takeOverFrom` "fits several stacks". Write the full name.',
  "upgrade-available": "Note: a newer version is available. Raise `version` to take it.",
  "upgrade-blocked":
    "A version of the upgrade can't be rendered, as \"the present config isn't valid for\" it. Change `config`, or pin `version`.",
  "upgrade-edge-missing": "No upgrade edge leads to the version. Choose one that is listed, or force `upgradeEdges`.",
  "upgrade-path": "Note: the versions that the update installs in turn. Review each.",
  "version-held-back": "A dependency keeps the package at an older version. Follow the fix shown, or pin this version.",
  "version-passed-over": "A newer version can't be used here. Mend the cause that is named, or pin this version.",
  "volume-missing": "A pod mounts a volume that it doesn't have. Add it to `config.deploymentConfig.volumes`.",
  "watch-namespace-chosen":
    "Note: a dependency is given a namespace to watch. To choose another, list it in `extensions`.",
  "webhook-bypassed":
    "The operator's dead webhook skipped its own objects while they were written. Check that the operator is healthy again.",
};
