apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  SIGNING_KEY: {{ randAlphaNum 32 | b64enc }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: operator
          image: example.com/stamps:v{{ .Chart.Version }}
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}
