resources: [../base]

replicas: [{name: web, count: 2}]

configMapGenerator:
  - name: web
    behavior: merge
    literals: [GREETING=Welcome]
