image: localhost/busybox:1
replicas: 1
greeting: hello
token: none
crash: false
hooks: false
failingHook: ""
cache: {enabled: true}
