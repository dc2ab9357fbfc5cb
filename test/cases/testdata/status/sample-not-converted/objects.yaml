apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.shop.example.org}
spec:
  versions:
  - name: v1
    served: true
    storage: true
    schema: &sized
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, required: [size], properties: {size: {type: string}}}
  - {name: v2, served: true, storage: false, schema: *sized}
