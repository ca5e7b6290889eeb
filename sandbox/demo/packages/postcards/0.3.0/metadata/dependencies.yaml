dependencies:
  - type: olm.package
    value: { packageName: greeter, version: ">=1.1.0" }
