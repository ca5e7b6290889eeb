// Written by `npm run api`.

/** A line for each built-in type that a bundle renders: its name, then `field`, `field:Type` or, for a map, `field:*Type`. */
export const API_FIELDS = `
admissionregistration.v1.MatchCondition expression name
admissionregistration.v1.MutatingWebhook admissionReviewVersions clientConfig:admissionregistration.v1.WebhookClientConfig failurePolicy matchConditions:admissionregistration.v1.MatchCondition matchPolicy name namespaceSelector:meta.v1.LabelSelector objectSelector:meta.v1.LabelSelector reinvocationPolicy rules:admissionregistration.v1.RuleWithOperations sideEffects timeoutSeconds
admissionregistration.v1.MutatingWebhookConfiguration apiVersion kind metadata:meta.v1.ObjectMeta webhooks:admissionregistration.v1.MutatingWebhook
admissionregistration.v1.RuleWithOperations apiGroups apiVersions operations resources scope
admissionregistration.v1.ServiceReference name namespace path port
admissionregistration.v1.ValidatingWebhook admissionReviewVersions clientConfig:admissionregistration.v1.WebhookClientConfig failurePolicy matchConditions:admissionregistration.v1.MatchCondition matchPolicy name namespaceSelector:meta.v1.LabelSelector objectSelector:meta.v1.LabelSelector rules:admissionregistration.v1.RuleWithOperations sideEffects timeoutSeconds
admissionregistration.v1.ValidatingWebhookConfiguration apiVersion kind metadata:meta.v1.ObjectMeta webhooks:admissionregistration.v1.ValidatingWebhook
admissionregistration.v1.WebhookClientConfig caBundle service:admissionregistration.v1.ServiceReference url
apiextensions.v1.CustomResourceColumnDefinition description format jsonPath name priority type
apiextensions.v1.CustomResourceConversion strategy webhook:apiextensions.v1.WebhookConversion
apiextensions.v1.CustomResourceDefinition apiVersion kind metadata:meta.v1.ObjectMeta spec:apiextensions.v1.CustomResourceDefinitionSpec
apiextensions.v1.CustomResourceDefinitionNames categories kind listKind plural shortNames singular
apiextensions.v1.CustomResourceDefinitionSpec conversion:apiextensions.v1.CustomResourceConversion group names:apiextensions.v1.CustomResourceDefinitionNames preserveUnknownFields scope versions:apiextensions.v1.CustomResourceDefinitionVersion
apiextensions.v1.CustomResourceDefinitionVersion additionalPrinterColumns:apiextensions.v1.CustomResourceColumnDefinition deprecated deprecationWarning name schema:apiextensions.v1.CustomResourceValidation selectableFields:apiextensions.v1.SelectableField served storage subresources:apiextensions.v1.CustomResourceSubresources
apiextensions.v1.CustomResourceSubresourceScale labelSelectorPath specReplicasPath statusReplicasPath
apiextensions.v1.CustomResourceSubresources scale:apiextensions.v1.CustomResourceSubresourceScale status
apiextensions.v1.CustomResourceValidation openAPIV3Schema:apiextensions.v1.JSONSchemaProps
apiextensions.v1.ExternalDocumentation description url
apiextensions.v1.JSONSchemaProps $ref $schema additionalItems:apiextensions.v1.JSONSchemaProps additionalProperties:apiextensions.v1.JSONSchemaProps allOf:apiextensions.v1.JSONSchemaProps anyOf:apiextensions.v1.JSONSchemaProps default definitions:*apiextensions.v1.JSONSchemaProps dependencies:*apiextensions.v1.JSONSchemaProps description enum example exclusiveMaximum exclusiveMinimum externalDocs:apiextensions.v1.ExternalDocumentation format id items:apiextensions.v1.JSONSchemaProps maxItems maxLength maxProperties maximum minItems minLength minProperties minimum multipleOf not:apiextensions.v1.JSONSchemaProps nullable oneOf:apiextensions.v1.JSONSchemaProps pattern patternProperties:*apiextensions.v1.JSONSchemaProps properties:*apiextensions.v1.JSONSchemaProps required title type uniqueItems x-kubernetes-embedded-resource x-kubernetes-int-or-string x-kubernetes-list-map-keys x-kubernetes-list-type x-kubernetes-map-type x-kubernetes-preserve-unknown-fields x-kubernetes-validations:apiextensions.v1.ValidationRule
apiextensions.v1.SelectableField jsonPath
apiextensions.v1.ServiceReference name namespace path port
apiextensions.v1.ValidationRule fieldPath message messageExpression optionalOldSelf reason rule
apiextensions.v1.WebhookClientConfig caBundle service:apiextensions.v1.ServiceReference url
apiextensions.v1.WebhookConversion clientConfig:apiextensions.v1.WebhookClientConfig conversionReviewVersions
apiregistration.v1.APIService apiVersion kind metadata:meta.v1.ObjectMeta spec:apiregistration.v1.APIServiceSpec
apiregistration.v1.APIServiceSpec caBundle group groupPriorityMinimum insecureSkipTLSVerify service:apiregistration.v1.ServiceReference version versionPriority
apiregistration.v1.ServiceReference name namespace port
apps.v1.Deployment apiVersion kind metadata:meta.v1.ObjectMeta spec:apps.v1.DeploymentSpec
apps.v1.DeploymentSpec minReadySeconds paused progressDeadlineSeconds replicas revisionHistoryLimit selector:meta.v1.LabelSelector strategy:apps.v1.DeploymentStrategy template:core.v1.PodTemplateSpec
apps.v1.DeploymentStrategy rollingUpdate:apps.v1.RollingUpdateDeployment type
apps.v1.RollingUpdateDeployment maxSurge maxUnavailable
core.v1.AWSElasticBlockStoreVolumeSource fsType partition readOnly volumeID
core.v1.Affinity nodeAffinity:core.v1.NodeAffinity podAffinity:core.v1.PodAffinity podAntiAffinity:core.v1.PodAntiAffinity
core.v1.AppArmorProfile localhostProfile type
core.v1.AzureDiskVolumeSource cachingMode diskName diskURI fsType kind readOnly
core.v1.AzureFileVolumeSource readOnly secretName shareName
core.v1.CSIVolumeSource driver fsType nodePublishSecretRef:core.v1.LocalObjectReference readOnly volumeAttributes
core.v1.Capabilities add drop
core.v1.CephFSVolumeSource monitors path readOnly secretFile secretRef:core.v1.LocalObjectReference user
core.v1.CinderVolumeSource fsType readOnly secretRef:core.v1.LocalObjectReference volumeID
core.v1.ClaimSource resourceClaimName resourceClaimTemplateName
core.v1.ClientIPConfig timeoutSeconds
core.v1.ClusterTrustBundleProjection labelSelector:meta.v1.LabelSelector name optional path signerName user
core.v1.ConfigMap apiVersion binaryData data immutable kind metadata:meta.v1.ObjectMeta
core.v1.ConfigMapEnvSource name optional
core.v1.ConfigMapKeySelector key name optional
core.v1.ConfigMapProjection items:core.v1.KeyToPath name optional
core.v1.ConfigMapVolumeSource defaultMode defaultUser items:core.v1.KeyToPath name optional
core.v1.Container args command env:core.v1.EnvVar envFrom:core.v1.EnvFromSource image imagePullPolicy lifecycle:core.v1.Lifecycle livenessProbe:core.v1.Probe name ports:core.v1.ContainerPort readinessProbe:core.v1.Probe resizePolicy:core.v1.ContainerResizePolicy resources:core.v1.ResourceRequirements restartPolicy restartPolicyRules:core.v1.ContainerRestartRule securityContext:core.v1.SecurityContext startupProbe:core.v1.Probe stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices:core.v1.VolumeDevice volumeMounts:core.v1.VolumeMount workingDir
core.v1.ContainerPort containerPort hostIP hostPort name protocol
core.v1.ContainerResizePolicy resourceName restartPolicy
core.v1.ContainerRestartRule action exitCodes:core.v1.ContainerRestartRuleOnExitCodes
core.v1.ContainerRestartRuleOnExitCodes operator values
core.v1.DownwardAPIProjection items:core.v1.DownwardAPIVolumeFile
core.v1.DownwardAPIVolumeFile fieldRef:core.v1.ObjectFieldSelector mode path resourceFieldRef:core.v1.ResourceFieldSelector user
core.v1.DownwardAPIVolumeSource defaultMode defaultUser items:core.v1.DownwardAPIVolumeFile
core.v1.EmptyDirVolumeSource medium mode sizeLimit
core.v1.EnvFromSource configMapRef:core.v1.ConfigMapEnvSource prefix secretRef:core.v1.SecretEnvSource
core.v1.EnvVar name value valueFrom:core.v1.EnvVarSource
core.v1.EnvVarSource configMapKeyRef:core.v1.ConfigMapKeySelector fieldRef:core.v1.ObjectFieldSelector fileKeyRef:core.v1.FileKeySelector resourceFieldRef:core.v1.ResourceFieldSelector secretKeyRef:core.v1.SecretKeySelector
core.v1.EphemeralContainer args command env:core.v1.EnvVar envFrom:core.v1.EnvFromSource image imagePullPolicy lifecycle:core.v1.Lifecycle livenessProbe:core.v1.Probe name ports:core.v1.ContainerPort readinessProbe:core.v1.Probe resizePolicy:core.v1.ContainerResizePolicy resources:core.v1.ResourceRequirements restartPolicy restartPolicyRules:core.v1.ContainerRestartRule securityContext:core.v1.SecurityContext startupProbe:core.v1.Probe stdin stdinOnce targetContainerName terminationMessagePath terminationMessagePolicy tty volumeDevices:core.v1.VolumeDevice volumeMounts:core.v1.VolumeMount workingDir
core.v1.EphemeralVolumeSource readOnly volumeClaimTemplate:core.v1.PersistentVolumeClaimTemplate
core.v1.EvictionResponder name priority
core.v1.ExecAction command
core.v1.FCVolumeSource fsType lun readOnly targetWWNs wwids
core.v1.FileKeySelector key optional path volumeName
core.v1.FlexVolumeSource driver fsType options readOnly secretRef:core.v1.LocalObjectReference
core.v1.FlockerVolumeSource datasetName datasetUUID
core.v1.GCEPersistentDiskVolumeSource fsType partition pdName readOnly
core.v1.GRPCAction mode port service
core.v1.GitRepoVolumeSource directory repository revision
core.v1.GlusterfsVolumeSource endpoints path readOnly
core.v1.HTTPGetAction host httpHeaders:core.v1.HTTPHeader path port protocol scheme
core.v1.HTTPHeader name value
core.v1.HostAlias hostnames ip
core.v1.HostPathVolumeSource path type
core.v1.ISCSIVolumeSource chapAuthDiscovery chapAuthSession fsType initiatorName iqn iscsiInterface lun portals readOnly secretRef:core.v1.LocalObjectReference targetPortal
core.v1.ImageVolumeSource pullPolicy reference
core.v1.KeyToPath key mode path user
core.v1.Lifecycle postStart:core.v1.LifecycleHandler preStop:core.v1.LifecycleHandler stopSignal
core.v1.LifecycleHandler exec:core.v1.ExecAction httpGet:core.v1.HTTPGetAction sleep:core.v1.SleepAction tcpSocket:core.v1.TCPSocketAction
core.v1.LocalObjectReference name
core.v1.NFSVolumeSource path readOnly server
core.v1.Namespace apiVersion kind metadata:meta.v1.ObjectMeta spec:core.v1.NamespaceSpec
core.v1.NamespaceSpec finalizers
core.v1.NodeAffinity preferredDuringSchedulingIgnoredDuringExecution:core.v1.PreferredSchedulingTerm requiredDuringSchedulingIgnoredDuringExecution:core.v1.NodeSelector
core.v1.NodeSelector nodeSelectorTerms:core.v1.NodeSelectorTerm
core.v1.NodeSelectorRequirement key operator values
core.v1.NodeSelectorTerm matchExpressions:core.v1.NodeSelectorRequirement matchFields:core.v1.NodeSelectorRequirement
core.v1.ObjectFieldSelector apiVersion fieldPath
core.v1.ObjectReference apiVersion fieldPath kind name namespace resourceVersion uid
core.v1.PersistentVolumeClaimSpec accessModes dataSource:core.v1.TypedLocalObjectReference dataSourceRef:core.v1.TypedObjectReference resources:core.v1.VolumeResourceRequirements selector:meta.v1.LabelSelector storageClassName volumeAttributesClassName volumeMode volumeName
core.v1.PersistentVolumeClaimTemplate metadata:meta.v1.ObjectMeta spec:core.v1.PersistentVolumeClaimSpec
core.v1.PersistentVolumeClaimVolumeSource claimName readOnly
core.v1.PhotonPersistentDiskVolumeSource fsType pdID
core.v1.PodAffinity preferredDuringSchedulingIgnoredDuringExecution:core.v1.WeightedPodAffinityTerm requiredDuringSchedulingIgnoredDuringExecution:core.v1.PodAffinityTerm
core.v1.PodAffinityTerm labelSelector:meta.v1.LabelSelector matchLabelKeys mismatchLabelKeys namespaceSelector:meta.v1.LabelSelector namespaces topologyKey
core.v1.PodAntiAffinity preferredDuringSchedulingIgnoredDuringExecution:core.v1.WeightedPodAffinityTerm requiredDuringSchedulingIgnoredDuringExecution:core.v1.PodAffinityTerm
core.v1.PodCertificateProjection certificateChainPath credentialBundlePath keyPath keyType maxExpirationSeconds signerName user userAnnotations
core.v1.PodDNSConfig nameservers options:core.v1.PodDNSConfigOption searches
core.v1.PodDNSConfigOption name value
core.v1.PodOS name
core.v1.PodReadinessGate conditionType
core.v1.PodResourceClaim name resourceClaimName resourceClaimTemplateName source:core.v1.ClaimSource
core.v1.PodSchedulingGate name
core.v1.PodSchedulingGroup podGroupName
core.v1.PodSecurityContext appArmorProfile:core.v1.AppArmorProfile fsGroup fsGroupChangePolicy runAsGroup runAsNonRoot runAsUser seLinuxChangePolicy seLinuxOptions:core.v1.SELinuxOptions seccompProfile:core.v1.SeccompProfile supplementalGroups supplementalGroupsPolicy sysctls:core.v1.Sysctl windowsOptions:core.v1.WindowsSecurityContextOptions
core.v1.PodSpec activeDeadlineSeconds affinity:core.v1.Affinity automountServiceAccountToken containers:core.v1.Container dnsConfig:core.v1.PodDNSConfig dnsPolicy enableServiceLinks ephemeralContainers:core.v1.EphemeralContainer evictionResponders:core.v1.EvictionResponder hostAliases:core.v1.HostAlias hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride imagePullSecrets:core.v1.LocalObjectReference initContainers:core.v1.Container nodeName nodeSelector os:core.v1.PodOS overhead preemptionPolicy priority priorityClassName readinessGates:core.v1.PodReadinessGate resourceClaims:core.v1.PodResourceClaim resources:core.v1.ResourceRequirements restartPolicy runtimeClassName schedulerName schedulingGates:core.v1.PodSchedulingGate schedulingGroup:core.v1.PodSchedulingGroup securityContext:core.v1.PodSecurityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain terminationGracePeriodSeconds tolerations:core.v1.Toleration topologySpreadConstraints:core.v1.TopologySpreadConstraint volumes:core.v1.Volume workloadRef:core.v1.WorkloadReference
core.v1.PodTemplateSpec metadata:meta.v1.ObjectMeta spec:core.v1.PodSpec
core.v1.PortworxVolumeSource fsType readOnly volumeID
core.v1.PreferredSchedulingTerm preference:core.v1.NodeSelectorTerm weight
core.v1.Probe exec:core.v1.ExecAction failureThreshold grpc:core.v1.GRPCAction httpGet:core.v1.HTTPGetAction initialDelaySeconds periodSeconds successThreshold tcpSocket:core.v1.TCPSocketAction terminationGracePeriodSeconds timeoutSeconds
core.v1.ProjectedVolumeSource defaultMode defaultUser sources:core.v1.VolumeProjection
core.v1.QuobyteVolumeSource group readOnly registry tenant user volume
core.v1.RBDVolumeSource fsType image keyring monitors pool readOnly secretRef:core.v1.LocalObjectReference user
core.v1.ResourceClaim name request
core.v1.ResourceFieldSelector containerName divisor resource
core.v1.ResourceRequirements claims:core.v1.ResourceClaim limits requests
core.v1.SELinuxOptions level role type user
core.v1.ScaleIOVolumeSource fsType gateway protectionDomain readOnly secretRef:core.v1.LocalObjectReference sslEnabled storageMode storagePool system volumeName
core.v1.SeccompProfile localhostProfile type
core.v1.Secret apiVersion data immutable kind metadata:meta.v1.ObjectMeta stringData type
core.v1.SecretEnvSource name optional
core.v1.SecretKeySelector key name optional
core.v1.SecretProjection items:core.v1.KeyToPath name optional
core.v1.SecretVolumeSource defaultMode defaultUser items:core.v1.KeyToPath optional secretName
core.v1.SecurityContext allowPrivilegeEscalation appArmorProfile:core.v1.AppArmorProfile capabilities:core.v1.Capabilities privileged procMount readOnlyRootFilesystem runAsGroup runAsNonRoot runAsUser seLinuxOptions:core.v1.SELinuxOptions seccompProfile:core.v1.SeccompProfile windowsOptions:core.v1.WindowsSecurityContextOptions
core.v1.Service apiVersion kind metadata:meta.v1.ObjectMeta spec:core.v1.ServiceSpec
core.v1.ServiceAccount apiVersion automountServiceAccountToken imagePullSecrets:core.v1.LocalObjectReference kind metadata:meta.v1.ObjectMeta secrets:core.v1.ObjectReference
core.v1.ServiceAccountTokenProjection audience expirationSeconds path user
core.v1.ServicePort appProtocol name nodePort port protocol targetPort
core.v1.ServiceSpec allocateLoadBalancerNodePorts clusterIP clusterIPs externalIPs externalName externalTrafficPolicy healthCheckNodePort internalTrafficPolicy ipFamilies ipFamily ipFamilyPolicy loadBalancerClass loadBalancerIP loadBalancerSourceRanges ports:core.v1.ServicePort publishNotReadyAddresses selector sessionAffinity sessionAffinityConfig:core.v1.SessionAffinityConfig topologyKeys trafficDistribution type
core.v1.SessionAffinityConfig clientIP:core.v1.ClientIPConfig
core.v1.SleepAction seconds
core.v1.StorageOSVolumeSource fsType readOnly secretRef:core.v1.LocalObjectReference volumeName volumeNamespace
core.v1.Sysctl name value
core.v1.TCPSocketAction host port
core.v1.Toleration effect key operator tolerationSeconds value
core.v1.TopologySpreadConstraint labelSelector:meta.v1.LabelSelector matchLabelKeys maxSkew minDomains nodeAffinityPolicy nodeTaintsPolicy topologyKey whenUnsatisfiable
core.v1.TypedLocalObjectReference apiGroup kind name
core.v1.TypedObjectReference apiGroup kind name namespace
core.v1.Volume awsElasticBlockStore:core.v1.AWSElasticBlockStoreVolumeSource azureDisk:core.v1.AzureDiskVolumeSource azureFile:core.v1.AzureFileVolumeSource cephfs:core.v1.CephFSVolumeSource cinder:core.v1.CinderVolumeSource configMap:core.v1.ConfigMapVolumeSource csi:core.v1.CSIVolumeSource downwardAPI:core.v1.DownwardAPIVolumeSource emptyDir:core.v1.EmptyDirVolumeSource ephemeral:core.v1.EphemeralVolumeSource fc:core.v1.FCVolumeSource flexVolume:core.v1.FlexVolumeSource flocker:core.v1.FlockerVolumeSource gcePersistentDisk:core.v1.GCEPersistentDiskVolumeSource gitRepo:core.v1.GitRepoVolumeSource glusterfs:core.v1.GlusterfsVolumeSource hostPath:core.v1.HostPathVolumeSource image:core.v1.ImageVolumeSource iscsi:core.v1.ISCSIVolumeSource name nfs:core.v1.NFSVolumeSource persistentVolumeClaim:core.v1.PersistentVolumeClaimVolumeSource photonPersistentDisk:core.v1.PhotonPersistentDiskVolumeSource portworxVolume:core.v1.PortworxVolumeSource projected:core.v1.ProjectedVolumeSource quobyte:core.v1.QuobyteVolumeSource rbd:core.v1.RBDVolumeSource scaleIO:core.v1.ScaleIOVolumeSource secret:core.v1.SecretVolumeSource storageos:core.v1.StorageOSVolumeSource vsphereVolume:core.v1.VsphereVirtualDiskVolumeSource
core.v1.VolumeDevice devicePath name
core.v1.VolumeMount bindMountOptions mountPath mountPropagation name readOnly recursiveReadOnly subPath subPathExpr
core.v1.VolumeProjection clusterTrustBundle:core.v1.ClusterTrustBundleProjection configMap:core.v1.ConfigMapProjection downwardAPI:core.v1.DownwardAPIProjection podCertificate:core.v1.PodCertificateProjection secret:core.v1.SecretProjection serviceAccountToken:core.v1.ServiceAccountTokenProjection
core.v1.VolumeResourceRequirements limits requests
core.v1.VsphereVirtualDiskVolumeSource fsType storagePolicyID storagePolicyName volumePath
core.v1.WeightedPodAffinityTerm podAffinityTerm:core.v1.PodAffinityTerm weight
core.v1.WindowsSecurityContextOptions gmsaCredentialSpec gmsaCredentialSpecName hostProcess runAsUserName
core.v1.WorkloadReference name podGroup podGroupReplicaKey
meta.v1.LabelSelector matchExpressions:meta.v1.LabelSelectorRequirement matchLabels
meta.v1.LabelSelectorRequirement key operator values
meta.v1.ManagedFieldsEntry apiVersion fieldsType fieldsV1 manager operation subresource time
meta.v1.ObjectMeta annotations clusterName creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName generation labels managedFields:meta.v1.ManagedFieldsEntry name namespace ownerReferences:meta.v1.OwnerReference resourceVersion selfLink uid
meta.v1.OwnerReference apiVersion blockOwnerDeletion controller kind name uid
networking.v1.IPBlock cidr except
networking.v1.NetworkPolicy apiVersion kind metadata:meta.v1.ObjectMeta spec:networking.v1.NetworkPolicySpec
networking.v1.NetworkPolicyEgressRule ports:networking.v1.NetworkPolicyPort to:networking.v1.NetworkPolicyPeer
networking.v1.NetworkPolicyIngressRule from:networking.v1.NetworkPolicyPeer ports:networking.v1.NetworkPolicyPort
networking.v1.NetworkPolicyPeer ipBlock:networking.v1.IPBlock namespaceSelector:meta.v1.LabelSelector podSelector:meta.v1.LabelSelector
networking.v1.NetworkPolicyPort endPort port protocol
networking.v1.NetworkPolicySpec egress:networking.v1.NetworkPolicyEgressRule ingress:networking.v1.NetworkPolicyIngressRule podSelector:meta.v1.LabelSelector policyTypes
policy.v1.PodDisruptionBudget apiVersion kind metadata:meta.v1.ObjectMeta spec:policy.v1.PodDisruptionBudgetSpec
policy.v1.PodDisruptionBudgetSpec maxUnavailable minAvailable selector:meta.v1.LabelSelector unhealthyPodEvictionPolicy
rbac.v1.AggregationRule clusterRoleSelectors:meta.v1.LabelSelector
rbac.v1.ClusterRole aggregationRule:rbac.v1.AggregationRule apiVersion kind metadata:meta.v1.ObjectMeta rules:rbac.v1.PolicyRule
rbac.v1.ClusterRoleBinding apiVersion kind metadata:meta.v1.ObjectMeta roleRef:rbac.v1.RoleRef subjects:rbac.v1.Subject
rbac.v1.PolicyRule apiGroups nonResourceURLs resourceNames resources verbs
rbac.v1.Role apiVersion kind metadata:meta.v1.ObjectMeta rules:rbac.v1.PolicyRule
rbac.v1.RoleBinding apiVersion kind metadata:meta.v1.ObjectMeta roleRef:rbac.v1.RoleRef subjects:rbac.v1.Subject
rbac.v1.RoleRef apiGroup kind name
rbac.v1.Subject apiGroup kind name namespace
scheduling.v1.PriorityClass apiVersion description globalDefault kind metadata:meta.v1.ObjectMeta preemptionPolicy value
`;
