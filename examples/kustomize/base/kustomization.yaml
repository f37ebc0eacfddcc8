resources: [web.yaml]

configMapGenerator:
  - name: web
    literals: [PORT=8080, GREETING=Hello]
